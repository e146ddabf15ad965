"""An answer as Markdown, JSON and CSV."""

import csv
import io
import re
from collections.abc import Iterator
from urllib.parse import quote

from citewell.agents.inert import CODE_SPAN
from citewell.core.answer import Answer
from citewell.core.names import is_web_address
from citewell.core.words import printable
from citewell.ui.passages import place_of
from citewell.ui.telling import status_of

_MARKUP = re.compile(r"[\\`*\[\]<>$~|&#!]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)([-+=.)])")
# In many countries a spreadsheet splits at semicolons, and then also at the line breaks within a cell. A line of a list
# or a diff is left alone unless it could call something.
_FORMULA_START = re.compile(r"(?:^|;)(?=[\s\"]*[=+\-@＝＋－＠])|[\r\n](?=[\s\"]*(?:[=@＝＠]|[+\-＋－][^\r\n]*[(|]))")
_COLUMNS = ("question", "status", "claim", "citation", "quote", "title", "locator", "updated", "uri")


def as_json(answer: Answer) -> bytes:
    return answer.model_dump_json(indent=2).encode()


def as_csv(answer: Answer) -> bytes:
    """A row for each citation, then one for each gap. The byte order mark tells Excel that it is UTF-8."""
    cited = {evidence.id: (number, evidence) for number, evidence in enumerate(answer.evidence, 1)}
    rows: list[tuple[str, ...]] = [
        (claim.text, str(number), citation.quote, source.title, source.locator, source.updated or "", source.uri, "")
        for claim in answer.claims
        for citation in claim.citations
        for number, source in [cited[citation.evidence_id]]
    ]
    rows += [(*[""] * 7, gap) for gap in answer.gaps or [""] * (not rows)]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow((*_COLUMNS, "gap"))
    writer.writerows(
        [_FORMULA_START.sub(r"\g<0>'", cell) for cell in (answer.question, answer.status, *row)] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def as_markdown(answer: Answer) -> str:
    return printable("\n".join(_lines(answer)).replace("\r", "")) + "\n"


def _lines(answer: Answer) -> Iterator[str]:
    numbers = {evidence.id: number for number, evidence in enumerate(answer.evidence, 1)}
    yield f"### {_escaped(answer.question)}\n\n**{status_of(answer)[0]}**\n"
    for claim in answer.claims:
        prose, _, code = claim.text.partition("\n")
        cited = sorted({numbers[citation.evidence_id] for citation in claim.citations})
        yield f"- {_escaped(prose)} " + "".join(f"\\[{number}\\]" for number in cited)
        if code:
            fence = _fence(code, 3)
            yield from (f"  {line}" for line in (fence, *code.split("\n"), fence))
    for conflict in answer.conflicts:
        sides = (
            f"{_escaped(s.value)} ({_escaped(s.updated or 'undated')}) \\[{numbers[s.evidence_id]}\\]"
            for s in conflict.sides
        )
        yield f"\n**Sources differ** on {_escaped(conflict.question)} {'; '.join(sides)}"
    if answer.gaps:
        yield "\n**Gaps**\n"
        yield from (f"- {_escaped(gap)}" for gap in answer.gaps)
    if answer.evidence:
        yield "\n**Sources**\n"
    for number, evidence in enumerate(answer.evidence, 1):
        about = _escaped(", ".join(filter(None, (evidence.title, evidence.locator, evidence.updated))))
        place = " ".join(place_of(evidence).split())
        address = quote(evidence.uri, safe="%/:?#@!$&'()*+,;=")
        yield f"{number}. {about}: " + (
            f"<{address}>" if is_web_address(place) else f"{_fence(place, 1)} {place} {_fence(place, 1)}"
        )


def _escaped(text: str) -> str:
    """On one line. A code span stays one, as an answer sets addresses as code so that they do not become links."""
    pieces = CODE_SPAN.split(" ".join(text.split()))
    pieces[::2] = (_MARKUP.sub(r"\\\g<0>", piece) for piece in pieces[::2])
    return _LIST_MARK.sub(r"\1\\\2", "".join(pieces))


def _fence(code: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])
