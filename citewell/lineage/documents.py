"""Tables, terms and commits as whole documents, so that whatever lineage cites can be opened."""

import os
import re
from urllib.parse import unquote

from citewell.core.access import Principal
from citewell.core.evidence import ChunkView, DocumentView, Hit
from citewell.core.names import uri_of
from citewell.lineage.cards import table_card, term_hit
from citewell.lineage.citing import commit_uri, diff_lines, hit, hit_at, table_id
from citewell.lineage.paths import file_name, is_catalog_entry, is_workbook
from citewell.lineage.service import LineageService
from citewell.lineage.vba.finding import modules_in

_COMMIT = re.compile(r"(?:.*(?:#commit=|/commits?/))?([0-9a-f]{7,64})")


def lineage_document(service: LineageService, principal: Principal, reference: str) -> DocumentView | None:
    """By `table://name`, `glossary://term`, a commit's hash or address, or a file that only lineage reads."""
    scheme, _, name = reference.partition("://")
    vocabulary = service.vocabulary(principal)
    lineage = vocabulary.lineage
    if scheme == "table":
        tables = [lineage.tables[key] for key in vocabulary.sound().tables_named(unquote(name))]
        hits = [hit_at(t.place, table_id(t.name), t.name, table_card(lineage, t)) for t in tables]
    elif scheme == "glossary":
        hits = [term_hit(lineage, term) for term in vocabulary.sound().terms_named(unquote(name))]
    elif commit := _COMMIT.fullmatch(reference):
        hits = _commits(service, principal, commit[1])
    else:
        hits = _files(service, principal, reference)
    if not hits:
        return None
    chunks = tuple(ChunkView(locator=found.locator, text=found.text) for found in hits)
    text = "\n\n".join(found.text for found in hits)
    return DocumentView(id=hits[0].document_id, title=hits[0].title, uri=hits[0].uri, text=text, chunks=chunks)


def _commits(service: LineageService, principal: Principal, start: str) -> list[Hit]:
    hits = []
    for landing in service.timeline(principal).landings():
        if (commit := landing.commit).hash.startswith(start):
            heading = [f"commit {commit.hash}", f"Author: {commit.author}", f"Date: {commit.time.isoformat()}", ""]
            text = "\n".join([*heading, commit.message, "", *diff_lines(landing, commit.files, service.memo.text, 3)])
            hits.append(hit(commit.hash, commit_uri(landing, None), f"Commit {commit.hash[:8]}", heading[0], text))
    return hits


def _readable(path: str, text: str) -> str:
    if not is_workbook(path):
        return text
    return "\n\n".join(f"Module {name}:\n\n{source}" for name, source in modules_in(path, text).items())


def _files(service: LineageService, principal: Principal, reference: str) -> list[Hit]:
    whole, ending = os.path.realpath(os.path.expanduser(reference)), os.sep + reference.replace("/", os.sep)
    return [
        hit(
            path,
            uri_of(path),
            file_name(path),
            file_name(path),
            _readable(path, service.memo.text(version) or ""),
        )
        for path, version in service.holdings(principal).files.items()
        if path in (whole, reference) or path.endswith(ending) or uri_of(path) == reference.partition("#")[0]
        if not is_catalog_entry(path)  # it names parents that this reader may not see
    ]
