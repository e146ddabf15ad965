"""A gateway before the lab server, with three users in two tenants."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

from citewell.auth.http import trusted
from tests.gateway import lab_server
from tests.gateway.deployment import Deployment, bearer, call, message_in, post
from tests.support.values import eventually

USERS = {"ana": ("acme", ["finance", "curators"]), "bo": ("acme", []), "zed": ("zenith", ["finance", "curators"])}
LAB_SERVER = [sys.executable, lab_server.__file__]
OLD_SERVER = Path(__file__).with_name("old_server.py")


class Lab(Deployment):
    def __init__(self, root, provider, gateway=None, **settings):
        tenants = {name: {"home": name} for name in ("acme", "zenith")}
        limits = {"requests_per_minute": 100_000, **(gateway or {})}
        auth = {"curators": ["curators"]}
        super().__init__(root / "door", provider, tenants=tenants, gateway=limits, auth=auth, **settings)
        for name, (tenant, groups) in USERS.items():
            provider.add_user(f"{name}@{tenant}.example", tenant, groups)
        self.tokens = {name: self.token(f"{name}@{tenant}.example") for name, (tenant, _) in USERS.items()}

    def lab_server(self, port=0):
        return self.run(*LAB_SERVER, self.home, port)

    def seen(self, **wanted):
        return lab_server.seen(self.home, **wanted)

    def post(self, user, method, params=None, **options):
        return post(self.url, self.tokens[user], method, params, **options)

    def result(self, user, method, **params):
        reply = self.post(user, method, params)
        assert "result" in message_in(reply), reply.text
        return message_in(reply)["result"]

    def tools(self, user):
        return {tool["name"] for tool in self.result(user, "tools/list")["tools"]}

    def call(self, user, tool, **arguments):
        return call(self.url, self.tokens[user], tool, **arguments)

    def echo(self, user, tool, **arguments):
        result = self.call(user, tool, **arguments)
        assert not result.get("isError"), result
        return json.loads(text_of(result))

    def post_legacy(self, user, method, params, headers=None, url=None):
        sent = {"Accept": "application/json, text/event-stream", "Mcp-Protocol-Version": "2025-11-25"}
        body = {"jsonrpc": "2.0", "method": method, "params": params} | (
            {} if "notifications/" in method else {"id": 1}
        )
        headers = sent | bearer(self.tokens[user]) | (headers or {})
        return httpx2.post(url or self.url, json=body, headers=headers, verify=trusted(), timeout=120)

    def get(self, user, path):
        url = self.url.removesuffix("/mcp") + path
        return httpx2.get(url, headers=bearer(self.tokens.get(user)), verify=trusted(), timeout=120)

    def servers(self, user):
        return {server["name"]: server for server in self.get(user, "/servers").json()["servers"]}

    @contextmanager
    def also(self, name, **entry):
        """A server for the length of a test. Ana must be able to see it."""
        self.register(name, **entry)
        try:
            eventually(lambda: name in self.servers("ana"))
            yield
        finally:
            del self.registry[name]
            self.save()


def text_of(result):
    return result["content"][0]["text"]
