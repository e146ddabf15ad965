"""Reads cases, and tells their kind by their fields."""

import difflib
import logging
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from citewell.core.access import principal_named
from citewell.core.answer import Status, Turn
from citewell.core.errors import UsageError
from citewell.core.words import checked_question, well_formed
from citewell.evals.beir import read_beir
from citewell.evals.cases import Case, ChangeCase, ClaimCase, Kind, QuestionCase, Suite
from citewell.evals.matching import COMMIT, says, tokens
from citewell.evals.rows import Row, read_rows

_FIELDS = (
    *("id", "group", "tags", "note", "question", "history", "reader", "now"),
    *("should_decline", "status", "facts", "documents", "tools", "forbidden_documents", "forbidden_text"),
)
_STATUSES: tuple[Status, ...] = ("answered", "partial", "conflicting")


def read_suite(path: Path) -> Suite:
    if path.is_dir():
        return read_beir(path)
    rows = read_rows(path)
    names = {name for row in rows for name in row.fields}
    kind: Kind = "claims" if "claim" in names else "changes" if "commit" in names else "questions"
    if kind == "questions":
        _check_names(rows)
    readers: dict[Kind, Callable[..., Case]] = {"questions": _question, "claims": _claim, "changes": _change}
    cases = []
    lines: dict[str, int] = {}
    for position, row in enumerate(rows, 1):
        key = row.text("id") or str(position)
        if key in lines:
            raise row.error(f"the id '{key}' is already that of line {lines[key]}; make ids unique")
        lines[key] = row.line
        try:
            cases.append(readers[kind](row, id=key, group=row.text("group"), tags=row.names("tags")))
        except UsageError as error:
            raise row.error(str(error).rstrip(".")) from error
    return Suite(kind, path, cases)


def _check_names(rows: Sequence[Row]) -> None:
    """A misspelt field would leave its check undone, and the case passing."""
    unknown = {name: row for row in reversed(rows) for name in row.fields if name and name not in _FIELDS}
    for name, row in unknown.items():
        if (close := difflib.get_close_matches(name, _FIELDS, n=1, cutoff=0.7)) and close != ["note"]:
            raise row.error(f"there is no field '{name}'; rename it to '{close[0]}' if that is meant")
    if unknown:
        message = "%s: ignoring %s. The fields are: %s."
        logging.getLogger(__name__).warning(message, rows[0].path, ", ".join(sorted(unknown)), ", ".join(_FIELDS))


def _question(row: Row, **common: Any) -> QuestionCase:
    reader = ",".join(row.names("reader")) or None
    principal_named(reader)
    case = QuestionCase(
        **common,
        question=checked_question(row.required("question")),
        history=_history(row),
        reader=reader,
        now=_now(row),
        should_decline=row.truth("should_decline"),
        status=_status(row),
        facts=row.choices("facts"),
        documents=row.choices("documents"),
        tools=_tools(row),
        forbidden_documents=row.texts("forbidden_documents"),
        forbidden_text=row.texts("forbidden_text"),
    )
    if case.should_decline and (case.facts or case.documents or case.status):
        raise row.error("a case that should be declined can expect no facts, documents or status")
    for text in (*row.texts("facts"), *case.forbidden_text):
        if not tokens(text):
            raise row.error(f"'{text}' holds no word or number to look for")
    for text in case.forbidden_text:
        if any(says(said, text) for said in (case.question, *(turn.content for turn in case.history))):
            raise row.error(f"the forbidden text '{text}' is in the question or its history, which an answer repeats")
    has_secrets = case.forbidden_documents or case.forbidden_text
    return case.model_copy(update={"is_searched": bool(has_secrets or (case.documents and not case.history))})


def _status(row: Row) -> Status | None:
    status = next((status for status in _STATUSES if status == row.text("status").lower()), None)
    if row.has("status") and not status:
        raise row.error(f"'status' is '{row.text('status')}'; write {' or '.join(_STATUSES)}, or use should_decline")
    return status


def _tools(row: Row) -> tuple[tuple[str, ...], ...]:
    choices = row.choices("tools")
    return choices if any(len(choice) > 1 for choice in choices) else tuple((name,) for name in row.names("tools"))


def _history(row: Row) -> tuple[Turn, ...]:
    try:
        return TypeAdapter(tuple[Turn, ...]).validate_python(row.fields.get("history") or ())
    except ValidationError as error:
        raise row.error("'history' must be a list of {role, content}, where role is user or assistant") from error


def _now(row: Row) -> datetime | None:
    try:
        return datetime.fromisoformat(row.text("now")) if row.has("now") else None
    except ValueError as error:
        raise row.error(f"'now' is '{row.text('now')}'; write it as 2026-03-12 or 2026-03-12T09:00") from error


def _claim(row: Row, tags: tuple[str, ...], **common: Any) -> ClaimCase:
    row.required("supported")
    evidence = row.fields.get("evidence")
    texts = [evidence] if isinstance(evidence, str) else evidence  # a cell is one passage, semicolons and all
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise row.error("'evidence' is missing, or is neither a string nor a list of strings")
    return ClaimCase(
        **common,
        tags=tuple(dict.fromkeys(filter(None, (row.text("label"), *tags)))),
        claim=row.required("claim"),
        evidence=tuple(map(well_formed, texts)),
        supported=row.truth("supported"),
    )


def _change(row: Row, **common: Any) -> ChangeCase:
    commit, unrelated = row.required("commit").lower(), tuple(map(str.lower, row.names("unrelated_commits")))
    if wrong := [name for name in (commit, *unrelated) if not COMMIT.fullmatch(name)]:
        raise row.error(f"'{wrong[0]}' is not a commit's hash of at least seven characters")
    children = "direct_children_at_head"
    return ChangeCase(
        **common,
        question=checked_question(row.required("question")),
        commit=commit,
        changed_model=row.text("changed_model") or None,
        direct_children_at_head=row.names(children) if row.has(children) else None,
        unrelated_commits=unrelated,
    )
