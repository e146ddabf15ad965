"""A home's saved cases and runs, as the chat uses them."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from citewell.core.counts import counted
from citewell.core.errors import CitewellError, StoreError, UsageError
from citewell.evals.evaluation import Request, evaluate, judge_for
from citewell.evals.homes import FOLDER
from citewell.evals.report import report_page
from citewell.evals.results import Result
from citewell.evals.runs import header_of
from citewell.evals.suites import read_suite
from citewell.evals.thresholds import objections
from citewell.ingest.report import Progress


class Shelf:
    def __init__(self, home: Path, model: str | None, base_url: str | None) -> None:
        self._home = home
        self._model = model
        self._base_url = base_url
        self.cases_file = home / FOLDER / "saved-cases.jsonl"

    def count_cases(self) -> int:
        return len(self._lines())

    def save_case(self, case: Mapping[str, Any]) -> None:
        """It replaces the case of the same id. The file is changed only if the result can be run."""
        draft = self.cases_file.with_name(f".{self.cases_file.name}")
        try:
            self.cases_file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(f"{draft}.lock"):
                lines = [line for line in self._lines() if _id_in(line) != case["id"]]
                with draft.open("wb") as file:
                    file.write(b"".join(line + b"\n" for line in (*lines, json.dumps(case).encode())))
                    file.flush()
                    os.fsync(file.fileno())
                try:
                    read_suite(draft)
                except CitewellError as error:
                    draft.unlink()
                    raise UsageError(str(error).replace(str(draft), str(self.cases_file))) from error
                draft.replace(self.cases_file)
        except OSError as error:
            raise StoreError(f"Cannot write {self.cases_file}: {error.strerror}.") from error

    def runs(self) -> dict[Path, str]:
        """Each with a label, the latest first."""
        headers = {}
        for path in self.cases_file.parent.glob("*.jsonl"):
            with suppress(CitewellError):
                headers[path] = header_of(path)
        return {
            path: f"{header.started[:19].replace('T', ' ')} UTC · {Path(header.source).name} · "
            + counted(header.cases, "case")
            for path, header in sorted(headers.items(), key=lambda item: item[1].started, reverse=True)
        }

    def run_cases(self, progress: Progress) -> tuple[str, Sequence[str]]:
        """How many passed, and what fails the run whatever its scores."""
        result, reasons = self._evaluated(
            Request(self.cases_file, self._home, model=self._model, base_url=self._base_url), progress
        )
        return f"{len(result.marked) - len(result.failures):,} of {len(result.marked):,} passed.", reasons

    def report(self, run: Path, baseline: Path | None, progress: Progress) -> str:
        """As a page of HTML."""
        return report_page(*self._evaluated(Request(run, self._home, baseline=baseline), progress))

    def _evaluated(self, request: Request, progress: Progress) -> tuple[Result, list[str]]:
        result = evaluate(request, judge_for(self._home, None, None, None), progress)
        return result, list(objections(result, ()))

    def _lines(self) -> list[bytes]:
        lines = self.cases_file.read_bytes().splitlines() if self.cases_file.exists() else []
        return [line for line in lines if line.strip()]


def _id_in(line: bytes) -> object:
    with suppress(ValueError, AttributeError):
        return json.loads(line).get("id")
    return None
