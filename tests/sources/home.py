"""A home with connectors, driven as its owner would drive it."""

import asyncio
import subprocess
import sys
from contextlib import closing

import tomlkit
from mcp import Client

from citewell import Citewell
from citewell.app.workspace import Workspace
from citewell.connectors.http import FOR_A_PERSON
from citewell.core.access import principal_named


class SyncedHome:
    def __init__(self, path):
        self.path = path
        self.settings = {"connectors": {}, "identities": {}}

    def connect(self, name, **keys):
        """Adds a connector, or changes its keys. None removes a key."""
        table = {**self.settings["connectors"].get(name, {}), **keys}
        self.settings["connectors"][name] = {key: value for key, value in table.items() if value is not None}
        self.save()

    def identify(self, identities):
        self.settings["identities"] |= identities
        self.save()

    def save(self):
        (self.path / "citewell.toml").write_text(tomlkit.dumps(self.settings))

    def sync(self, *names, **options):
        with Citewell(self.path) as citewell:
            return citewell.sync(*names, **{"wait": False, **options})

    def synced(self, *names, **options):
        report = self.sync(*names, **options)
        assert not report.failed
        return report

    def start_sync(self, *arguments):
        command = [sys.executable, "-m", "citewell", "sync", "--no-wait", "--home", str(self.path), *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def workspace(self):
        return closing(Workspace(self.path, None, None))

    def passages(self, word, reader=None):
        """The evidence that keyword search finds for this reader. No model is loaded."""
        with self.workspace() as workspace:
            return [found.evidence for found in workspace.index.match_keywords(principal_named(reader), [word], 10_000)]

    def finds(self, word, reader=None):
        return bool(self.passages(word, reader))

    def readers_of(self, word, *readers):
        """Those of these readers who find it."""
        return [reader for reader in readers if self.finds(word, reader)]

    def get(self, reference, reader=None):
        with Citewell(self.path) as citewell:
            return citewell.get(reference, reader=reader)

    def checks(self, name):
        """A connector's own lines of `citewell doctor`."""

        async def run(connection):
            async with connection.opened(FOR_A_PERSON) as connector:
                return await connector.checks()

        with self.workspace() as workspace:
            return asyncio.run(run(workspace.connections[name]))

    def fixes(self, name):
        return [f"{check.detail} {check.fix}" for check in self.checks(name) if check.fix]

    def call(self, server, tool, arguments, reader=None, credentials=None, **client_options):
        """One tool of a live server, through the real MCP client."""

        async def call(workspace):
            async with Client(workspace.server(server, principal_named(reader)), **client_options) as client:
                return await client.call_tool(tool, arguments)

        with self.workspace() as workspace:
            if credentials:
                workspace.credentials = credentials
            return asyncio.run(call(workspace))

    def result(self, server, tool, arguments, **options):
        called = self.call(server, tool, arguments, **options)
        assert not called.is_error, called.content
        return called.structured_content

    def error(self, server, tool, arguments, **options):
        called = self.call(server, tool, arguments, **options)
        assert called.is_error, called.content
        return called.content[0].text


class OwnTokens:
    """Credentials by user, as a gateway would give them."""

    def __init__(self, credentials):
        self._credentials = credentials

    def serves(self, principal, connector, settings):
        return principal.subject in self._credentials

    async def of(self, principal, connector, settings):
        return self._credentials[principal.subject]
