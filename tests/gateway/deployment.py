"""A home, and the gateway, servers, API and chat that run from it, each as a process of its own."""

import json
import os
import re
import signal
import subprocess
from contextlib import asynccontextmanager
from functools import cached_property
from itertools import count

import httpx2
import tomlkit
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from citewell.auth.http import trusted
from tests.support.endpoint import unused_url
from tests.support.values import CITEWELL, eventually

MODERN = "2026-07-28"


class Service:
    """It starts at once; `url` waits until it listens, so that several can start side by side."""

    def __init__(self, command, log, environment):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=environment)

    @cached_property
    def url(self):
        def address():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"https?://127\.0\.0\.1:\d+(/mcp)?(?=\.?[;\s])", self.log.read_text())

        return eventually(address)[0]

    @property
    def origin(self):
        return self.url.removesuffix("/mcp")

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait(60)


class Deployment:
    """With a `provider`, its tokens are taken; with `auth={}` alone, a team's own; with neither, nobody signs in."""

    def __init__(self, home, provider=None, **settings):
        self.home = home
        self.provider = provider
        self.url = f"{unused_url()}/mcp"
        self.environment = {"GATEWAY_SECRET": "gateway-secret", "CHAT_SECRET": "chat-secret"}
        self.settings = {
            **settings,
            "gateway": {"url": self.url, "audit": "audit.jsonl", **settings.get("gateway", {})},
        }
        if provider:
            self.settings["gateway"] |= {"client_id": "gateway", "client_secret_env": "GATEWAY_SECRET"}
            self.settings["auth"] = {
                "issuer": provider.issuer,
                "scope": "citewell",
                "client_id": "citewell-cli",
                "user_claim": "email",
                "chat": {"client_id": "citewell-chat", "client_secret_env": "CHAT_SECRET"},
                **({"tenant_claim": "org"} if "tenants" in settings else {}),
                **settings.get("auth", {}),
            }
        self.registry = {}
        self._services = []
        self._numbers = count()
        home.mkdir(parents=True, exist_ok=True)
        self.save()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        crashes = [text for service in self._services if "Traceback" in (text := service.log.read_text())]
        for service in self._services:
            service.stop()
        assert kind or not crashes, crashes[0]

    def save(self):
        for name, content in (("citewell.toml", self.settings), ("registry.toml", {"servers": self.registry})):
            (unfinished := self.home / "unfinished").write_text(tomlkit.dumps(content))
            unfinished.replace(self.home / name)

    def register(self, name, **entry):
        """Adds a server, for every tenant unless told, or changes its keys. None removes a key."""
        entry = {"tenants": ["*"], **self.registry.get(name, {}), **entry}
        self.registry[name] = {key: value for key, value in entry.items() if value is not None}
        self.save()

    def run(self, *command):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CITEWELL_")}
        log = self.home.parent / f"{self.home.name}-{next(self._numbers)}.log"
        self._services.append(service := Service(command, log, environment | self.environment))
        return service

    def start(self, *arguments):
        return self.run(*CITEWELL, *arguments, "--home", self.home)

    def serve(self, name, *options):
        return self.start("serve", name, "--http", *([] if "--port" in options else ["--port", 0]), *options)

    def gateway(self, is_replica=False):
        """The first listens at `url`. A replica goes by that address too, as behind a load balancer."""
        service = self.start("gateway", "--port", 0 if is_replica else httpx2.URL(self.url).port)
        assert service.url
        return service

    def token(self, email):
        return self.provider.access_token(email, self.url)

    @property
    def audit(self):
        return [json.loads(line) for line in (self.home / "audit.jsonl").read_text().splitlines()]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


@asynccontextmanager
async def connected(url, token=None, **options):
    """The SDK's client. `mode="legacy"` is the earlier protocol."""
    async with (
        httpx2.AsyncClient(headers=bearer(token), verify=trusted(), timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), **{"cache": None, **options}) as client,
    ):
        yield client


def post(url, token, method, params=None, headers=None, capabilities=None, verify=None):
    """One request of the stateless protocol, for a test of its HTTP reply."""
    params = params or {}
    meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
    }
    routing = {"Mcp-Protocol-Version": MODERN, "Mcp-Method": method}
    routing |= {"Mcp-Name": name} if (name := params.get("name") or params.get("uri")) else {}
    return httpx2.post(
        url,
        json={
            "jsonrpc": "2.0",
            "id": 1,
            "method": method,
            "params": {**params, "_meta": meta | params.get("_meta", {})},
        },
        headers={"Accept": "application/json, text/event-stream", **routing, **bearer(token), **(headers or {})},
        verify=verify or trusted(),
        timeout=120,
    )


def call(url, token, tool, **arguments):
    reply = post(url, token, "tools/call", {"name": tool, "arguments": arguments})
    assert "result" in message_in(reply), reply.text
    return message_in(reply)["result"]


def message_in(reply):
    """A reply that takes long comes as an event stream."""
    return json.loads(reply.text.strip().rpartition("\ndata: ")[2])
