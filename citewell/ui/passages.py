"""A cited passage, ready to show: its quotes marked, and a link that opens."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

from citewell.app.citations import file_of
from citewell.core.document import OUTDATED, PROSE_LANGUAGES
from citewell.core.evidence import Evidence
from citewell.core.names import is_web_address

Piece = tuple[str, bool]  # text, and whether it is marked


@dataclass(frozen=True)
class Passage:
    number: int | None
    evidence: Evidence
    pieces: list[Piece]
    link: str  # empty if nothing can be opened

    @property
    def place(self) -> str:
        return place_of(self.evidence)

    @property
    def is_outdated(self) -> bool:
        return OUTDATED in self.evidence.tags

    @property
    def is_code(self) -> bool:
        return self.evidence.language not in PROSE_LANGUAGES or "\n|" in self.evidence.text


LinkTo = Callable[[Evidence], str]


def passage_of(number: int | None, evidence: Evidence, quotes: Iterable[str], link_to: LinkTo) -> Passage:
    link = evidence.uri if is_web_address(evidence.uri) else link_to(evidence)
    return Passage(number, evidence, marked(evidence.text, quotes), link)


def place_of(evidence: Evidence) -> str:
    return str(file_of(evidence) or evidence.uri)


def marked(text: str, quotes: Iterable[str]) -> list[Piece]:
    within = bytearray(len(text))
    for quote in quotes:
        if (start := text.find(quote)) >= 0:
            within[start : start + len(quote)] = b"\1" * len(quote)
    pieces, start = [], 0
    for is_marked, run in groupby(within):
        end = start + sum(1 for _ in run)
        pieces.append((text[start:end], bool(is_marked)))
        start = end
    return pieces
