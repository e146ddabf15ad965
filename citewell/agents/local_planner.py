"""Plans by rule."""

from citewell.agents.questions import split_question
from citewell.agents.roles import Brief, Gap, Plan
from citewell.agents.tool_use import steps_for, suited_tools
from citewell.core.models import Ledger
from citewell.core.names import identifiers
from citewell.core.words import content_words


class LocalPlanner:
    def __init__(self, hits: int = 0) -> None:
        self._hits = hits

    async def plan(self, brief: Brief, ledger: Ledger) -> Plan:
        parts = brief.parts or split_question(brief.question, brief.history)
        if not brief.gaps:
            searches = [(tool, part.text, part) for part in parts for tool in suited_tools(brief.tools, part.text)]
        else:
            # Every tool now, with the question itself for those not yet asked; the graph drops repeats.
            searches = [
                (tool, query, gap.part)
                for gap in brief.gaps
                for query in (gap.part.text, _next_query(brief, gap))
                for tool in brief.tools
            ]
        steps = (steps_for(tool, query, part.text, self._hits) for tool, query, part in searches)
        return Plan(parts, [step for some in steps for step in some])


def _next_query(brief: Brief, gap: Gap) -> str:
    """What the reviewer misses, with what the question may have meant by "it" or left unsaid."""
    if gap.part.leans_on_earlier:
        found = " ".join(finding.claim.text for finding in brief.findings if finding.part != gap.part)
        context = identifiers(found)[:3]
    else:
        earlier = [turn.content for turn in brief.history if turn.role == "user"]
        context = content_words(earlier[-1])[:8] if earlier else []
    return " ".join(dict.fromkeys([*gap.missing.split(), *context]))[:1000]
