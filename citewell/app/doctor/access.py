"""Checks of authentication, the registry, and the gateway that this home is signed in to."""

from contextlib import closing

from citewell.app.authentication import Authentication
from citewell.app.tenants import tenant_homes
from citewell.app.workspace import Workspace
from citewell.auth.exchange import secret_in
from citewell.connectors.values import Check
from citewell.core.counts import counted
from citewell.gateway.registry import entries_in, registry_texts


async def check_auth(workspace: Workspace) -> list[Check]:
    with closing(Authentication(workspace.home)) as auth:
        _ = auth.secret
        for grant in auth.own.grants.values():
            secret_in(grant)
        homes = tenant_homes(auth.home, auth.settings)
        fix = "Correct its home in [tenants], or ingest into it with --home."
        absent = [
            Check(f"The tenant {name} has no home at {path}.", fix, True)
            for name, path in homes.items()
            if not path.exists()
        ]
        if not auth.provider:
            return [
                Check(f"It takes a team's own tokens, and has {counted(len(auth.tokens.listed()), 'token')}."),
                *absent,
            ]
        keys = await auth.provider.keys(None)
        await auth.provider.endpoint("token_endpoint")
        return [Check(f"{auth.provider.issuer} publishes {counted(len(keys), 'signing key')}."), *absent]


def check_registry(workspace: Workspace) -> list[Check]:
    settings = workspace.settings
    path = workspace.home / settings.gateway.registry
    entries = entries_in(registry_texts(path), settings.gateway.audience or settings.gateway.url or "-")
    strays = [
        Check(f"The server {name} is for the tenant '{tenant}', and there is none.", "See [tenants].", is_warning=True)
        for name, entry in entries.items()
        for tenant in entry.tenants
        if tenant not in ("*", *settings.tenant_names)
    ]
    return [Check(f"{path} names {counted(len(entries), 'server')}."), *strays]


async def check_login(workspace: Workspace) -> list[Check]:
    gateway = workspace.login.gateway()
    me, listed = await gateway.route("GET", "/me"), await gateway.route("GET", "/servers")
    ailing = [
        Check(f"The server {each['name']} is {each['health']}. {each['problem']}", "Tell whoever runs the gateway.")
        for each in listed["servers"]
        if each["problem"] or each["health"] != "up"
    ]
    return [Check(f"{gateway.url} offers {me['user']} {counted(len(listed['servers']), 'server')}."), *ailing]
