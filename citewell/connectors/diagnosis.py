"""Tries a connector as a sync would use it, on one item, and stores nothing."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.errors import RefusedError
from citewell.connectors.http import FOR_A_PERSON
from citewell.connectors.registry import Connection
from citewell.connectors.values import Check, Item, Unlisted
from citewell.core.errors import LeftOutError, TooLargeError, explained, one_line
from citewell.core.grants import Audience, Group
from citewell.core.hosts import is_private_channel

_SECONDS = 120


async def diagnose(connection: Connection) -> list[Check]:
    checks, is_signed_in = list(_of_addresses(connection)), False
    try:
        async with asyncio.timeout(_SECONDS), connection.opened(FOR_A_PERSON) as connector:
            account = await connector.identity()
            is_signed_in = True
            checks.append(Check(f"Signed in to {connector.title} as {account.email or account.name or account.id}."))
            checks += await connector.checks()
            # What the connector has put in its own words would only be said again.
            if connection.settings.sync and not any(check.fix and not check.is_warning for check in checks):
                async for check in _of_one_item(connector):
                    checks.append(check)
    except TimeoutError:
        checks.append(Check(f"The check did not finish in {_SECONDS} s.", "Try again later.", is_signed_in))
    except Exception as error:
        checks.append(_failure(connection.name, error, is_signed_in))
    return checks


def _failure(name: str, error: Exception, is_signed_in: bool = True) -> Check:
    """Only a refusal leaves the next step unsaid."""
    if not isinstance(error, RefusedError):
        return Check("", explained(error))
    if error.status == 403:
        return Check(explained(error), "The token lacks a scope, or its account a permission.")
    if is_signed_in:
        return Check(explained(error), f"Check the names in [connectors.{name}], and that the account may read them.")
    return Check(explained(error), f"Check url in [connectors.{name}].")


def _of_addresses(connection: Connection) -> Iterator[Check]:
    for key, value in connection.settings.model_dump().items():
        if key.endswith("url") and isinstance(value, str) and not is_private_channel(value):
            yield Check(f"{key} is plain HTTP, so the token travels unencrypted.", "Use https://.", is_warning=True)


async def _of_one_item(connector: Connector[Any]) -> AsyncIterator[Check]:
    has_failed = False
    async for entry in connector.entries(None):
        if isinstance(entry, Unlisted) and entry.error:
            has_failed = True
            yield _failure(connector.name, entry.error)
        elif isinstance(entry, Item):
            with suppress(LeftOutError, TooLargeError):
                _ = entry.content or await connector.fetch(entry)
            yield await _of_readers(connector, entry)
            return
    if not has_failed:
        fix = f"Check the names in [connectors.{connector.name}], and what the account may read."
        yield Check("It lists nothing to sync.", fix, is_warning=True)


async def _of_readers(connector: Connector[Any], item: Item) -> Check:
    label = one_line(item.label or item.id, 80)
    try:
        grantees = [grantee for level in await connector.readers(item) for grantee in level]
    except RefusedError as error:
        detail = f"The readers of '{label}' were refused, so only the owner would see it: {error}"
        return Check(detail, "Give the token the scope to read permissions.", is_warning=True)
    if Audience.UNKNOWN in grantees and not connector.settings.readers_if_unknown:
        fix = "Let the account read permissions, or name the readers in readers_if_unknown."
        return Check(f"Not all readers of '{label}' are known, and those unknown get no access.", fix, is_warning=True)
    group = next((grantee for grantee in grantees if isinstance(grantee, Group)), None)
    if group and await connector.members(group) is None:
        fix = f'Let the account list groups, or map "{connector.name}:group:{group.name or group.id}" in [identities].'
        return Check(f"The members of {group.name or group.id}, who may read '{label}', are not told.", fix, True)
    return Check(f"Read '{label}' and its readers.")
