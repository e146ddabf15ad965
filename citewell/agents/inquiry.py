"""Questions about a change, the tools that can answer them, and the leads that their reports open."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from citewell.agents.questions import last_topic, pieces_of
from citewell.agents.referents import is_bare
from citewell.agents.roles import Brief, Call, Part, Plan
from citewell.agents.tool_use import step_with, takes_words
from citewell.core.document import OUTDATED
from citewell.core.evidence import Evidence
from citewell.core.movement import MOVED
from citewell.core.names import THREAD_KEY, TICKET_KEY, contains_literal, last_part
from citewell.core.periods import period_phrase
from citewell.core.report import Measure, Report
from citewell.core.sources import Step, ToolSpec

_SEEKS_CAUSE = re.compile(
    r"\b(?:why|how come|explain|investigate|caus(?:e|ed|ing)|behind|reason|dr[io]ve|driving|led to|what made|any idea"
    r"|what happened|going on|wrong with|looks?|seems?)\b",
    re.IGNORECASE,
)
_ASKS_WHAT_CHANGED = re.compile(
    r"\b(?:what|who|which(?: \w+)?|anything|anyone|something)(?: has| have| last)? "
    r"(?:changed?|broke|modified|edited|touched|happened (?:to|with|in))\b"
    r"|\b(?:did|has|have|was) .{1,80}\b(?:changed?|modified)\b|\bchanges? (?:to|in|upstream|were|landed)\b"
    r"|\bmade th(?:at|is|e) change\b|^\W*when (?:was|did)\b.{1,120}\b(?:add|added|introduced?)\b",
    re.IGNORECASE,
)
_LISTS_CHANGES = re.compile(r"\W*(?:what|which|who|has|have|did|list|show)\b(?! happened| caused)", re.IGNORECASE)
_ASKS_JOB = re.compile(r"\b(?:which|what) (?:job|model|script|pipeline|task|dag|run)\b", re.IGNORECASE)
_ASKS_IMPACT = re.compile(
    r"\bwhat else\b|\bdownstream\b|\b(?:what|which|who)\b.*\b(?:affect|impact|touch|depend)", re.IGNORECASE
)
_ASKS_CAUSE = re.compile(
    r"\W*(?:why|what happened|(?:which|what) (?:commit|change|pr|pull)|who (?:changed|made|did|wrote)|.*\bthe diff)\b",
    re.IGNORECASE,
)
_ASKS_TICKET = re.compile(
    r"\b(?:which|what)\b.{0,12}\b(?:ticket|issue|rule|policy)\b|\bwhy (?:was|did) .*\b(?:made|make|done)\b",
    re.IGNORECASE,
)
_LIKEWISE = re.compile(r"^\W*(?:and )?(?:did|has|have) .*\b(?:too|as well)\W*$", re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_FORMER_KEYS = re.compile(r"\(formerly [^()]+\)$")
_OPENING = "Description"
_MOST_TICKETS = 2

Wants = Literal["cause", "job", "impact", "ticket"]


def finds_changes(tool: ToolSpec) -> bool:
    return set(tool.required) <= {"metric", "date"} <= set(tool.properties)


def measures(tool: ToolSpec) -> bool:
    return set(tool.required) <= set(Measure.model_fields) <= set(tool.properties)


def opening_steps(brief: Brief, parts: Sequence[Part]) -> Iterator[Step]:
    for part in parts:
        if not _is_about_a_change(part.text) or (part.leans_on_earlier and wants(part)):
            continue
        yield from _finding_changes(brief, part.text, part)


def follow_up_plan(brief: Brief) -> Plan | None:
    """For a question that only asks more of the conversation's last investigation, which is then run again."""
    parts = [Part(piece, leans_on_earlier=bool(n)) for n, piece in enumerate(pieces_of(brief.question))]
    topic = last_topic(brief.history)
    if not (all(is_bare(part.text) and wants(part) for part in parts) and _is_about_a_change(topic)):
        return None
    return Plan(parts, steps) if (steps := list(_finding_changes(brief, topic, parts[0]))) else None


def _finding_changes(brief: Brief, text: str, part: Part) -> Iterator[Step]:
    earlier = [turn.content for turn in reversed(brief.history) if turn.role == "user" and not is_bare(turn.content)]
    date = next(filter(None, map(period_phrase, (text, brief.question, *earlier[:2]))), "")
    # "What changed since Monday?" asks for all of it; "why is it low since Monday?" for what began it.
    if _LISTS_CHANGES.match(text) and (since := re.fullmatch(r"(?:since|after) (.+)", date, re.IGNORECASE)):
        date = span if period_phrase(span := f"from {since[1]} to now") == span else date
    for tool in filter(finds_changes, brief.tools):
        yield Step(tool.source, tool.name, {"metric": text, "date": date}, text, part.text)


def _is_about_a_change(text: str) -> bool:
    """Loosely: a question that then names no table or metric goes the ordinary way."""
    has_moved = MOVED.search(text) and (_SEEKS_CAUSE.search(text) or period_phrase(text) or _LIKEWISE.search(text))
    return bool(has_moved or _ASKS_WHAT_CHANGED.search(text))


def wants(part: Part) -> Wants | None:
    """What a further part, such as "which job changed it?", asks of the same investigation."""
    kinds: tuple[tuple[Wants, re.Pattern[str]], ...] = (
        ("impact", _ASKS_IMPACT),
        ("job", _ASKS_JOB),
        ("ticket", _ASKS_TICKET),
    )
    found = next((kind for kind, pattern in kinds if pattern.search(part.text)), None)
    return found or ("cause" if _ASKS_CAUSE.match(part.text) else None)


@dataclass(frozen=True)
class Inquiry:
    """One investigation, as far as it has come."""

    brief: Brief
    part: Part
    report: Report
    is_follow_up: bool  # the story has been told, so only what is asked of it is told again

    @property
    def tickets(self) -> Sequence[str]:
        """Where the cause has none, its pull request stands in."""
        if not self._seeks_records:
            return ()
        return self.report.changes[0].tickets[:_MOST_TICKETS] or self.pull_requests

    @property
    def pull_requests(self) -> Sequence[str]:
        """The one that brought the cause, if its repository is known: a bare `#88` may be any repository's."""
        named = self.report.changes[0].pull_requests if self._seeks_records else ()
        return list(filter(THREAD_KEY.fullmatch, named))[:1]

    @property
    def _seeks_records(self) -> bool:
        return bool(self.report.changes) and (not self.is_follow_up or "ticket" in map(wants, self.brief.parts))

    def record_of(self, key: str) -> list[Evidence]:
        """The passages of the ticket or page that goes by this key."""
        own = [e for e in self.brief.evidence.values() if _is_named(e, key) and e not in self._own_hits]
        return sorted(own, key=lambda evidence: (OUTDATED in evidence.tags, _first_line(evidence)))

    @property
    def rules(self) -> list[str]:
        """The keys of other series that the tickets cite, as an engineering ticket cites a finance rule."""
        found = [
            cited
            for key in self.tickets
            for passage in self.record_of(key)
            for cited in TICKET_KEY.findall(passage.in_context)
            if cited.isupper() and cited.partition("-")[0] != key.partition("-")[0] and not _is_named(passage, cited)
        ]
        return list(dict.fromkeys([*found, *self.tickets[1:]]))[:_MOST_TICKETS]

    def measurements(self) -> list[Call]:
        tools = {(tool.source, tool.name) for tool in self.brief.tools if measures(tool)}
        return [
            c for c in self.brief.calls if (c.step.source, c.step.tool) in tools and c.step.question == self.part.text
        ]

    def leads(self) -> list[Step]:
        """The calls still to make: the metric's values, the cause's tickets, and what the tickets cite."""
        steps = []
        if (measure := self.report.measure) and not self.is_follow_up:
            subject = f"{measure.name} around {measure.date}"
            tools = filter(measures, self.brief.tools)
            steps += [Step(t.source, t.name, measure.model_dump(), subject, self.part.text) for t in tools]
        searches = [tool for tool in self.brief.tools if takes_words(tool) and not finds_changes(tool)]
        summary = self.report.changes[0].summary[:300] if self.report.changes else ""
        lacking = [key for key in dict.fromkeys((*self.tickets, *self.pull_requests)) if not self.record_of(key)]
        queries = [f"{key} {_OPENING}" if THREAD_KEY.fullmatch(key) else key for key in lacking]
        for key in self.tickets:
            for ticket in self.record_of(key)[:1]:
                cited = [rule for rule in self.rules if rule not in self.tickets]
                queries += [f"{rule} {summary}" for rule in cited] or [
                    f"rule or policy behind {ticket.title} {summary}"
                ]
        steps += [
            replace(step_with(tool, query, query), question=self.part.text) for query in queries for tool in searches
        ]
        done = {call.step.signature for call in self.brief.calls}
        return [step for step in steps if step.signature not in done]

    @property
    def _own_hits(self) -> list[Evidence]:
        return [self.brief.evidence[hit.id] for hit in self.report.hits]


def inquiries(brief: Brief) -> list[Inquiry]:
    parts = {part.text: part for part in brief.parts}
    return [
        Inquiry(brief, parts[call.step.question], call.report, call.step.subject != call.step.question)
        for call in brief.calls
        if call.report
        and call.step.question in parts
        and any(point.aspect == "reading" for point in call.report.points)
    ]


def _is_named(evidence: Evidence, key: str) -> bool:
    """A page may carry its key anywhere in its title, but a ticket that mentions another there is not that one."""
    if THREAD_KEY.fullmatch(evidence.document_id) or _COMMIT.fullmatch(evidence.document_id):
        # Their titles often open with a ticket's key. Of a thread, only its opening says what it is for.
        return evidence.document_id.casefold() == key.casefold() and evidence.heading.startswith(_OPENING)
    name = last_part(evidence.document_id)
    opening = TICKET_KEY.search(name) or TICKET_KEY.search(evidence.title)
    moved = _FORMER_KEYS.search(evidence.title)
    return any(named and contains_literal(named[0], key) for named in (opening, moved))


def _first_line(evidence: Evidence) -> int:
    return int(line[1]) if (line := re.search(r"lines? (\d+)", evidence.locator)) else 0
