"""What the glossary and the lineage graph add to a search."""

from collections.abc import Sequence

from citewell.core.access import Principal
from citewell.core.history import LineageGraph
from citewell.core.index import Related
from citewell.core.names import identifiers
from citewell.core.words import stems
from citewell.lineage.cards import term_hit
from citewell.lineage.service import LineageService

_MOST_TERMS = 4
_MOST_TABLES = 4
_MOST_TICKETS = 2


class LineageAid:
    def __init__(self, service: LineageService, graph: LineageGraph) -> None:
        self._service = service
        self._graph = graph

    def glossed(self, principal: Principal, text: str) -> str:
        for said, term in self._service.vocabulary(principal).terms_in(text)[:_MOST_TERMS]:
            if not stems(term.name) <= stems(text) and f"`{said}`" not in text:
                text = text.replace(said, f"{said} ({term.name})", 1)
        return text

    def synonyms(self, principal: Principal, text: str) -> list[str]:
        terms = [term for _, term in self._service.vocabulary(principal).terms_in(text)[:_MOST_TERMS]]
        names = (name for term in terms for name in (term.name, *term.synonyms[:4], *(c for _, c in term.columns[:3])))
        return [name for name in dict.fromkeys(names) if name.lower() not in text.lower()]

    def named_in(self, principal: Principal, text: str) -> Related:
        vocabulary = self._service.vocabulary(principal)
        terms = [term for _, term in vocabulary.terms_in(text)[:_MOST_TERMS]]
        return Related([term_hit(vocabulary.lineage, term) for term in terms], failure=vocabulary.lineage.failure)

    def around(self, principal: Principal, text: str, paths: Sequence[str], hops: int) -> Related:
        vocabulary = self._service.vocabulary(principal)
        lineage = vocabulary.lineage
        named = [key for name in identifiers(text) for key in vocabulary.tables_named(name)]
        found = [table.key for path in paths for table in lineage.tables.values() if path in table.files]
        if not (tables := list(dict.fromkeys([*named, *found]))[:_MOST_TABLES]):
            return Related()
        keys: dict[str, list[str]] = {"Table": [], "Term": [], "Ticket": []}
        for label, _, key in (node.partition(":") for node in self._graph.around(principal, tables, hops)):
            keys[label].append(key)
        # The graph is the owner's, so what it gives is looked up again in the reader's own lineage.
        files = [path for key in keys["Table"] if key in lineage.tables for path in lineage.tables[key].files]
        asked = stems(text)
        terms = [term for term in lineage.terms if term.name in keys["Term"] and term.definition]
        terms.sort(key=lambda term: -len(asked & stems(f"{term.name} {term.definition}")))
        tickets = self._service.timeline(principal).tickets
        names = [*files[:_MOST_TABLES], *[key.casefold() for key in keys["Ticket"] if key in tickets][:_MOST_TICKETS]]
        return Related([term_hit(lineage, term) for term in terms[:_MOST_TERMS]], names)
