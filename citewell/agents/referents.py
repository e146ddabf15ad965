"""What "that table", "the job" and "that ticket" stand for, from what an earlier reply named."""

import re
from collections.abc import Sequence

from citewell.core.answer import Turn
from citewell.core.casing import lowered
from citewell.core.names import TICKET_KEY, literals
from citewell.core.words import stems

_NAME = r"`?([A-Za-z][\w$]*(?:[./-][\w$]+)*)"
_SNAKE = r"`?\b([a-z][a-z\d]*(?:_[a-z\d]+)+)\b(?![.(/])"
# The first that a reply has counts.
_NAMED_BY = {
    "table": (rf"\bcommit [0-9a-f]{{7,}} to {_NAME}", rf"\b(?:[Rr]eads?|tables?|model):? {_SNAKE}"),
    "job": (rf"\b[Tt]he job that builds \S+ is (?:the (?:script|dbt \w+) )?{_NAME}", rf"\bjob:? {_SNAKE}"),
    "ticket": (f"({TICKET_KEY.pattern})",),
}
_KINDS = {"model": "table", "pipeline": "job", "dag": "job", "issue": "ticket"}
# "The table of rates" and "the job that loads orders" say for themselves which one they mean.
_POINTER = re.compile(
    r"\bth(?:at|is|e) (table|model|job|pipeline|dag|ticket|issue)\b(?! (?:of|for|that|which|in|on|with|behind)\b)",
    re.IGNORECASE,
)
_FRAME = stems(
    "job pipeline table model ticket issue rule policy commit change changed made make done caused cause reason touch "
    "affect affected impact impacted depend downstream else dashboard report read own owner run say said happen "
    "happened exactly land landed merged written wrote asked requested approved reviewed pr pull request behind "
    "show see diff build"
)


def is_bare(text: str) -> bool:
    """It names nothing of its own, as "what else does that job touch?" does not."""
    return not literals(text) and stems(text) <= _FRAME


def with_referents(text: str, history: Sequence[Turn]) -> str:
    def named(pointer: re.Match[str]) -> str:
        if pointer[0].lower().startswith("the") and not is_bare(text):
            return pointer[0]
        kind = lowered(pointer[1])
        return _latest(_KINDS.get(kind, kind), history) or pointer[0]

    return text if literals(text) else _POINTER.sub(named, text)


def _latest(kind: str, history: Sequence[Turn]) -> str | None:
    """No further back than the last question with a subject of its own. What that one names comes first."""
    found = None
    for turn in reversed(history):
        if turn.role == "assistant":
            matches = (re.search(pattern, turn.content) for pattern in _NAMED_BY[kind])
            found = next((match[1] for match in matches if match), found)
        elif not is_bare(turn.content):
            own = [name for name in literals(turn.content) if bool(TICKET_KEY.fullmatch(name)) == (kind == "ticket")]
            return found if kind == "job" or not own else own[0] if len(own) == 1 else None
    return found
