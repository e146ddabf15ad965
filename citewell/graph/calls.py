"""Calls to sources. Whatever goes wrong becomes an outcome, so one branch never fails the others."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from citewell.core.errors import AccessDeniedError, one_line
from citewell.core.evidence import SourceOutcome
from citewell.core.sources import Source

Result = TypeVar("Result")


async def guarded(source: Source, work: Awaitable[Result]) -> Result | SourceOutcome:
    try:
        async with asyncio.timeout(source.timeout_seconds):
            return await work
    except TimeoutError:
        return SourceOutcome(name=source.name, outcome="timeout", detail=f"no reply in {source.timeout_seconds:g} s")
    except AccessDeniedError as error:
        return SourceOutcome(name=source.name, outcome="denied", detail=one_line(error))
    except Exception as error:
        return SourceOutcome(name=source.name, outcome="failed", detail=one_line(error))
