"""Run MCP clients that others wrote. `make build/node/installed build/adapters/installed` installs them."""

import json
import os
import re
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
NODE = BUILD / "node/bin/node"
NODE_PROGRAMS = HERE / "node/node_modules/.bin"
ADAPTERS_PYTHON = BUILD / "adapters/bin/python"


class ClientFailed(Exception):
    """The client gave no result. The message holds what it printed."""


class Conformance(NamedTuple):
    failed: dict[str, list[str]]  # scenario: ["check id: message", ...], only for scenarios with a failure
    passed: int
    warned: dict[str, list[str]]  # the same for what a server only should do


def conformance(url, version, token=None):
    """Run the suite's server scenarios for a protocol version, leaving out those of extensions."""
    if token:
        with with_token(url, token) as relayed:
            return conformance(relayed, version)
    with tempfile.TemporaryDirectory() as folder:
        options = ["--url", url, "--suite", "all", "--spec-version", version, "--output-dir", "results"]
        done = _run([NODE, NODE_PROGRAMS / "conformance", "server", *options], folder)
        checks = {
            re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.+", file.parent.name)[1]: json.loads(file.read_bytes())
            for file in sorted(Path(folder).glob("results/*/checks.json"))
        }
    # A scenario that crashes writes no file, and must not look like one that passed.
    started = set(re.findall(r"^=== Running scenario: (\S+) ===$", done.stdout, re.MULTILINE))
    if not checks or started != checks.keys() or "=== SUMMARY ===" not in done.stdout:
        raise ClientFailed(f"The suite did not finish {sorted(started - checks.keys())}.\n{done.stderr}")
    passed = sum(check["status"] == "SUCCESS" for scenario in checks.values() for check in scenario)
    return Conformance(_with_status(checks, "FAILURE"), passed, _with_status(checks, "WARNING"))


def _with_status(checks, status):
    found = {}
    for scenario, its_checks in checks.items():
        for check in its_checks:
            if check["status"] == status:
                message = check.get("errorMessage") or check["description"]
                found.setdefault(scenario, []).append(f"{check['id']}: {message}")
    return found


def inspector(url, era, method, token=None, tool=None, arguments=None):
    """The result of one request from the Inspector's command line. `era` is "legacy" or "modern"."""
    options = ["--transport", "http", "--protocol-era", era, "--method", method, "--format", "json"]
    options.append("--stored-auth-only")  # or a 401 would wait for a login in a browser
    if token:
        options += ["--header", f"Authorization: Bearer {token}"]
    if tool:
        options += ["--tool-name", tool, "--tool-args-json", json.dumps(arguments or {})]
    with tempfile.TemporaryDirectory() as folder:
        return _printed(_run([NODE, NODE_PROGRAMS / "mcp-inspector", "--cli", url, *options], folder))["result"]


def adapters(connection, tool, arguments):
    """{"tools": names, "result": {"content", "structuredContent", "isError"}} from langchain-mcp-adapters.

    `connection` is the library's own: {"transport": "stdio", "command", "args", "env"}
    or {"transport": "streamable_http", "url", "headers"}.
    """
    request = json.dumps({"connection": connection, "tool": tool, "arguments": arguments})
    with tempfile.TemporaryDirectory() as folder:
        return _printed(_run([ADAPTERS_PYTHON, "-I", HERE / "adapters_client.py"], folder, request))


def _run(command, folder, stdin=""):
    if not command[0].exists():
        raise ClientFailed(f"{command[0]} is missing. Run: make build/node/installed build/adapters/installed")
    # A bare environment keeps the developer's proxies, logins and tracing out of the test.
    env = {"HOME": folder, "TMPDIR": folder, "PATH": f"{NODE.parent}{os.pathsep}{os.environ['PATH']}", "NO_COLOR": "1"}
    env["MCP_INSPECTOR_SECRET_STORE"] = "memory"  # not the system's keychain
    return subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=300)


def _printed(done):
    # The exit code cannot decide: the Inspector prints a tool's error result and then exits with a failure.
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise ClientFailed(f"Exit code {done.returncode}.\n{done.stdout}{done.stderr}") from None


@contextmanager
def with_token(url, token):
    """A loopback URL that leads to `url` and adds a bearer token, which the conformance suite cannot send.

    Every other byte passes unchanged, so the server sees the relay's port in Host.
    """
    target = urlsplit(url)

    class Relay(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            with suppress(OSError), socket.create_connection((target.hostname, target.port)) as server:
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                replies = threading.Thread(target=_pass_replies, args=(server, self.connection), daemon=True)
                replies.start()
                _pass_requests(self.rfile, server, f"Authorization: Bearer {token}\r\n".encode())
                replies.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        relay.socket.listen(128)
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield target._replace(netloc=f"127.0.0.1:{relay.server_address[1]}").geturl()
        finally:
            relay.shutdown()


def _pass_requests(client, server, header):
    with suppress(OSError):
        while request_line := client.readline():
            headers = _up_to_blank_line(client)
            server.sendall(request_line + header + headers)
            if re.search(rb"(?im)^transfer-encoding:.*chunked", headers):
                while (size_line := client.readline()) and (size := int(size_line.split(b";")[0], 16)):
                    server.sendall(size_line + client.read(size + len(b"\r\n")))
                server.sendall(size_line + _up_to_blank_line(client))
            elif length := re.search(rb"(?im)^content-length:\s*(\d+)", headers):
                server.sendall(client.read(int(length[1])))
    server.shutdown(socket.SHUT_WR)


def _up_to_blank_line(client):
    lines = [client.readline()]
    while lines[-1].strip():
        lines.append(client.readline())
    return b"".join(lines)


def _pass_replies(server, client):
    with suppress(OSError):
        while data := server.recv(65536):
            client.sendall(data)
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
