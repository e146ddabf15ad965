"""Questions that a lineage tool answers outright, such as "what depends on orders?"."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.fit import Ask
from citewell.agents.inquiry_writer import point_draft, quoted
from citewell.agents.roles import Brief, Draft, Part
from citewell.agents.uses import uses_of
from citewell.core.report import Aspect
from citewell.core.sources import Step, ToolSpec

_NAME = r"(?:the )?(?:table |model |column |view )?`?([\w$-]+(?:\.[\w$-]+)*)`?(?: table| model| column| view)?"
_FORMS: tuple[tuple[Aspect, str], ...] = (
    (
        "impact",
        rf"(?:what|which|who)(?: \w+){{0,3}} (?:depends? on|downstream (?:of|from)|(?:affected|fed) by) {_NAME}",
    ),
    ("impact", rf"(?:what|which)(?: \w+){{0,3}} (?:does|do) {_NAME} (?:feed|affect|impact|touch)(?: into)?"),
    ("impact", rf"what(?: \w+){{1,3}} if (?:i|we) (?:drop(?:ped)?|changed?|removed?|renamed?|deleted?) {_NAME}"),
    ("impact", rf"what(?:'s| is) the impact of (?:dropping|changing|removing|renaming) {_NAME}"),
    ("inputs", rf"where (?:does|do) {_NAME} (?:come|(?:get|take|read) (?:its|their) (?:data|rows)) from"),
    ("inputs", rf"(?:what|which)(?: \w+){{0,3}} (?:feeds?(?: into)?|upstream (?:of|from)) {_NAME}"),
    ("inputs", rf"(?:what|which)(?: \w+){{0,2}} (?:is|are) {_NAME} (?:built|made|derived) from"),
    ("job", rf"(?:what|which) (?:job|pipeline|dag|task) (?:builds|writes|runs|loads|produces) {_NAME}"),
    ("owner", rf"who (?:owns|is the owner of) {_NAME}"),
)
_DIRECTIONS = {"impact": "downstream", "inputs": "upstream"}


def lists_lineage(tool: ToolSpec) -> bool:
    return list(tool.required) == ["table"] and "upstream" in tool.properties.get("direction", {}).get("enum", ())


def listing_steps(brief: Brief, parts: Sequence[Part]) -> Iterator[Step]:
    for part in parts:
        if asked := _asked(part):
            arguments = {"table": asked[0], "direction": _DIRECTIONS.get(asked[1], "upstream")}
            yield from (
                Step(t.source, t.name, arguments, asked[0], part.text) for t in filter(lists_lineage, brief.tools)
            )


def listing_drafts(brief: Brief, part: Part) -> Iterator[Draft]:
    """The tool's own sentence, with the programs that use the table, which lineage cannot see into."""
    if not (asked := _asked(part)):
        return
    name, aspect = asked
    direction = _DIRECTIONS.get(aspect, "upstream")
    calls = [call for call in brief.calls if call.step.arguments == {"table": name, "direction": direction}]
    points = [point for call in calls if call.report for point in call.report.points if point.aspect == aspect]
    yield from (point_draft(part, point, brief.evidence[point.evidence_id]) for point in points)
    if points and aspect == "impact":
        programs = [evidence for evidence in brief.evidence.values() if evidence.language not in ("sql", "yaml")]
        yield from (quoted(part, *span, "use") for span in uses_of(name, programs))


def _asked(part: Part) -> tuple[str, Aspect] | None:
    for aspect, form in _FORMS:
        if match := re.fullmatch(rf"\W*(?:and )?{form}(?: today)?\W*", part.text, re.IGNORECASE):
            return match[1], aspect
    ask = Ask(part.text)
    if name := ask.wants_inputs_of:
        return name, "inputs"
    return (name, "impact") if (name := ask.wants_uses_of) else None
