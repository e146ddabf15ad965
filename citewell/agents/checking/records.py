"""Evidence that holds several tickets: what one says is no evidence about another."""

import re
from collections.abc import Sequence
from dataclasses import replace

from citewell.agents.checking.polarity import NEGATION, any_of
from citewell.agents.checking.said import Said
from citewell.core.names import TICKET_KEY, contains_literal

_OPENS_A_RECORD = re.compile(
    rf"(?:(?:(?:issue|ticket)s? ?)?(?:key|id)?:? )?\[?({TICKET_KEY.pattern})(?:$|[:;\]]| [-–—|(])", re.IGNORECASE
)
# The first holds whenever the second does not.
_STATUSES = tuple(
    map(
        any_of,
        (
            "open unresolved outstanding",
            "done closed resolved fixed completed? finished cancell?ed won.t_(?:fix|do)",
            *["blocked", "reopened", "escalated", "in_progress", "in_review", "on_hold"],
            "to_do backlog",
        ),
    )
)
_STATUS_FIELD = re.compile(r"\b(?:status|state)(?: name)?: ([^;]+)", re.IGNORECASE)
_HAS_STATUS = re.compile(r"\b(?:is|remains|marked|shows|status of)(?: (?:as|still|now|currently|in the))* ['\"`]?")


def unheld_status(claim: str, statements: Sequence[Said]) -> str | None:
    """A reason, if the claim gives a ticket a status that its record does not."""
    record = " ".join(said.text for said in statements if said.scope and not said.code)
    stated = " ".join(status[1] for said in statements for status in _STATUS_FIELD.finditer(said.text)) or record
    given = {kind for kind in _STATUSES if kind.search(stated)}
    for match in _HAS_STATUS.finditer(claim) if given and not NEGATION.search(claim) else ():
        claimed = next((kind for kind in _STATUSES if kind.match(claim, match.end())), None)
        if claimed and claimed not in given and not (claimed is _STATUSES[0] and _STATUSES[1] not in given):
            return (
                f"Its status in the evidence is {next(filter(None, (kind.search(stated) for kind in _STATUSES)))[0]}."
            )
    return None


def by_record(statements: Sequence[Said]) -> list[Said]:
    found, key = [], ""
    for said in statements:
        if not said.code and (opening := _OPENS_A_RECORD.match(said.text)):
            key = opening[1]
        found.append(said if said.code else replace(said, scope=key))
    return found


def concerning(claim: str, statements: Sequence[Said]) -> Sequence[Said]:
    """Without the tickets that the claim does not name, but for where they mention one that it does."""
    keys = {key for key in TICKET_KEY.findall(claim) if key[0].isupper()}
    if not keys:
        return statements
    return [
        said
        for said in statements
        if not TICKET_KEY.fullmatch(said.scope)
        or said.scope in keys
        or any(contains_literal(said.text, key) for key in keys)
    ]
