"""A folder in BEIR's layout: a corpus, queries and judgements, and optionally MTRAG's labels of answerability."""

import re
from collections import defaultdict
from pathlib import Path

from citewell.app.row_files import numbered_lines, text_of_file
from citewell.core.answer import Turn
from citewell.core.errors import CitewellError
from citewell.evals.cases import QuestionCase, Suite
from citewell.evals.rows import Row, read_rows

_TURN_MARK = "<::>"  # in an id, between the conversation and the number of the turn


def read_beir(folder: Path) -> Suite:
    corpus = _one_of(folder, "corpus.jsonl.gz", "corpus.jsonl")
    queries = _one_of(folder, "queries.jsonl")
    grades = _grades(_one_of(folder, "qrels.tsv", "qrels/test.tsv"))
    cases: dict[str, QuestionCase] = {}
    for row in read_rows(queries):
        if (key := row.required("id")) in cases:
            raise row.error(f"the id '{key}' is given twice; make ids unique")
        cases[key] = _case(row, key, grades.get(key, {}))
    if not grades.keys() & cases.keys():
        raise CitewellError(f"No query in {queries} has a relevant document. Check that the judgements use its ids.")
    return Suite("beir", folder, list(cases.values()), corpus)


def _one_of(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise CitewellError(f"{folder} has no {' or '.join(names)}, so it is not a BEIR folder. Name a file of cases.")


def _grades(path: Path) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for position, (number, line) in enumerate(numbered_lines(text_of_file(path))):
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) == 3 and re.fullmatch(r"-?[0-9]{1,6}", cells[2]):
            if int(cells[2]) > 0:
                grades[cells[0]][cells[1]] = int(cells[2])
        elif position or len(cells) != 3:
            raise CitewellError(f"{path}, line {number}: give a query, a document and a whole number, parted by tabs.")
    return grades


def _case(row: Row, key: str, grades: dict[str, int]) -> QuestionCase:
    """Of a query that is partly answerable or underspecified, neither answering nor declining is plainly right."""
    label = row.text("answerability").lower()
    return QuestionCase(
        id=key,
        group=row.text("group") or key.partition(_TURN_MARK)[0],
        tags=tuple(filter(None, (label, row.text("domain"), *row.names("tags")))),
        question=row.required("text"),
        history=_history(row),
        should_decline=label == "unanswerable",
        grades=grades,
        is_asked=label in ("answerable", "unanswerable") if label else bool(grades),
        is_searched=bool(grades),
    )


def _history(row: Row) -> tuple[Turn, ...]:
    try:
        return tuple(
            Turn(role="user" if turn["speaker"] == "user" else "assistant", content=turn["text"])
            for turn in row.fields.get("history") or ()
        )
    except (TypeError, KeyError, ValueError) as error:
        raise row.error("'history' must be a list of {speaker, text}") from error
