"""A Google Doc as one document, in which each passage opens its own tab and heading."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from citewell.connectors.drive.doc_tab import TabReader
from citewell.core.counts import counted
from citewell.core.document import Chunk
from citewell.core.json_values import object_at
from citewell.ingest.formats.values import Converted
from citewell.ingest.formats.web.html_markdown import blocks_of
from citewell.ingest.formats.web.html_page import composed
from citewell.ingest.formats.web.html_tree import Node


def converted(document: dict[str, Any], joiner: str) -> Converted:
    """`joiner` adds a parameter to the document's address."""
    tabs = list(_tabs(document["tabs"], ()))
    has_several = len(tabs) > 1
    texts, chunks, equations = list[str](), list[Chunk](), 0
    for titles, tab in tabs:
        reader = TabReader(object_at(tab, "documentTab"), heading_shift=int(has_several))
        page = Node("div", [*reader.nodes()])
        equations += reader.equations
        if not blocks_of(page):
            continue
        if has_several:
            page.children.insert(0, Node("h1", [" > ".join(titles)]))
        found, key = composed(page).finish(), object_at(tab, "tabProperties").get("tabId")
        opening = f"{joiner}tab={quote(key, safe='')}" if key else ""
        texts.append(found.text)
        chunks += (replace(chunk, fragment=opening + chunk.fragment) for chunk in found.chunks)
    notices = (f"Google does not give the text of its {counted(equations, 'equation')}",) if equations else ()
    return Converted("\n\n".join(texts), tuple(chunks), notices=notices)


def _tabs(tabs: Sequence[Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """In the order shown, each with its title after those of its parents."""
    for tab in tabs:
        titles = (*above, object_at(tab, "tabProperties").get("title") or "Untitled tab")
        yield titles, tab
        yield from _tabs(tab.get("childTabs") or (), titles)
