"""What the final state says about an answer beyond its claims."""

from citewell.agents.inquiry_writer import role_at
from citewell.agents.roles import Part
from citewell.core.answer import Answer
from citewell.core.story import Measurement, Story
from citewell.graph.state import State


def story_of(state: State, answer: Answer) -> Story:
    roles, led = {}, set[Part]()
    for text in (claim.text for claim in answer.claims):
        own = [finding for finding in state["findings"] if finding.claim.text == text]
        is_first = not led.issuperset(finding.part for finding in own)
        roles[text] = role_at(own[0].place) or "lead" * is_first
        led.update(finding.part for finding in own)
    cited = {evidence.id for evidence in answer.evidence}
    measurements = (
        Measurement(
            name=call.step.arguments.get("name", ""),
            day=call.step.arguments.get("date", ""),
            days=call.series.days,
            sql=call.series.sql,
            evidence_id=call.evidence_ids[0],
        )
        for call in state["calls"]
        if call.series and cited.intersection(call.evidence_ids[:1])
    )
    return Story(
        parts=tuple(part.text for part in state["parts"]),
        roles=tuple(roles.values()),
        investigated=next((call.step.question for call in state["calls"] if call.report and call.report.changes), ""),
        measurement=next(measurements, None),
    )
