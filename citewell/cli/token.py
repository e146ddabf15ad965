"""citewell token"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from citewell.cli.options import Home, Json
from citewell.core.errors import UsageError

if TYPE_CHECKING:
    from citewell.app.authentication import Authentication
    from citewell.core.tokens import TeamToken

commands = typer.Typer(
    help="Tokens for a team that has no identity provider.", no_args_is_help=True, rich_markup_mode=None
)


@commands.command()
def create(
    user: Annotated[str, typer.Argument(metavar="NAME[,GROUP…]", help="Whom it stands for, as with --as.")],
    service: Annotated[Literal["gateway", "api"], typer.Option("--for", help="Where it is valid.")] = "gateway",
    tenant: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if there are several.")] = None,
    days: Annotated[float, typer.Option(metavar="N", help="Until it expires; at most 366.")] = 30,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Make a token, and show it this once."""
    from citewell.auth.team_tokens import create_token
    from citewell.cli.terminal import print_json, warn
    from citewell.core.access import principal_named

    who = principal_named(user)
    if not user.isprintable() or "*" in (who.subject, *who.groups) or not 0 < days <= 366:
        raise UsageError("Give a name on one line, other than '*', and a --days of more than 0 and at most 366.")
    with _opened(home) as auth:
        tenants = auth.settings.tenant_names
        if (tenant := tenant or (tenants[0] if len(tenants) == 1 else "")) not in tenants:
            raise UsageError(f"Give --tenant one of: {', '.join(tenants)}.")
        token, text = create_token(auth.tokens, who.subject, sorted(who.groups), tenant, service, days)
    if as_json:
        print_json({**_described(token), "token": text})
        return
    print(text)
    warn(f"It is {who.subject}'s, for the {service}, until {_described(token)['expires']}. It is not shown again.")


@commands.command("list")
def list_tokens(as_json: Json = False, home: Home = None) -> None:
    """List the tokens, without their secrets."""
    from citewell.cli.terminal import print_json, show

    with _opened(home) as auth:
        tokens = list(map(_described, auth.tokens.listed()))
    if as_json:
        print_json({"tokens": tokens})
        return
    for each in tokens:
        who = ",".join([each["user"], *each["groups"]])
        show(f"{each['id']}  {who}  of {each['tenant']}, for the {each['for']}, until {each['expires']}")
    if not tokens:
        show("There are none. Make one with `citewell token create NAME`.")


@commands.command()
def revoke(
    name: Annotated[str, typer.Argument(metavar="ID_OR_USER", help="One token's id, or a user for all of theirs.")],
    home: Home = None,
) -> None:
    """End tokens at once."""
    from citewell.cli.terminal import show
    from citewell.core.counts import counted

    with _opened(home) as auth:
        if not (doomed := [token for token in auth.tokens.listed() if name in (token.id, token.user)]):
            raise UsageError("No token has that id or user. See `citewell token list`.")
        for token in doomed:
            auth.tokens.revoke(token.id)
    show(f"Revoked {counted(len(doomed), 'token')}.")


@contextmanager
def _opened(home: Path | None) -> Iterator["Authentication"]:
    from citewell.app.authentication import Authentication

    with closing(Authentication(home)) as auth:
        if not auth.is_on or auth.provider:
            raise UsageError(
                "These tokens need an [auth] with no issuer in citewell.toml. With one, it makes the tokens."
            )
        yield auth


def _described(token: "TeamToken") -> dict[str, Any]:
    expires = datetime.fromtimestamp(token.expires, UTC).isoformat(timespec="seconds")
    who = {"user": token.user, "groups": token.groups, "tenant": token.tenant}
    return {"id": token.id, **who, "for": token.service, "expires": expires}
