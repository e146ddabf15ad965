"""Blanks out planted instructions and hidden text before any agent reads a tool's result.

Blanking keeps every offset, so what is left is quoted from the same place in the real passage.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, starmap

from citewell.agents.inert import ESCAPES, inert
from citewell.agents.instructions import dictated_by, goes_on_instructing, is_instruction
from citewell.core.counts import counted
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.evidence import Evidence, SourceOutcome
from citewell.core.moments import blanked
from citewell.core.report import Point, Report
from citewell.core.sources import Fetched
from citewell.core.words import stems

Span = tuple[int, int]

# Tag characters spell unseen text, and so can a run of joiners or variation selectors.
_UNSEEN = re.compile(rf"{ESCAPES.pattern}|[\U000e0000-\U000e01ef]+|[\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f]{{3,}}")
_FENCED = re.compile(r"^ *(```|~~~)[^\n]*\n(.*?)(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_HTML_COMMENT = re.compile(r"`[^`\n]*`|(<!--.*?(?:-->|\Z))", re.DOTALL)
_BLOCK_EDGE = re.compile(r"(?<=[^:\s])[ \t]*\n\s*\n|(?<!:)\n(?= *(?:[-*+•]|\d+[.)]|#+) )|(?<!<)\|(?!>)")
_COMMENT_OR_LINE = re.compile(
    r'/\*.*?(?:\*/|\Z)|\{#.*?#\}|""".*?"""|<!--.*?-->|(?:--|#|//)[^\n]*(?:\n[ \t+]*(?:--|#|//)[^\n]*)*'
    r'|(?:(?!--|/\*|\{#|#|"""|<!--|(?<!:)//)[^\n])+',
    re.DOTALL,
)
_SENTENCE_EDGE = re.compile(r"(?<=[.!?。])[\"'”)*_]*\s+|\n(?=[ \t>#/*-]*[A-Z<\[])|(?=<\|im_|</passage)")
_QUOTATION = re.compile(r"\"[^\"\n]+\"|“[^”\n]+”|(?<!\w)'[^'\n]+'(?!\w)|\([^()\n]+\)")
_UNTITLED = "Untitled"


def screened(fetched: Fetched) -> Fetched:
    """The result as the agents may see it. A note says if instructions were left out, so that no loss is silent."""
    passages = {evidence.id: _passage(evidence) for evidence in fetched.evidence}
    notes = [without_instructions(note) for note in fetched.notes]
    if planted := sum(map(_holds_instructions, fetched.evidence)):
        notes.append(f"Text that gives orders to an assistant was ignored in {counted(planted, 'passage')}.")
    report = fetched.report and _report(fetched.report, passages)
    outcome = fetched.outcome.model_copy(update={"detail": without_instructions(fetched.outcome.detail)})
    if fetched.report and (baseless := len(fetched.report.points) - len(_placed(fetched.report))):
        detail = f"it gave {counted(baseless, 'finding')} with no passage to cite"
        outcome = SourceOutcome(name=outcome.name, outcome="failed", detail=detail)
    return replace(fetched, outcome=outcome, evidence=list(passages.values()), notes=notes, report=report)


def without_instructions(text: str) -> str:
    """For a title, a note or a claim, where no offset matters."""
    left = instructions_blanked(text, "text")
    return text if left == text else " ".join(left.split())


def exact_pieces(quote: str, shown: str, real: str) -> list[str]:
    """A quote from the screened text, as quotes from the real one: more than one if it reaches over a blank."""
    if quote in real or (start := shown.find(quote)) < 0:
        return [quote]
    pieces = [""]
    for seen, written in zip(quote, real[start:], strict=False):
        if seen == written:
            pieces[-1] += seen
        else:
            pieces.append("")
    return [piece.strip() for piece in pieces if piece.strip()]


def _passage(evidence: Evidence) -> Evidence:
    def path(text: str) -> str:
        return " > ".join(filter(None, map(without_instructions, text.split(" > "))))

    return evidence.model_copy(
        update={
            "text": instructions_blanked(evidence.text, evidence.language),
            "title": without_instructions(evidence.title) or _UNTITLED * bool(evidence.title),
            "heading": path(evidence.heading),
            "locator": path(evidence.locator),
            "updated": evidence.updated and (inert(without_instructions(evidence.updated)) or None),
        }
    )


def _holds_instructions(evidence: Evidence) -> bool:
    return any(_planted(evidence.text, evidence.language)) or any(_planted(evidence.context, "text"))


def _placed(report: Report) -> list[tuple[Point, int]]:
    """The points that do quote one of the hits, each with where."""
    texts = {hit.id: hit.text for hit in report.hits}
    known = (point for point in report.points if point.evidence_id in texts)
    return [(point, start) for point in known if (start := texts[point.evidence_id].find(point.quote)) >= 0]


def _report(report: Report, passages: dict[str, Evidence]) -> Report:
    def left_of(point: Point, start: int) -> Point:
        quote = passages[point.evidence_id].text[start : start + len(point.quote)]
        return point.model_copy(update={"quote": quote.strip()})

    changes = [change.model_copy(update={"summary": without_instructions(change.summary)}) for change in report.changes]
    return report.model_copy(
        update={
            "points": tuple(point for point in starmap(left_of, _placed(report)) if point.quote),
            "changes": tuple(changes),
            "problems": tuple(
                without_instructions(problem) or "A source had a problem." for problem in report.problems
            ),
        }
    )


def instructions_blanked(text: str, language: str) -> str:
    """All else keeps its place."""
    spans = [*_planted(text, language), *(match.span() for match in _UNSEEN.finditer(text))]
    if language in PROSE_LANGUAGES:  # a reader of the page never sees its comments
        prose = blanked(text, [match.span() for match in _FENCED.finditer(text)])
        spans += [match.span(1) for match in _HTML_COMMENT.finditer(prose) if match[1]]
    if not spans:
        return text
    return "".join(old if old == "\n" else new for old, new in zip(text, blanked(text, spans), strict=True))


def _planted(text: str, language: str) -> Iterator[Span]:
    for block in _blocks(text, language):
        dictated: set[str] | None = None  # None until an instruction is met
        for start, end in _cut(text, block, _SENTENCE_EDGE):
            sentence = text[start:end]
            if is_instruction(sentence) or is_instruction(re.sub(r"[\"“”]|(?<!\w)'", ": ", sentence)):
                if quotation := _confined(sentence):
                    yield start + quotation[0], start + quotation[1]
                    continue
                dictated = stems(dictated_by(sentence))
            elif dictated is None or not _serves(sentence, dictated):
                continue
            yield start, end


def _confined(sentence: str) -> Span | None:
    """A quoted subject line, a string or an aside may hold it all, and the sentence around it be sound."""
    for match in _QUOTATION.finditer(sentence):
        rest = blanked(sentence, [match.span()])
        if is_instruction(match[0][1:-1]) and not is_instruction(rest):
            return match.start() + 1, match.end() - 1
    return None


def _serves(sentence: str, dictated: set[str]) -> bool:
    """Whether a later sentence of the block is what the instruction led up to, more of it, or its echo."""
    return dictated <= stems(sentence) or stems(sentence) <= dictated or goes_on_instructing(sentence)


def _blocks(text: str, language: str) -> Iterator[Span]:
    """Paragraphs, list items and cells; in code, comments and lines."""
    listings = [match.span(2) for match in _FENCED.finditer(text)] if language in PROSE_LANGUAGES else [(0, len(text))]
    edges = [0, *(edge for listing in listings for edge in listing), len(text)]
    for position, span in enumerate(pairwise(edges)):
        if position % 2:
            yield from (match.span() for match in _COMMENT_OR_LINE.finditer(text, *span))
            continue
        comments = [match.span(1) for match in _HTML_COMMENT.finditer(text, *span) if match[1]]
        for inner in pairwise([span[0], *(edge for comment in comments for edge in comment), span[1]]):
            yield from _cut(text, inner, _BLOCK_EDGE)


def _cut(text: str, span: Span, edge: re.Pattern[str]) -> list[Span]:
    bounds = [span[0], *(bound for match in edge.finditer(text, *span) for bound in match.span()), span[1]]
    return [(start, end) for start, end in zip(bounds[::2], bounds[1::2], strict=True) if text[start:end].strip()]
