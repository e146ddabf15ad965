"""A server that does as little as it can while still checking each token: python -m benchmarks.gateway.echo ISSUER"""

import asyncio
import sys

from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings as ResourceSettings
from mcp.server.mcpserver import MCPServer

from citewell.auth.jwts import JwtVerifier
from citewell.auth.provider import Provider
from citewell.servers.transport import LOOPBACK, listening, run_app
from citewell.settings import AuthSettings


class _Verifier:
    def __init__(self, issuer: str, url: str) -> None:
        self._verifier = JwtVerifier(Provider(issuer), "server", url, AuthSettings())
        self._url = url

    async def verify_token(self, token: str) -> AccessToken:
        identity = await self._verifier.verify(token)
        return AccessToken(token=token, client_id=identity.subject, scopes=[], resource=self._url)


async def echo(text: str) -> str:
    return text


def main(issuer: str) -> None:
    with listening(LOOPBACK, 0) as (listener, origin):
        given = {"issuer_url": issuer, "resource_server_url": (url := f"{origin}/mcp"), "validate_token_resource": True}
        server: MCPServer = MCPServer(
            "echo", token_verifier=_Verifier(issuer, url), auth=ResourceSettings.model_validate(given), log_level=None
        )
        server.add_tool(echo)
        print(url, flush=True)
        asyncio.run(run_app(server.streamable_http_app(stateless_http=True), listener))


if __name__ == "__main__":
    main(sys.argv[1])
