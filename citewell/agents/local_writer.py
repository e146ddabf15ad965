"""Writes a short answer from the best sentences, table rows and lines of code, word for word."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from citewell.agents.bookkeeping import is_unasked_field
from citewell.agents.excerpts import excerpt_spans
from citewell.agents.fit import Ask, as_scored
from citewell.agents.roles import Brief, Draft, Part
from citewell.agents.statements import restate
from citewell.agents.uses import inputs_of, uses_of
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
# In the reranker's log-odds.
_ANSWERS = 4.0
_ANSWERS_BY_NAME = 2.5  # if the question names something exactly, which the passage then has
_BEHIND_THE_BEST = 1.5
# Questions, captions, and lead-ins whose list is out of reach.
_POINTS_ELSEWHERE = re.compile(r"[?:]$|^(?:Table|Figure) \d+[.:][^.]*$|\b(?:the following|as follows)\b[^.:\n]*\.$")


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
        drafts = []
        for part in brief.parts_to_write:
            ask, passages = Ask(part.text), _passages_for(brief, part)
            chosen = [_Excerpt(*span, _ANSWERS) for span in _dependencies(ask, passages)]
            most = _MOST_CLAIMS if len(brief.parts) == 1 else _MOST_CLAIMS - 1
            for excerpt in chosen or _best(self._excerpts(ask, passages), ask, most):
                quote = excerpt.evidence.text[excerpt.start : excerpt.end]
                drafts.append(Draft(part, excerpt.text, (Citation(evidence_id=excerpt.evidence.id, quote=quote),)))
        return drafts

    def _excerpts(self, ask: Ask, passages: Sequence[Evidence]) -> list[_Excerpt]:
        """What could be quoted in answer, best first."""
        passages = [passage for passage in passages if ask.is_about(passage)]
        weights = ask.weights(passages)
        relevance = self._reranker.relevance(ask.text, [p.in_context for p in passages])
        scored = dict(zip(passages, relevance, strict=True))
        read = sorted(passages, key=lambda p: ask.staleness(p) - scored[p] - 6 * ask.coverage(weights, p.in_context))
        spans = {
            (passage, *span): None
            for passage in read[:_PASSAGES_READ]
            for span in excerpt_spans(passage, ask.wants_explanation)
            if not ask.aim.missed_by(passage, *span)
        }
        texts = {span: text for span in spans if _says_something(span[0], text := restate(*span), ask)}
        order = {span: ask.coverage(weights, text) * 6 - read.index(span[0]) / 2 for span, text in texts.items()}
        shortlist = sorted(texts, key=lambda span: -order[span])[:_STATEMENTS_SCORED]
        own = self._reranker.relevance(ask.text, [as_scored(span[0], texts[span]) for span in shortlist])
        excerpts = [
            _Excerpt(*span, ask.score(weights, span[0], texts[span], score, scored[span[0]]))
            for span, score in zip(shortlist, own, strict=True)
        ]
        # Under "Vacation and sick leave", the heading makes the sick days look like vacation days too.
        counting = {e.evidence for e in excerpts if ask.gives_the_count(e.text)}
        excerpts = [e for e in excerpts if e.evidence not in counting or ask.gives_the_count(e.text)]
        excerpts.sort(key=lambda excerpt: -excerpt.score)
        # What matches "why did it drop?" is the report of the drop; its cause is told in other words, nearby.
        if excerpts and not ask.gives_cause((best := excerpts[0]).text):
            causes = [span for span, text in texts.items() if span[0] == best.evidence and ask.gives_cause(text)]
            if causes:
                excerpts.insert(1, _Excerpt(*max(causes, key=lambda span: span[2] - span[1]), best.score))
        return excerpts


def _dependencies(ask: Ask, passages: Sequence[Evidence]) -> Iterable[tuple[Evidence, int, int]]:
    if name := ask.wants_inputs_of:
        return inputs_of(name, passages)
    return uses_of(name, passages) if (name := ask.wants_uses_of) else ()


def _passages_for(brief: Brief, part: Part) -> list[Evidence]:
    own = dict.fromkeys(key for call in brief.calls if call.step.question == part.text for key in call.evidence_ids)
    asked = stems(part.text)
    others = [evidence for key, evidence in brief.evidence.items() if key not in own]
    others.sort(key=lambda evidence: -len(asked & stems(evidence.in_context)))
    return [*(brief.evidence[key] for key in own), *others[:_OTHER_PASSAGES]]


def _says_something(evidence: Evidence, text: str, ask: Ask) -> bool:
    """Not a heading, a question, a lead-in to nothing, or an echo of what was asked."""
    # The answer may be a word of the title, so a sentence that joins the title to the question is no echo of either.
    news = stems(text) - stems(evidence.context) and stems(text) - stems(ask.text)
    is_label = len(text.split()) < 9 and not re.search(r"[.!:;=。\d]", text)
    if is_unasked_field(evidence, text, ask.text):
        return False
    if re.match(r"In [^\n]*:\n\s*(?:from \S+ import|import) ", text):
        return "import" in stems(ask.text)
    return bool(news) and not is_label and not _POINTS_ELSEWHERE.search(text) and len(text) < 1500


def _best(excerpts: Sequence[_Excerpt], ask: Ask, most: int) -> list[_Excerpt]:
    chosen: list[_Excerpt] = []
    said: set[str] = set()
    words, bar = 0, _ANSWERS_BY_NAME if ask.literals else _ANSWERS
    for excerpt in excerpts:
        if excerpt.score < max(bar, excerpts[0].score - _BEHIND_THE_BEST) or len(chosen) == most:
            break
        text = excerpt.text
        overlaps = any(
            e.evidence == excerpt.evidence and e.start < excerpt.end and excerpt.start < e.end for e in chosen
        )
        is_replaced = OUTDATED in excerpt.evidence.tags and any(OUTDATED not in e.evidence.tags for e in chosen)
        # Further code is noise, unless the question names something in it.
        is_aside = bool(chosen) and not ask.literals and text.startswith(f"In {excerpt.evidence.context}:")
        if chosen and (
            overlaps
            or is_replaced
            or is_aside
            or stems(text.rpartition(":\n")[2]) <= said
            or words + len(text.split()) > _WORDS_A_PART
        ):
            continue
        chosen.append(excerpt)
        said |= stems(text)
        words += len(text.split())
    # Excerpts of one passage read best in their own order.
    passages = [excerpt.evidence for excerpt in chosen]
    return sorted(chosen, key=lambda excerpt: (passages.index(excerpt.evidence), excerpt.start))
