"""Shows one of several copies, unless they differ in a way that the question may turn on."""

from collections import defaultdict
from dataclasses import replace

from citewell.core.document import OUTDATED
from citewell.core.index import Passage
from citewell.core.likeness import Wording, adds_to, headings_tell_apart
from citewell.core.words import stems


class Copies:
    """One search. The first copy it meets stands for the others, so the keyword ranking should come first."""

    def __init__(self, question: str) -> None:
        self._asked = stems(question)
        self._standing: dict[str, list[tuple[Wording, Passage]]] = defaultdict(list)
        self._count = 0

    def thinned(self, ranking: list[Passage]) -> list[Passage]:
        """Renumbered, so that copies share a `body`. A current page is cited before an old one."""
        kept: dict[int, Passage] = {}
        for passage in ranking:
            own = Wording(passage.evidence.text)
            if not own.own and not self._asked & stems(own.text):  # a banner, which matched by its page's title
                continue
            body = self._standing_for(passage, own).body
            if body not in kept or (OUTDATED in kept[body].evidence.tags and OUTDATED not in passage.evidence.tags):
                kept[body] = replace(passage, body=body)
        return list(kept.values())

    def _standing_for(self, passage: Passage, own: Wording) -> Passage:
        family = self._standing[passage.family]
        for wording, other in family:
            if not headings_tell_apart(other.evidence, passage.evidence) and (
                wording == own or not adds_to(self._asked, wording, own, other.evidence.context)
            ):
                return other
        self._count += 1
        family.append((own, replace(passage, body=self._count)))
        return family[-1][1]
