"""The process that converts files: pickled requests in, pickled replies out."""

import logging
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from citewell.core.errors import CitewellError, one_line
from citewell.core.processes import limit_own_memory, take_over_stdout
from citewell.ingest.formats import limits
from citewell.ingest.formats.containers import require_as_named
from citewell.ingest.formats.values import Converted, Original, UnreadableError
from citewell.ingest.parser_process import READY, WORKING, Reply, Request


def _converted(request: Request, send: Callable[[Reply], None]) -> list[Converted]:
    def note_progress(sign: str = WORKING) -> None:
        _end_self_after(int(request.timeout_seconds) + 10)
        send(sign)

    convert = import_module(request.converter).convert
    note_progress(READY)
    original = Original(request.name, request.data, request.ocr_languages, request.wants_pictures, note_progress)
    require_as_named(original)
    found, characters = [], 0
    for converted in convert(original):
        limits.CHARACTERS.require(characters := characters + len(converted.text))
        if converted.pictures:
            from citewell.ingest.formats.pictures import with_picture_chunks

            converted = with_picture_chunks(converted)
        found.append(converted)
        note_progress()
    return found


def _answer(request: Request, send: Callable[[Reply], None]) -> Reply:
    try:
        return _converted(request, send)
    except CitewellError as error:
        return error
    except MemoryError:
        return None
    except RecursionError:
        return UnreadableError("it is nested too deeply; flatten it")
    except Exception as error:
        return UnreadableError(f"it could not be parsed: {one_line(error, 200)}")
    finally:
        _end_self_after(0)


def _end_self_after(seconds: int) -> None:
    """For when the parent, which would end a hang, has itself been killed. Zero cancels it."""
    if hasattr(signal, "alarm"):
        signal.alarm(seconds)


def _main() -> None:
    limit_own_memory(limits.MEMORY_BYTES)
    logging.disable()
    with take_over_stdout() as replies, suppress(EOFError):

        def send(reply: Reply) -> None:
            pickle.dump(reply, replies)
            replies.flush()

        while True:
            send(_answer(pickle.load(sys.stdin.buffer), send))


if __name__ == "__main__":
    _main()
