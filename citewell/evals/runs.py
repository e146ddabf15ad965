"""A run's file: JSON Lines that are only ever appended, so that an interruption loses nothing."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from citewell.core.errors import CitewellError, UsageError
from citewell.evals.records import FORMAT, VERSION, Header, Record, Ruling, Run

Append = Callable[[dict[str, Any]], None]


def is_run(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return bool(re.search(rb'"format":\s*"%s"' % FORMAT.encode(), stream.readline(200)))
    return False


def header_of(path: Path) -> Header:
    try:
        with path.open("rb") as stream:
            return _header(path, stream.readline())
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise CitewellError(f"{path} is not a saved run.") from error


def load_run(path: Path) -> Run:
    """A later record of a case replaces an earlier one. A last line that was cut off is passed over."""
    if not is_run(path):
        raise CitewellError(f"{path} is not a saved run. Name a file that `citewell eval` wrote.")
    number = 1
    try:
        first, *lines = path.read_bytes().split(b"\n")
        run = Run(path, _header(path, first))
        for number, line in enumerate(lines, 2):
            if not line.strip() or (number == len(lines) + 1 and _is_torn(line)):
                continue
            if "ruling" in (row := json.loads(line)):
                run.rulings[row["key"]] = Ruling.model_validate(row["ruling"])
            else:
                record = Record.model_validate(row)
                run.records[record.case.id] = record
    except OSError as error:
        raise CitewellError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise CitewellError(f"{path}, line {number}: the run is damaged. Delete that line, or run again.") from error
    return run


def path_for(header: Header, out: Path | None, folder: Path) -> Path:
    """Where a run goes: `out`, or the same run if it was interrupted, or a new file in the folder."""
    if out is not None:
        _check_free(out, header)
        return out
    name = re.sub(r"[^\w.-]+", "-", Path(header.source).stem)[:60]
    earlier = sorted(folder.glob(f"{name}-*-{header.digest[:8]}.jsonl"))
    with suppress(CitewellError):
        if earlier and load_run(earlier[-1]).missing:
            return earlier[-1]
    return folder / f"{name}-{re.sub(r'[-:]', '', header.started[:23])}-{header.digest[:8]}.jsonl"


@contextmanager
def opened_run(path: Path, header: Header) -> Iterator[tuple[Run, Append]]:
    with _appending(path) as append:
        if not path.stat().st_size:
            append(header.model_dump(mode="json"))
        yield load_run(path), append


@contextmanager
def keeping_rulings(run: Run) -> Iterator[Callable[[str, Ruling], None]]:
    """Adds rulings to a run's file. They only save time, so a file that is read-only or in use is still scored."""
    with ExitStack() as stack:
        opened: list[Append] = []

        def keep(key: str, ruling: Ruling) -> None:
            run.rulings[key] = ruling
            with suppress(CitewellError):
                opened[:] = opened or [stack.enter_context(_appending(run.path))]
                opened[0]({"key": key, "ruling": ruling.model_dump()})

        yield keep


def _header(path: Path, line: bytes) -> Header:
    if (values := json.loads(line))["version"] > VERSION:
        raise CitewellError(f"{path} was written by a newer Citewell. Upgrade to read it.")
    return Header.model_validate(values)


def _is_torn(line: bytes) -> bool:
    with suppress(ValueError):
        json.loads(line)
        return False
    return True


def _check_free(out: Path, header: Header) -> None:
    if not out.exists() or (out.is_file() and not out.stat().st_size):
        return
    if not (out.is_file() and is_run(out)):
        raise UsageError(f"{out} is something other than a saved run. Choose another --out.")
    run = load_run(out)
    if run.header.digest != header.digest:
        raise UsageError(f"{out} holds a run of other cases or settings. Choose another --out.")
    if not run.missing and not any(record.error for record in run.records.values()):
        # Its scores would pass for those of today's documents.
        raise UsageError(f"{out} holds a finished run. Choose another --out, or score it with: citewell eval {out}")


@contextmanager
def _appending(path: Path) -> Iterator[Append]:
    with ExitStack() as stack:
        with _explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
            # Private, like the home: it holds passages of every document that was cited.
            stream = stack.enter_context(os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0))
            if last := stream.read().rpartition(b"\n")[2]:
                if _is_torn(last):
                    stream.truncate(stream.seek(-len(last), os.SEEK_END))
                else:
                    stream.write(b"\n")

        def append(row: dict[str, Any]) -> None:
            with _explained(path):
                left = f"{json.dumps(row)}\n".encode()
                while left:
                    left = left[stream.write(left) :]
                os.fsync(stream.fileno())

        yield append


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise CitewellError(f"Another run is writing {path}. Wait for it, or choose another --out.") from error
    except OSError as error:
        raise CitewellError(f"Cannot write {path}: {error.strerror}. Put that right and run again.") from error
