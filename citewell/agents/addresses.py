"""Answers "what is the link to X?" where the address lies behind a label, which no writer's words would show."""

from collections.abc import Iterator

from citewell.agents.inert import link_targets
from citewell.agents.inquiry_writer import quoted
from citewell.agents.roles import Brief, Draft, Part, best_first
from citewell.agents.statements import statements
from citewell.core.document import OUTDATED
from citewell.core.words import stems

_OF_ADDRESSES = stems("url uri link address")
_FRAMING = stems("web find see open give show send")


def address_drafts(brief: Brief, part: Part) -> Iterator[Draft]:
    """The first statement with a link that holds every word of what is sought."""
    asked = stems(part.text)
    sought = asked - _OF_ADDRESSES - _FRAMING
    if not sought or not (asked & _OF_ADDRESSES or part.text.casefold().startswith("where")):
        return
    passages = [brief.evidence[key] for key in best_first(brief.calls)]
    for passage in sorted(passages, key=lambda passage: OUTDATED in passage.tags):
        for statement in statements(passage):
            quote = passage.text[statement.start : statement.end]
            if statement.kind != "code" and sought <= stems(statement.text) and link_targets(quote, passage.text):
                yield quoted(part, passage, statement.start, statement.end, "address")
                return
