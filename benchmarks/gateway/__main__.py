"""A trivial tool, called directly, through the gateway and through fastmcp's default proxy.

python -m benchmarks.gateway PYTHON, where that Python has fastmcp. It needs `make build/node/installed`.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

harness: Any = import_module("tests.gateway.deployment")

_PROXY = """import sys
from fastmcp.server import create_proxy
create_proxy(sys.argv[1]).run("http", host="127.0.0.1", port=int(sys.argv[2]), show_banner=False)"""
_ROUNDS = 5  # the three take turns, so that a busy moment hits each alike
_CALLS = 60
_SECONDS = 4
_USERS = [f"user{number}@example.com" for number in range(8)]

Target = tuple[str, str, list[str]]  # its address, its name for the tool, and each user's token


async def _call(client: Any, tool: str) -> float:
    began = time.perf_counter()
    result = await client.call_tool(tool, {"text": "hello"})
    if result.is_error or result.content[0].text != "hello":
        raise SystemExit(f"A call failed: {result}")
    return time.perf_counter() - began


async def _round(url: str, tool: str, tokens: list[str]) -> tuple[list[float], float]:
    """The times of one user's calls in a row, and the calls a second of all users at once."""

    async def for_a_while(client: Any) -> int:
        calls = 0
        while time.perf_counter() - began < _SECONDS:
            await _call(client, tool)
            calls += 1
        return calls

    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(harness.connected(url, token)) for token in tokens]
        for client in clients:
            await _call(client, tool)
        times = [await _call(clients[0], tool) for _ in range(_CALLS)]
        began = time.perf_counter()
        return times, sum(await asyncio.gather(*map(for_a_while, clients))) / (time.perf_counter() - began)


def _compare(targets: dict[str, Target]) -> None:
    times, rates = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    for _ in range(_ROUNDS):
        for name, target in targets.items():
            own, rate = asyncio.run(_round(*target))
            times[name] += own
            rates[name].append(rate)
    median = {name: statistics.median(own) for name, own in times.items()}
    per_second = {name: statistics.median(own) for name, own in rates.items()}
    for name in targets:
        print(f"{name:8} median {1000 * median[name]:6.1f} ms, {per_second[name]:5.0f} calls a second")
    print(f"The gateway takes {median['gateway'] / median['direct']:.2f} times as long as a direct call,")
    print(f"and makes {per_second['gateway'] / per_second['fastmcp']:.1f} times the calls a second of fastmcp's proxy.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has fastmcp")
    python = parser.parse_args().python
    with (
        tempfile.TemporaryDirectory() as folder,
        import_module("tests.gateway.identity_provider").IdentityProvider() as provider,
        harness.Deployment(Path(folder, "home"), provider, gateway={"requests_per_minute": 10**6}) as deployment,
    ):
        server = deployment.run(sys.executable, "-m", "benchmarks.gateway.echo", provider.issuer).url
        deployment.register("echo", url=server)
        proxy = deployment.run(python, "-c", _PROXY, server, harness.unused_url().rpartition(":")[2])
        for user in _USERS:
            provider.add_user(user, "default")
        # The proxy checks no token, and passes the caller's on.
        for_server = [provider.access_token(user, server) for user in _USERS]
        gateway = (deployment.gateway().url, "echo_echo", list(map(deployment.token, _USERS)))
        harness.eventually(lambda: "Uvicorn running" in proxy.log.read_text())
        _compare(
            {"direct": (server, "echo", for_server), "gateway": gateway, "fastmcp": (proxy.url, "echo", for_server)}
        )


if __name__ == "__main__":
    main()
