"""Puts each case to Citewell, one at a time so that times mean something, and saves what came back."""

import json
import logging
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from citewell.core.document import sha256
from citewell.core.errors import CitewellError, ModelError, one_line
from citewell.evals.cases import Case, ChangeCase, ClaimCase, QuestionCase, Suite
from citewell.evals.homes import FOLDER, subject_for
from citewell.evals.overrides import without_secrets
from citewell.evals.records import Header, Record, Run
from citewell.evals.runs import opened_run, path_for
from citewell.evals.subject import Subject
from citewell.ingest.report import Progress
from citewell.settings import Settings

_HITS = 30  # passages, to give ten documents


def run_suite(
    suite: Suite, home: Path, settings: Settings, out: Path | None, without_reviewer: bool, progress: Progress
) -> Run:
    header = _header(suite, settings, without_reviewer)
    path = path_for(header, out, home / FOLDER)
    with subject_for(suite, home, settings, progress) as subject:
        header = header.model_copy(update={"settings": without_secrets(subject.settings)})
        with opened_run(path, header) as (run, append):
            done = {key for key, record in run.records.items() if not record.error}
            if run.records:
                logging.getLogger(__name__).info("Continuing %s: %d of %d are done.", path, len(done), header.cases)
            pending = [case for case in suite.cases if case.id not in done]
            progress("Running", 0, len(pending))
            for count, case in enumerate(pending, 1):
                run.records[case.id] = record = _attempt(subject, case)
                append(record.model_dump(mode="json"))
                progress("Running", count, len(pending))
    return run


def _header(suite: Suite, settings: Settings, without_reviewer: bool) -> Header:
    shown = without_secrets(settings)
    cases = [case.model_dump(mode="json") for case in suite.cases]
    return Header(
        citewell=version("citewell"),
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        kind=suite.kind,
        source=str(suite.source.resolve()),
        cases=len(cases),
        digest=sha256(json.dumps([cases, shown, without_reviewer])),
        settings=shown,
        without_reviewer=without_reviewer,
    )


def _attempt(subject: Subject, case: Case) -> Record:
    found: dict[str, Any] = {}
    try:
        if isinstance(case, ClaimCase):
            started = time.perf_counter()
            found |= {"judgement": subject.check(case.claim, case.evidence), "seconds": _since(started)}
        # The answer comes first, as it would be quicker for a search that had filled the caches.
        if isinstance(case, ChangeCase) or (isinstance(case, QuestionCase) and case.is_asked):
            _ask(subject, case, found)
        if isinstance(case, QuestionCase) and case.is_searched:
            _search(subject, case, found)
    except Exception as error:  # one case must not end the run
        cause = one_line(error)
        found["error"] = cause if isinstance(error, CitewellError) else f"Unexpected {type(error).__name__}: {cause}"
    return Record(case=case, **found)


def _ask(subject: Subject, case: QuestionCase | ChangeCase, found: dict[str, Any]) -> None:
    if isinstance(case, ChangeCase):
        answer, rejected = subject.ask_watched(case.question, time_zone="UTC")
    else:
        history = [turn.model_dump() for turn in case.history]
        answer, rejected = subject.ask_watched(case.question, history=history, reader=case.reader, now=case.now)
    found |= {"answer": answer, "rejected": rejected}
    if answer.failed:
        found["error"] = " ".join(answer.gaps)


def _search(subject: Subject, case: QuestionCase, found: dict[str, Any]) -> None:
    started = time.perf_counter()
    result = subject.search(case.question, k=_HITS, reader=case.reader)
    found |= {"hits": result.hits, "seconds": None if case.is_asked else _since(started)}
    if result.problems:  # a search that fell back on keywords is not the one being measured
        raise ModelError(" ".join(result.problems))


def _since(started: float) -> float:
    return round(time.perf_counter() - started, 4)
