"""The MCP SDK's OAuth errors, in our words."""

from collections.abc import Iterator
from contextlib import contextmanager

from mcp.client.oauth import AuthorizationFailedError, AuthorizationRequiredError, OAuthError

from citewell.core.errors import AccessDeniedError, CitewellError, one_line


@contextmanager
def oauth_explained(
    what: str, if_required: str, kind_if_required: type[AccessDeniedError] = AccessDeniedError
) -> Iterator[None]:
    try:
        yield
    except AuthorizationRequiredError as error:
        raise kind_if_required(if_required) from error
    except OAuthError as error:
        kind = AccessDeniedError if isinstance(error, AuthorizationFailedError) else CitewellError
        raise kind(f"{what} failed: {one_line(error, 240).rstrip('.')}.") from error
