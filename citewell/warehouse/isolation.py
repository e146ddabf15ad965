"""Runs a request in a process of its own.

An engine's own limits do not stop one costly function call, such as building a list of a billion items. Ending the
process does, and it also frees every lock.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import TypeVar

from citewell.core.errors import CitewellError
from citewell.warehouse.values import QueryError, Request, Rows, Schema

TIMED_OUT = 124
_START_UP_SECONDS = 10

Reply = TypeVar("Reply", Rows, Schema)


def run_apart(request: Request, expected: type[Reply]) -> Reply:
    # The worker imports from where this process does, and never from the folder it is started in.
    search_path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path if entry)
    try:
        ended = subprocess.run(
            [sys.executable, "-P", "-m", "citewell.warehouse.worker"],
            input=pickle.dumps(request),
            capture_output=True,
            timeout=request.timeout_seconds + _START_UP_SECONDS,
            env={**os.environ, "PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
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
