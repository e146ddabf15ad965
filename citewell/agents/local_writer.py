"""Writes a short answer from the best sentences, table rows and lines of code, word for word."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from citewell.agents.fit import Ask
from citewell.agents.roles import Brief, Draft, Part
from citewell.agents.statements import Statement, restate, statements
from citewell.core.answer import Citation
from citewell.core.document import OUTDATED
from citewell.core.evidence import Evidence
from citewell.core.models import Ledger, Reranker
from citewell.core.words import stems

_OTHER_PASSAGES = 6  # from searches made for other parts
_PASSAGES_READ = 6
_STATEMENTS_SCORED = 40
_MOST_CLAIMS = 3
_WORDS_A_PART = 100
_WORDS_A_CLAIM = 70
# In the reranker's log-odds.
_ANSWERS = 2.0
_BEHIND_THE_BEST = 2.0
_OUTDATED_PENALTY = 4.0

_POINTS_BACK = re.compile(
    r"(?:It|Its|They|Their|This|That|These|Those|He|She|His|Her|Such|However|But|So|Otherwise|Then|Instead|Both)\b"
    r"(?! (?:is|was) \w+ (?:to|that)\b)"
)


@dataclass(frozen=True)
class _Excerpt:
    evidence: Evidence
    start: int
    end: int
    score: float

    @property
    def text(self) -> str:
        return restate(self.evidence, self.start, self.end)


class LocalWriter:
    def __init__(self, reranker: Reranker) -> None:
        self._reranker = reranker

    async def write(self, brief: Brief, ledger: Ledger) -> Sequence[Draft]:
        return await asyncio.to_thread(self._write, brief)

    def _write(self, brief: Brief) -> list[Draft]:
        most = _MOST_CLAIMS if len(brief.parts) == 1 else _MOST_CLAIMS - 1
        return [
            Draft(part, e.text, (Citation(evidence_id=e.evidence.id, quote=e.evidence.text[e.start : e.end]),))
            for part in brief.parts_to_write
            for e in _best(self._excerpts(Ask.of(part.text), _passages_for(brief, part)), most)
        ]

    def _excerpts(self, ask: Ask, passages: Sequence[Evidence]) -> list[_Excerpt]:
        """What could be quoted in answer, best first."""
        passages = [passage for passage in passages if ask.is_about(passage)]
        weights = ask.weights(passages)
        relevance = self._reranker.relevance(ask.text, [f"{p.context}\n{p.text}" for p in passages])
        scored = {
            passage: score - _OUTDATED_PENALTY * (OUTDATED in passage.tags and not ask.wants_history)
            for passage, score in zip(passages, relevance, strict=True)
        }
        read = sorted(passages, key=lambda p: -scored[p] - ask.coverage(weights, f"{p.context} {p.text}") * 4)
        spans = {
            (passage, *_widened(statements(passage), position, ask)): None
            for passage in read[:_PASSAGES_READ]
            for position in range(len(statements(passage)))
        }
        texts = {span: text for span in spans if _says_something(span[0], text := restate(*span), ask)}
        order = {span: ask.coverage(weights, text) * 6 + scored[span[0]] for span, text in texts.items()}
        shortlist = sorted(texts, key=lambda span: -order[span])[:_STATEMENTS_SCORED]
        own = self._reranker.relevance(ask.text, [_in_context(span[0], texts[span]) for span in shortlist])
        excerpts = [
            _Excerpt(*span, ask.score(weights, span[0], texts[span], score, scored[span[0]]))
            for span, score in zip(shortlist, own, strict=True)
        ]
        return sorted(excerpts, key=lambda excerpt: -excerpt.score)


def _passages_for(brief: Brief, part: Part) -> list[Evidence]:
    own = dict.fromkeys(key for call in brief.calls if call.step.question == part.text for key in call.evidence_ids)
    asked = stems(part.text)
    others = [evidence for key, evidence in brief.evidence.items() if key not in own]
    others.sort(key=lambda evidence: -len(asked & stems(f"{evidence.context} {evidence.text}")))
    return [*(brief.evidence[key] for key in own), *others[:_OTHER_PASSAGES]]


def _in_context(evidence: Evidence, text: str) -> str:
    return text if evidence.context in text else f"{evidence.context}\n{text}"


def _says_something(evidence: Evidence, text: str, ask: Ask) -> bool:
    """Not a heading, a question, a lead-in to nothing, or an echo of what was asked."""
    news = stems(text) - stems(evidence.context) - stems(ask.text)
    is_label = len(text.split()) < 9 and not re.search(r"[.!:;=。\d]", text)
    return bool(news) and not is_label and not text.endswith(("?", ":")) and len(text) < 1500


def _widened(found: Sequence[Statement], position: int, ask: Ask) -> tuple[int, int]:
    """A statement's span, with the neighbours it needs in order to make sense."""
    first = last = position

    def fits(low: int, high: int, words: int = _WORDS_A_CLAIM) -> bool:
        return low >= 0 and high < len(found) and sum(len(s.text.split()) for s in found[low : high + 1]) <= words

    def same_block(a: int, b: int) -> bool:
        return found[a].block == found[b].block

    here = found[position]
    if here.kind == "row":
        return here.start, here.end
    if here.kind == "code":
        if fits(first - 1, last) and found[first - 1].kind != "code" and found[first - 1].text.endswith(":"):
            first -= 1
        return found[first].start, here.end
    while _POINTS_BACK.match(found[first].text) and fits(first - 1, last) and same_block(first - 1, first):
        first -= 1
    if here.text.endswith("?") and fits(first, last + 1):
        last += 1
    # One sentence rarely tells why or how; a stub of one tells nothing.
    while fits(first, last + 1) and same_block(last, last + 1):
        if not (ask.wants_explanation or fits(first, last, 7) or found[last + 1].text.endswith(":")):
            break
        last += 1
    if found[last].text.endswith(":") and fits(first, last + 1, _WORDS_A_PART):
        last += 1
        kind = found[last].kind
        while kind in ("item", "row") and fits(first, last + 1, _WORDS_A_PART) and found[last + 1].kind == kind:
            last += 1
    return found[first].start, found[last].end


def _best(excerpts: Sequence[_Excerpt], most: int) -> list[_Excerpt]:
    chosen: list[_Excerpt] = []
    said: set[str] = set()
    words = 0
    for excerpt in excerpts:
        if excerpt.score < max(_ANSWERS, excerpts[0].score - _BEHIND_THE_BEST) or len(chosen) == most:
            break
        text = excerpt.text
        overlaps = any(
            e.evidence == excerpt.evidence and e.start < excerpt.end and excerpt.start < e.end for e in chosen
        )
        is_replaced = OUTDATED in excerpt.evidence.tags and any(OUTDATED not in e.evidence.tags for e in chosen)
        if chosen and (overlaps or is_replaced or stems(text) <= said or words + len(text.split()) > _WORDS_A_PART):
            continue
        chosen.append(excerpt)
        said |= stems(text)
        words += len(text.split())
    # Excerpts of one passage read best in their own order.
    passages = [excerpt.evidence for excerpt in chosen]
    return sorted(chosen, key=lambda excerpt: (passages.index(excerpt.evidence), excerpt.start))
