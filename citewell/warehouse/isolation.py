"""Runs a request in a process of its own.

An engine's own limits do not stop one costly function call, such as building a list of a billion items. Ending the
process does, and it also frees every lock.
"""

import pickle
import subprocess
from typing import TypeVar

from citewell.core.errors import CitewellError
from citewell.core.processes import child_environment, command_for
from citewell.warehouse.values import QueryError, Request, Rows, Schema

TIMED_OUT = 124
_START_UP_SECONDS = 10

Reply = TypeVar("Reply", Rows, Schema)


def run_apart(request: Request, expected: type[Reply]) -> Reply:
    try:
        ended = subprocess.run(
            command_for("citewell.warehouse.worker"),
            input=pickle.dumps(request),
            capture_output=True,
            timeout=request.timeout_seconds + _START_UP_SECONDS,
            env=child_environment(),
        )
    except subprocess.TimeoutExpired:
        raise request.timed_out() from None
    if ended.returncode == TIMED_OUT:
        raise request.timed_out()
    reply = pickle.loads(ended.stdout) if ended.returncode == 0 else None
    if isinstance(reply, CitewellError):
        raise reply
    if not isinstance(reply, expected):
        raise QueryError(
            f"The database engine stopped with code {ended.returncode}, perhaps out of memory. Try a smaller query."
        )
    return reply
