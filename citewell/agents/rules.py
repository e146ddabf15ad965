"""The checks that code makes on a claim before any model sees it."""

import calendar
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from citewell.agents.roles import Draft
from citewell.agents.statements import Statement, attributed, restate, statements, touched_by
from citewell.core.answer import Citation, RemovedClaim, Verdict
from citewell.core.evidence import Evidence
from citewell.core.names import TICKET_KEY, contains_literal, identifiers
from citewell.core.words import stems

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?")
_NUMBER_WORDS = dict(enumerate("two three four five six seven eight nine ten eleven twelve".split(), 2))  # noqa: SIM905
_ISO_DATE = re.compile(r"\b\d{4}-(0[1-9]|1[0-2])-\d\d")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,}\b")
_ADDRESS = re.compile(r"\b(?:https?://|www\.)[^\s)>\]]*[\w/]")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|neither|nor)\b|n['’]t\b", re.IGNORECASE)
_OPPOSITES = (
    ("rose rise increased grew higher", "fell fall decreased dropped declined lower"),
    ("included", "excluded"),
    ("before", "after"),
    ("added", "removed"),
)
# A quote may differ from its passage in spacing, case, typography and Markdown's marks, and in nothing else.
_SAME_AS = str.maketrans("‘’“”–—", "''\"\"--", "`")
_MARKS = re.compile(r"\*\*|\[(?=[^\]]*\]\()|\]\([^)]*\)|(?<=\n)>")
_SHORTEST_QUOTE = 3


@dataclass(frozen=True)
class Checked:
    """A claim that passed the rules."""

    draft: Draft
    citations: tuple[Citation, ...]  # each quote now exactly as its passage has it
    premise: str  # the whole statements quoted, with their titles
    paragraphs: str  # the same with the sentences or lines around them
    is_verbatim: bool


@dataclass(frozen=True)
class _Quote:
    passage: Evidence
    start: int
    end: int

    @property
    def statements(self) -> str:
        return restate(self.passage, self.start, self.end) or self.passage.text[self.start : self.end]

    @property
    def paragraph(self) -> str:
        blocks = {statement.block for statement in self._touched}
        around = [statement for statement in statements(self.passage) if statement.block in blocks]
        return restate(self.passage, around[0].start, around[-1].end) if around else self.statements

    @property
    def scope(self) -> str:
        """Where a claim's details may come from. A table's other rows are about other things."""
        in_table = any(statement.kind == "row" for statement in self._touched)
        return f"{self.passage.context}\n{self.statements if in_table else self.passage.text}"

    @property
    def _touched(self) -> list[Statement]:
        return touched_by(self.passage, self.start, self.end)


def check(draft: Draft, evidence: Mapping[str, Evidence]) -> Checked | RemovedClaim:
    def removed(reason: str, verdict: Verdict = "unsupported") -> RemovedClaim:
        return RemovedClaim(text=draft.text, verdict=verdict, reason=reason)

    if not draft.citations:
        return removed("It cites nothing.")
    quotes: dict[Citation, _Quote] = {}
    is_verbatim = False
    for citation in draft.citations:
        if (passage := evidence.get(citation.evidence_id)) is None:
            return removed(f"It cites {citation.evidence_id}, which is not among the evidence.")
        if not (spans := find_quote(passage.text, citation.quote)):
            return removed(f"Its quote is not in {passage.title}.")
        said = _squeezed(draft.text)
        exact = [span for span in spans if any(_squeezed(f(passage, *span)) == said for f in (restate, attributed))]
        is_verbatim |= bool(exact)
        start, end = (exact or spans)[0]
        quotes[Citation(evidence_id=passage.id, quote=passage.text[start:end])] = _Quote(passage, start, end)
    if not is_verbatim:
        if absent := _absent_detail(draft.text, "\n".join(quote.scope for quote in quotes.values())):
            return removed(f"What it cites does not give {absent}.")
        if reversal := _reversal(draft.text, " ".join(quote.statements for quote in quotes.values())):
            return removed(reversal, "contradicted")
    premise = " ".join(f"{quote.passage.context}: {quote.statements}" for quote in quotes.values())
    paragraphs = " ".join(dict.fromkeys(f"{quote.passage.context}: {quote.paragraph}" for quote in quotes.values()))
    return Checked(draft, tuple(quotes), premise, paragraphs, is_verbatim)


def find_quote(text: str, quote: str) -> list[tuple[int, int]]:
    """Where a quote stands in a text. It may not start or end within a word or a number."""
    if len(wanted := _squeezed(quote)) < _SHORTEST_QUOTE:
        return []
    if quote in text:
        spans = [match.span() for match in re.finditer(re.escape(quote), text)]
    else:
        marks = {index for match in _MARKS.finditer(text) for index in range(*match.span())}
        kept = [(i, c) for i, character in enumerate(text) if i not in marks for c in _folded(character)]
        haystack = "".join(character for _, character in kept)
        # Models often close a quoted clause with a full stop of their own.
        found = re.finditer(re.escape(wanted if wanted in haystack else wanted.rstrip(".") or wanted), haystack)
        spans = [(kept[match.start()][0], kept[match.end() - 1][0] + 1) for match in found]
    return [(start, end) for start, end in spans if _is_edge(text, start) and _is_edge(text, end)]


def _is_edge(text: str, offset: int) -> bool:
    return not re.fullmatch(r"[A-Za-z0-9_]{2}", text[max(0, offset - 1) : offset + 1])


def _folded(text: str) -> str:
    return "".join(text.translate(_SAME_AS).casefold().split())


def _squeezed(text: str) -> str:
    return _folded(_MARKS.sub("", text))


def _absent_detail(claim: str, passages: str) -> str | None:
    """The first address, identifier, number or name in the claim that the passages lack."""
    for literal in (*_ADDRESS.findall(claim), *identifiers(claim)):
        if not contains_literal(passages, literal):
            return f"'{literal}'"
    if absent := sorted(_numbers(claim) - _numbers(passages)):
        return f"the number {absent[0]:f}"
    months = " ".join(calendar.month_name[int(month)] for month in _ISO_DATE.findall(passages))
    known = stems(f"{passages} {months}")
    return next((f"'{name}'" for name in _NAME.findall(claim) if not stems(name) <= known), None)


def _numbers(text: str) -> set[Decimal]:
    """As values, so that 1,200 is 1200. Months count as their numbers, so that dates compare."""
    text = TICKET_KEY.sub(" ", text)
    values = {Decimal(number.replace(",", "")) for number in _NUMBER.findall(text)}
    said = set(re.findall(r"[A-Za-z]+", text))
    values |= {Decimal(value) for value, word in _NUMBER_WORDS.items() if {word, word.title()} & said}
    return values | {Decimal(month) for month in range(1, 13) if calendar.month_name[month] in said - {"May"}}


def _reversal(claim: str, quoted: str) -> str | None:
    claimed, said = stems(claim), stems(quoted)
    for one, other in (map(stems, pair) for pair in _OPPOSITES):
        for mine, opposite in ((one, other), (other, one)):
            if claimed & mine and said & opposite and not said & mine and not claimed & opposite:
                return "It says the opposite of its quote."
    # Only for a near copy: a paraphrase may rightly turn "excluded" into "not counted".
    is_near_copy = len(claimed & said) >= 0.8 * len(claimed | said)
    if is_near_copy and bool(_NEGATION.search(claim)) != bool(_NEGATION.search(quoted)):
        return "It differs from its quote by a negation."
    return None
