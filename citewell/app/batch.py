"""Answers many questions at once, writing each answer as it comes so that a later run can resume."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from citewell.app.question_file import Question
from citewell.core.answer import Answer
from citewell.core.errors import CitewellError, DamagedStoreError, UsageError, one_line
from citewell.core.files import replaced_whole
from citewell.ingest.report import Progress

Ask = Callable[[Question], Answer]


@dataclass(frozen=True)
class BatchReport:
    answered: int
    already_done: int
    failed: dict[str, str]


def run_batch(questions: Sequence[Question], out: Path, ask: Ask, concurrency: int, progress: Progress) -> BatchReport:
    out = out.resolve()
    if out.exists() and not out.is_file():  # it is read back and replaced, which a device must not be
        raise UsageError(f"{out} is not a regular file. Give --out a file, such as answers.jsonl.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out.with_name(f".{out.name}.lock"), timeout=0):
            done = _keep_finished(out, questions)
            pending = [question for question in questions if str(question.id) not in done]
            failed = _answer_all(pending, out, ask, concurrency, progress)
            _put_in_order(out, questions)
    except Timeout as error:
        raise CitewellError(f"Another batch is writing {out}. Wait for it, or choose another --out.") from error
    except OSError as error:
        raise CitewellError(f"Cannot write {out}: {error.strerror}. Put that right and run again to resume.") from error
    return BatchReport(len(pending) - len(failed), len(questions) - len(pending), failed)


def _answer_all(
    pending: Sequence[Question], out: Path, ask: Ask, concurrency: int, progress: Progress
) -> dict[str, str]:
    failed: dict[str, str] = {}
    pool = ThreadPoolExecutor(concurrency)
    try:
        progress("Answering", 0, len(pending))
        for count, future in enumerate(as_completed([pool.submit(_row, q, ask) for q in pending]), 1):
            _append(out, row := future.result())
            if "error" in row:
                failed[str(row["id"])] = row["error"]
            progress("Answering", count, len(pending))
    except Exception:
        # A question that is under way when the home closes never ends, and the process would wait for it.
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return failed


def _append(out: Path, row: dict[str, Any]) -> None:
    """A full disk leaves no half of a line."""
    size = out.stat().st_size
    try:
        with out.open("ab") as stream:
            stream.write(_encoded(row))
            stream.flush()
            os.fsync(stream.fileno())
    except OSError:
        os.truncate(out, size)
        raise


def _row(question: Question, ask: Ask) -> dict[str, Any]:
    if question.error:
        return {"id": question.id, "error": question.error}
    try:
        answer = ask(question)
    except DamagedStoreError:
        raise
    except Exception as error:  # one question must not end the batch
        return {"id": question.id, "error": one_line(error)}
    if answer.failed:
        return {"id": question.id, "error": " ".join(answer.gaps)}
    return {"id": question.id, **answer.model_dump(mode="json")}


def _keep_finished(out: Path, questions: Sequence[Question]) -> set[str]:
    """Drops the rows to be asked again: errors, and answers to a question that has since been edited."""
    asked = {str(question.id): question.text for question in questions}
    rows = _rows(out)
    kept = [row for row in rows if str(row["id"]) not in asked or row.get("question") == asked[str(row["id"])]]
    _replace(out, kept)
    return {str(row["id"]) for row in kept}


def _put_in_order(out: Path, questions: Sequence[Question]) -> None:
    position = {str(question.id): number for number, question in enumerate(questions)}
    _replace(out, sorted(_rows(out), key=lambda row: position.get(str(row["id"]), -1)))


def _rows(out: Path) -> list[dict[str, Any]]:
    lines = out.read_bytes().split(b"\n") if out.exists() else []
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
        except ValueError:
            is_torn = number == len(lines) and (line.startswith(b'{"id"') or b'{"id"'.startswith(line))
            if is_torn or not line.strip():
                continue
            row = None
        if not (isinstance(row, dict) and "id" in row and ("status" in row or "error" in row)):
            raise UsageError(f"{out} holds something other than answers (line {number}). Choose another --out.")
        rows.append(row)
    return rows


def _replace(out: Path, rows: Sequence[dict[str, Any]]) -> None:
    with replaced_whole(out) as stream:
        if out.exists():
            Path(stream.name).chmod(out.stat().st_mode)
        stream.writelines(map(_encoded, rows))


def _encoded(row: dict[str, Any]) -> bytes:
    return f"{json.dumps(row)}\n".encode()
