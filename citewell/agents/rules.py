"""The checks that code makes on a claim before any model sees it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from citewell.agents.checking.reading import read
from citewell.agents.checking.said import Said
from citewell.agents.checking.verifier import by_rule
from citewell.agents.inert import inert
from citewell.agents.roles import Draft
from citewell.agents.statements import Statement, attributed, restate, statements, touched_by
from citewell.core.answer import Citation, RemovedClaim, Verdict
from citewell.core.evidence import Evidence
from citewell.core.words import words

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
    grounds: tuple[tuple[Said, ...], ...]  # what it may follow from: those statements, or else their paragraphs
    is_verbatim: bool
    spans: tuple[tuple[Evidence, int, int], ...]  # where the quotes stand


@dataclass(frozen=True)
class _Quote:
    passage: Evidence
    start: int
    end: int

    @property
    def statements(self) -> str:
        return restate(self.passage, self.start, self.end) or self.passage.text[self.start : self.end]

    def said(self, reach: str) -> list[Said]:
        """The quoted "statements", their "paragraph" or the whole "passage", but never a table's other rows."""
        touched, passage = self._touched, self.passage
        blocks = {statement.block for statement in touched}
        around = [statement for statement in statements(passage) if statement.block in blocks]
        title = [Said(f"{passage.context}:", "prose")] * bool(passage.context)
        if any(statement.kind == "row" for statement in touched):
            return [*title, *(Said(s.text, "row" if s.kind == "row" else "prose") for s in touched)]
        if reach == "passage" or not touched or passage.language == "diff":
            return [*title, *read(passage)]
        first, *_, last = (touched if reach == "statements" else around) * 2
        language = "code" if first.kind == "code" and passage.language != "sql" else passage.language
        return [
            *title,
            *read(passage.model_copy(update={"text": passage.text[first.start : last.end], "language": language})),
        ]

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
        exact = [span for span in spans if any(_repeats(draft.text, f(passage, *span)) for f in (restate, attributed))]
        is_verbatim |= bool(exact)
        start, end = (exact or spans)[0]
        quotes[Citation(evidence_id=passage.id, quote=passage.text[start:end])] = _Quote(passage, start, end)
    premise = " ".join(f"{quote.passage.context}: {quote.statements}" for quote in quotes.values())
    places = tuple((quote.passage, quote.start, quote.end) for quote in quotes.values())
    if is_verbatim:
        return Checked(draft, tuple(quotes), premise, (), is_verbatim, places)
    *grounds, whole = (
        tuple(dict.fromkeys(said for quote in quotes.values() for said in quote.said(reach)))
        for reach in ("statements", "paragraph", "passage")
    )
    if objection := by_rule(draft.text, whole, grounds[0]):
        return removed(objection.reason, objection.verdict)
    return Checked(draft, tuple(quotes), premise, tuple(dict.fromkeys(grounds)), is_verbatim, places)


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


def _repeats(claim: str, source: str) -> bool:
    """Squeezing also joins "2 50", and drops whatever stands as a link's target, so the words shown must agree too."""
    return _squeezed(claim) == _squeezed(source) and words(inert(claim)) == words(inert(source))


def _is_edge(text: str, offset: int) -> bool:
    return not re.fullmatch(r"[A-Za-z0-9_]{2}", text[max(0, offset - 1) : offset + 1])


def _folded(text: str) -> str:
    return "".join(text.translate(_SAME_AS).casefold().split())


def _squeezed(text: str) -> str:
    return _folded(_MARKS.sub("", text))
