"""Calls to sources. Whatever goes wrong becomes an outcome, so one branch never fails the others."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from citewell.core.errors import AccessDeniedError, one_line
from citewell.core.evidence import Outcome, SourceOutcome
from citewell.core.sources import Source
from citewell.telemetry.spans import fail

Result = TypeVar("Result")


async def guarded(source: Source, work: Awaitable[Result]) -> Result | SourceOutcome:
    try:
        async with asyncio.timeout(source.timeout_seconds):
            return await work
    except TimeoutError:
        return _failure(source, "timeout", f"no reply in {source.timeout_seconds:g} s")
    except Exception as error:
        return _failure(source, "denied" if isinstance(error, AccessDeniedError) else "failed", one_line(error))


def _failure(source: Source, outcome: Outcome, detail: str) -> SourceOutcome:
    fail(outcome)
    return SourceOutcome(name=source.name, outcome=outcome, detail=detail)
