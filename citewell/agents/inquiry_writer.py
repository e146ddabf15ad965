"""The claims of an investigation: its report word for word, the measurement, the ticket and the rule."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from citewell.agents.inquiry import Inquiry, Wants, wants
from citewell.agents.referents import is_bare
from citewell.agents.roles import Draft, Part
from citewell.agents.rules import find_quote
from citewell.agents.statements import Statement, attributed, restate, statements
from citewell.core.answer import Citation
from citewell.core.document import OUTDATED, PROSE_LANGUAGES
from citewell.core.evidence import Evidence
from citewell.core.models import Reranker
from citewell.core.names import TICKET_KEY, contains_literal, graph_names, last_part
from citewell.core.report import Point
from citewell.core.words import stems

# Where each claim stands in the answer.
_ORDER = ("reading", "measured", "cause", "no_cause", "ticket", "rule", "context", "job", "owner", "impact", "inputs")
_TICKET_WORDS = 40
_RULE_WORDS = 50
_OBLIGES = re.compile(
    r"\b(?:must|shall|should|may not|never|always|excluded?|included?|do(?:es)?n[o']t count)\b", re.IGNORECASE
)


def place_of(kind: str) -> int:
    """Before any other claim, in the order of the story; what was ruled out comes after all."""
    return _ORDER.index(kind) - len(_ORDER) if kind in _ORDER else 1 + (kind == "ruled_out")


def role_at(place: int) -> str:
    """The kind of claim that stands there; nothing for an ordinary one."""
    return _ORDER[place] if place < 0 else ("", "other_change", "ruled_out")[place]


def quoted(part: Part, evidence: Evidence, start: int, end: int, kind: str) -> Draft:
    citation = Citation(evidence_id=evidence.id, quote=evidence.text[start:end])
    words = attributed if kind in ("ticket", "rule", "context") else restate
    return Draft(part, words(evidence, start, end), (citation,), place_of(kind), is_finding=True)


def point_draft(part: Part, point: Point, evidence: Evidence) -> Draft:
    start = evidence.text.index(point.quote)
    return quoted(part, evidence, start, start + len(point.quote), point.aspect)


def as_context(draft: Draft, evidence: Mapping[str, Evidence]) -> Draft:
    """Places another writer's claim in the story, and says whose words it quotes."""
    if len(draft.citations) == 1 and (passage := evidence.get(draft.citations[0].evidence_id)):
        for span in find_quote(passage.text, draft.citations[0].quote):
            if restate(passage, *span) == draft.text:
                return replace(quoted(draft.part, passage, *span, "context"), is_finding=False)
    return replace(draft, place=place_of("context"))


def _served_parts(inquiry: Inquiry) -> dict[Part, Wants]:
    """The further parts of the question that are about the same change."""
    parts = list(inquiry.brief.parts)
    near = [part for part in parts if part != inquiry.part and (part.leans_on_earlier or is_bare(part.text))]
    return {part: kind for part in near if (kind := wants(part))}


def inquiry_drafts(inquiry: Inquiry, reranker: Reranker) -> Iterator[Draft]:
    kinds = {"reading", "no_cause"}
    for part in inquiry.brief.parts:
        kinds |= {wants(part) or "cause", *["job"] * ("job" in part.text.lower())}
    if "ticket" in kinds:  # without its ticket, the commit is all that there is to tell
        kinds.add("rule" if any(map(inquiry.record_of, inquiry.tickets)) or inquiry.leads() else "cause")
    return (d for d in _all_drafts(inquiry, reranker) if not inquiry.is_follow_up or role_at(d.place) in kinds)


def _all_drafts(inquiry: Inquiry, reranker: Reranker) -> Iterator[Draft]:
    evidence, served = inquiry.brief.evidence, _served_parts(inquiry)
    wanted = {*served.values(), inquiry.is_follow_up and wants(inquiry.part)}

    def parts_for(kind: str) -> list[Part]:
        return [part for part, wanted in served.items() if wanted == kind] or [inquiry.part]

    for point in inquiry.report.points:
        if point.aspect == "impact" and not inquiry.report.changes and "impact" not in wanted:
            continue
        kinds = ("cause", "job", "ticket") if point.aspect == "no_cause" else (point.aspect,)
        for part in dict.fromkeys(part for kind in kinds for part in parts_for(kind)):
            yield point_draft(part, point, evidence[point.evidence_id])
        if point.aspect == "cause":
            yield point_draft(inquiry.part, point, evidence[point.evidence_id])
    for measured in (evidence[key] for call in inquiry.measurements() for key in call.evidence_ids):
        fence = re.match(r".*?\n```\w*\n.*?\n```", measured.text, re.DOTALL)
        yield quoted(inquiry.part, measured, 0, fence.end() if fence else len(measured.text), "measured")
    for ticket in (passage for key in inquiry.tickets[:1] for passage in inquiry.record_of(key)[:1]):
        if opening := _leading(statements(ticket), _TICKET_WORDS):
            yield from (quoted(part, ticket, *opening, "ticket") for part in parts_for("ticket"))
        if not inquiry.leads() and (rule := _rule(inquiry, ticket, reranker)):
            yield quoted(inquiry.part, *rule, "rule")
    for key in (key for key in inquiry.pull_requests if key not in inquiry.tickets):
        for pull in inquiry.record_of(key)[:1]:
            if opening := _leading(statements(pull), _TICKET_WORDS):
                yield quoted(inquiry.part, pull, *opening, "ticket")


def _leading(found: Sequence[Statement], most_words: int) -> tuple[int, int] | None:
    kept: list[Statement] = []
    for statement in found:
        if kept and (statement.kind != "sentence" or sum(len(s.text.split()) for s in (*kept, statement)) > most_words):
            break
        kept.append(statement)
    return (kept[0].start, kept[-1].end) if kept else None


def _rule(inquiry: Inquiry, ticket: Evidence, reranker: Reranker) -> tuple[Evidence, int, int] | None:
    """From a page that the ticket cites, or that cites the ticket: the paragraph nearest to what the commit did."""
    told = " ".join(passage.in_context for key in inquiry.tickets[:1] for passage in inquiry.record_of(key))
    pages = [passage for key in inquiry.rules for passage in inquiry.record_of(key)]
    pages = pages or [passage for passage in inquiry.brief.evidence.values() if _is_tied(passage, told, inquiry)]
    change = inquiry.report.changes[0]
    about = stems(change.summary) - stems("added removed changed filter column")
    spans: dict[tuple[Evidence, int, int], str] = {}
    for page in (page for page in pages if OUTDATED not in page.tags):
        found = [statement for statement in statements(page) if statement.kind != "code"]
        for block in dict.fromkeys(statement.block for statement in found):
            paragraph = [statement for statement in found if statement.block == block]
            first = next((n for n, statement in enumerate(paragraph) if stems(statement.text) & about), 0)
            kept = (
                paragraph
                if len(restate(page, paragraph[0].start, paragraph[-1].end).split()) <= _RULE_WORDS
                else paragraph[first : first + 2]
            )
            text = restate(page, kept[0].start, kept[-1].end)
            if stems(text) & about or len(stems(text) & stems(told)) >= 3:
                spans[page, kept[0].start, kept[-1].end] = text
    question = f"{inquiry.part.text} {ticket.text[:400]}"
    scores = reranker.relevance(question, list(spans.values()))
    fits = {
        span: score / 2
        + 2 * len(stems(text) & about)
        + 2 * bool(_OBLIGES.search(text))
        + len(stems(text) & stems(question)) / 2
        for (span, text), score in zip(spans.items(), scores, strict=True)
    }
    return max(fits, key=fits.__getitem__, default=None)


def _is_tied(page: Evidence, ticket_text: str, inquiry: Inquiry) -> bool:
    if (
        page.language not in PROSE_LANGUAGES
        or page.source == inquiry.report.hits[0].source
        or TICKET_KEY.match(page.title)
    ):
        return False
    name = last_part(page.document_id).rpartition(".")[0]
    is_linked = page.uri.partition("#")[0] in graph_names(ticket_text, "") or (
        not name.isalpha() and name and contains_literal(ticket_text, name)
    )
    is_titled = len(page.title.split()) > 1 and contains_literal(ticket_text, page.title)
    return bool(is_linked or is_titled or any(contains_literal(page.text, key) for key in inquiry.tickets))
