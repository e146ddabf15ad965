"""The evidence as a chat model sees it: the best passages whole, and of the others the part that matches."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from citewell.agents.excerpts import excerpt_spans
from citewell.agents.fit import Ask
from citewell.agents.roles import Brief, best_first
from citewell.agents.statements import statements
from citewell.core.document import OUTDATED
from citewell.core.evidence import Evidence
from citewell.core.models import Reranker
from citewell.core.words import estimate_tokens

_WHOLE = 4  # passages, for each part of the question
_HOPELESSLY_BEHIND = 8.0  # in the reranker's log-odds
_SMALLEST_CUT = 150
_DELIMITER = re.compile(r"<(?=/?passage|\|)", re.IGNORECASE)  # ours, and the tokens that open a chat role


def passages_within(budget: int, brief: Brief, reranker: Reranker) -> dict[Evidence, str]:
    """Those that fit, as blocks labelled P1, P2 and so on. The latest round's go first, and outdated ones last."""
    ranked = [brief.evidence[key] for key in best_first(sorted(brief.calls, key=lambda call: -call.round))]
    ranked.sort(key=lambda evidence: Ask(brief.question).staleness(evidence) > 0)
    # After a draft that left gaps, the answer may lie in what was cut.
    whole = len(ranked) if brief.gaps else _WHOLE * len(brief.parts)
    texts = {evidence: evidence.text for evidence in ranked[:whole]} | dict(_shortened(ranked, whole, brief, reranker))
    blocks: dict[Evidence, str] = {}
    share = max(budget // 3, _SMALLEST_CUT)
    for evidence, text in texts.items():
        fitted = text.encode()[: 3 * max(share, min(budget - 100, 450))].decode(errors="ignore")
        block = _block(f"P{len(blocks) + 1}", evidence, fitted)
        if (cost := estimate_tokens(block)) <= budget:
            budget -= cost
            blocks[evidence] = block
    return blocks


def _shortened(ranked: list[Evidence], whole: int, brief: Brief, reranker: Reranker) -> Iterator[tuple[Evidence, str]]:
    """Those after the first. Code and tables stay whole: they mean little in part, and the reranker misjudges them."""
    if len(ranked) <= whole:
        return
    wanted_by: dict[Evidence, list[str]] = {evidence: [] for evidence in ranked}
    for part in brief.parts:
        scores = reranker.relevance(part.text, [evidence.in_context for evidence in ranked])
        for evidence, score in zip(ranked, scores, strict=True):
            wanted_by[evidence] += [part.text] * (score > max(scores) - _HOPELESSLY_BEHIND)
    weights = cache(lambda ask: ask.weights(ranked))
    for evidence in ranked[whole:]:
        if any(statement.kind in ("code", "row") for statement in statements(evidence)):
            yield evidence, evidence.text
        elif wanted_by[evidence]:
            ask = Ask(" ".join(wanted_by[evidence]))
            yield evidence, _window(evidence, ask, weights(ask))


def _window(evidence: Evidence, ask: Ask, weights: Mapping[str, float]) -> str:
    text = evidence.text
    coverage = {span: ask.coverage(weights, text[slice(*span)]) for span in excerpt_spans(evidence, True)}
    if not any(coverage.values()):  # it was found by its meaning, which may lie anywhere in it
        return text
    start, end = max(coverage, key=coverage.__getitem__)
    return "\n".join(["…"] * bool(text[:start].strip()) + [text[start:end]] + ["…"] * bool(text[end:].strip()))


def _block(label: str, evidence: Evidence, text: str) -> str:
    about = ", ".join(filter(None, (evidence.context[:200], evidence.updated, OUTDATED * (OUTDATED in evidence.tags))))
    about = re.sub(r'["<>\s]', " ", about)
    return f'<passage id="{label}" from="{about}">\n{_DELIMITER.sub("< ", text)}\n</passage>'
