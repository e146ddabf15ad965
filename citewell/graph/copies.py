"""A document that was both indexed and fetched live is read, and so cited, once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from citewell.agents.roles import Call
from citewell.core.evidence import Evidence
from citewell.graph.state import State


def without_copies(state: State) -> tuple[Mapping[str, Evidence], Sequence[Call]]:
    """Copies of one version have the same ids already. Of two versions the live one counts, as it is today's."""
    evidence, calls = state["evidence"], state["calls"]
    versions: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in evidence.values():
        if each.live:
            versions[each.source, each.document_id].add(each.version)
    if not versions:
        return evidence, calls
    cited = {citation.evidence_id for finding in state["findings"] for citation in finding.claim.citations}
    copies = [each for each in evidence.values() if (each.source, each.document_id) in versions]
    standing: dict[tuple[str, str, str], str] = {}
    replaced: dict[str, str | None] = {}
    for each in sorted(copies, key=lambda each: (each.id not in cited, not each.live)):
        place = (each.source, each.document_id, each.text)
        if each.id in cited or (place not in standing and each.version in versions[each.source, each.document_id]):
            standing.setdefault(place, each.id)
        else:
            replaced[each.id] = standing.get(place)

    def renamed(call: Call) -> Call:
        ids = dict.fromkeys(replaced.get(key, key) for key in call.evidence_ids)
        return replace(call, evidence_ids=tuple(key for key in ids if key))

    return {key: each for key, each in evidence.items() if key not in replaced}, list(map(renamed, calls))
