"""The reviewer's last question: do these true claims answer what was asked?"""

from collections.abc import Sequence

from citewell.agents.fit import Ask, as_scored
from citewell.agents.roles import Brief, Part
from citewell.agents.rules import Checked
from citewell.core.models import Reranker

BESIDE_THE_POINT = "It is supported, but does not answer the question."
# In the reranker's log-odds. Below the local writer's bar, since a model may rightly answer in other words.
_ANSWERS = -2.0


def objections(brief: Brief, part: Part, claims: Sequence[Checked], reranker: Reranker) -> dict[Checked, str]:
    """A claim about a neighbour falls alone. The rest fall together or not at all: one may explain another."""
    ask = Ask(part.text)
    found: dict[Checked, str] = {}
    for claim in claims:
        if all(reasons := [ask.aim.missed_by(*span) for span in claim.spans]):
            found[claim] = f"{BESIDE_THE_POINT} {reasons[0]}"
    rest = [claim for claim in claims if claim not in found]
    if not rest or any(finding.part == part for finding in brief.findings):
        return found
    if all(reasons := [ask.aim.unmentioned(passage) for claim in rest for passage, *_ in claim.spans]):
        return found | dict.fromkeys(rest, f"{BESIDE_THE_POINT} {reasons[0]}")
    if ask.wants_uses_of or ask.wants_inputs_of or any(_fit(brief, ask, claim, reranker) >= _ANSWERS for claim in rest):
        return found
    return found | dict.fromkeys(rest, BESIDE_THE_POINT)


def _fit(brief: Brief, ask: Ask, claim: Checked, reranker: Reranker) -> float:
    passage, text = claim.spans[0][0], claim.draft.text
    own, whole = reranker.relevance(ask.text, [as_scored(passage, text), passage.in_context])
    score = ask.score(ask.weights(list(brief.evidence.values())), passage, text, own, whole)
    return score - min(0, ask.source_bias(passage, text))  # a writer prefers manuals to code, but code answers too
