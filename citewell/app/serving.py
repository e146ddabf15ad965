"""Offers one of our MCP servers to outside clients."""

import asyncio
from collections.abc import Callable, Hashable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from citewell.app.authentication import Authentication
from citewell.app.live_servers import LIVE_SERVERS, live_connections
from citewell.app.querying import databases_for
from citewell.app.tenants import tenant_homes
from citewell.app.workspace import Workspace, require_server
from citewell.auth.identity import Identity
from citewell.auth.mtls import mtls_context
from citewell.core.access import OWNER, principal_named
from citewell.core.errors import UsageError
from citewell.core.filters import Filters
from citewell.servers.base import new_server
from citewell.servers.per_user import ASKING, PerUser
from citewell.servers.transport import Address, listening, run_app, serve_http
from citewell.settings import DEFAULT_TENANT
from citewell.telemetry.health import Health
from citewell.telemetry.probes import Probe
from citewell.telemetry.recording import Recorder


@dataclass(frozen=True)
class Serving:
    name: str
    home: Path | None
    model: str | None
    base_url: str | None

    def over_stdio(self, reader: str | None) -> None:
        workspace = Workspace(self.home, self.model, self.base_url)
        asyncio.run(workspace.server(self.name, principal_named(reader)).run_stdio_async())

    def over_http(
        self, reader: str | None, address: Address, health: Health, on_listening: Callable[[str], None]
    ) -> None:
        require_server(self.name)
        with closing(Authentication(self.home)) as auth:
            auth.require_no_reader(reader)
            auth.require_fit_to_listen(address.host, address.url, "Give it with --url.")
            if auth.is_on:
                self._for_everyone(auth, address, health, on_listening)
            elif auth.settings.mtls or address.url or address.audience:
                raise UsageError("[mtls], --url and --audience need [auth] in citewell.toml.")
            else:
                with closing(Workspace(self.home, self.model, self.base_url)) as workspace:
                    server = workspace.server(self.name, principal_named(reader))
                    health.check = Probe(partial(self._check, {DEFAULT_TENANT: workspace}))
                    asyncio.run(serve_http(server, address, health, on_listening))

    def _for_everyone(
        self, auth: Authentication, address: Address, health: Health, on_listening: Callable[[str], None]
    ) -> None:
        tls = mtls_context(auth.settings.mtls, auth.home, is_server=True) if auth.settings.mtls else None
        with ExitStack() as stack:
            workspaces = {
                tenant: stack.enter_context(closing(Workspace(home, self.model, self.base_url)))
                for tenant, home in tenant_homes(auth.home, auth.settings).items()
            }
            self._prepare(auth, workspaces)
            listener, origin = stack.enter_context(listening(address.host, address.port, is_tls=tls is not None))
            recorder = stack.enter_context(closing(Recorder(auth.settings.tracing.otlp_endpoint)))
            servers = PerUser(
                auth.door("server", address.url or f"{origin}/mcp", address.audience),
                partial(self._server_for, workspaces),
                partial(self._offered, workspaces),
                partial(recorder.continued, self.name),
                auth.secret.key_for("request state"),
            )
            on_listening(f"{origin}/mcp")
            health.check = Probe(partial(self._check, workspaces))
            asyncio.run(run_app(servers.application(health.check), listener, health, tls))

    def _prepare(self, auth: Authentication, workspaces: Mapping[str, Workspace]) -> None:
        for workspace in workspaces.values() if self.name == "domain-search" else ():
            workspace.warm_up_quietly()  # before it listens, or the gateway would take it for hung
        if self.name in LIVE_SERVERS:
            from citewell.app.user_credentials import UserCredentials

            credentials = UserCredentials(auth)
            for workspace in workspaces.values():
                workspace.credentials = credentials

    def _server_for(self, workspaces: Mapping[str, Workspace], identity: Identity, filters: Filters) -> MCPServer:
        workspace = workspaces[identity.tenant]

        def now() -> datetime:
            return workspace.now(ASKING.get().now, ASKING.get().time_zone)

        if not workspace.offers(self.name, identity.principal):
            return new_server(self.name, "It holds nothing for this user.", lambda: None)
        return workspace.server(self.name, identity.principal, now, filters)

    def _offered(self, workspaces: Mapping[str, Workspace], identity: Identity) -> Hashable:
        workspace = workspaces[identity.tenant]
        if self.name in LIVE_SERVERS:
            return tuple(each.name for each in live_connections(workspace, self.name, identity.principal))
        return workspace.offers(self.name, identity.principal)

    def _check(self, workspaces: Mapping[str, Workspace]) -> None:
        """A live service can only be called as a user, so it is no part of this."""
        for workspace in workspaces.values():
            if self.name == "live-sql":
                databases_for(workspace.settings, workspace.home, OWNER).check()
            else:
                workspace.check()
