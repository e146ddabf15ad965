"""Shows one of several near-copies, unless they differ just where the question looks."""

from collections import defaultdict
from dataclasses import replace

from citewell.core.document import OUTDATED
from citewell.core.index import Passage
from citewell.core.likeness import Wording, adds_to
from citewell.core.words import stems


class Copies:
    """One search. The first copy it meets stands for the others, so the keyword ranking should come first."""

    def __init__(self, question: str) -> None:
        self._asked = stems(question)
        self._standing: dict[str, list[tuple[Wording, Passage]]] = defaultdict(list)

    def thinned(self, ranking: list[Passage]) -> list[Passage]:
        """Each passage under the `body` of the one that stands for it. A current page is cited before an old one."""
        kept: dict[int, Passage] = {}
        for passage in ranking:
            body = self._standing_for(passage).body
            if body not in kept or (OUTDATED in kept[body].evidence.tags and OUTDATED not in passage.evidence.tags):
                kept[body] = passage if passage.body == body else replace(passage, body=body)
        return list(kept.values())

    def _standing_for(self, passage: Passage) -> Passage:
        own, family = Wording(passage.evidence.text), self._standing[passage.family]
        for wording, other in family:
            if other.body == passage.body or not adds_to(self._asked, wording, own):
                return other
        family.append((own, passage))
        return passage
