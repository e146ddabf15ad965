"""From what a person calls a document, and from search filters, to rows of `documents`."""

import os

from citewell.core.access import Principal
from citewell.core.errors import NoDocumentError, UsageError
from citewell.core.filters import LABEL_KINDS, Filters
from citewell.stores.database import HAS_SERVED_CHUNK, READABLE, ends_with, readable
from citewell.stores.engine import Connection, Row, Visible

# From the most exact reading of a reference to the loosest; the first that matches decides.
_READINGS = (
    "d.origin = :reference",
    "d.native_id = :reference",
    "d.uri = :reference",
    "d.origin = :path",
    "d.uri = :uri",
    ends_with("d.origin"),
    ends_with("d.native_id"),
    "folded(d.title) = :title",
    # A synced document's other addresses, and the key that a ticket had before it moved.
    "d.item IS NOT NULL AND EXISTS (SELECT 1 FROM edges e "
    "WHERE e.document = d.id AND e.kind = 'KNOWN_AS' AND e.name IN (:uri, :title))",
)


def documents_named(connection: Connection, principal: Principal, reference: str, held_too: bool = False) -> list[Row]:
    """The documents of one file, the file's own first. Unless `held_too`, only those with something to serve."""
    parameters = {
        **readable(connection, principal),
        "reference": reference,
        "path": os.path.realpath(os.path.expanduser(reference)),
        "uri": reference.partition("#")[0],
        "ending": os.sep + reference.replace("/", os.sep),
        "title": reference.strip().casefold(),
    }
    visible = READABLE if held_too else f"{READABLE} AND {HAS_SERVED_CHUNK}"
    for reading in _READINGS:
        query = f"SELECT d.* FROM documents d WHERE {reading} AND {visible} ORDER BY d.native_id != d.origin, d.id"
        rows: list[Row] = connection.execute(query, parameters).fetchall()
        if len(origins := list(dict.fromkeys(row["origin"] for row in rows))) > 1:
            raise UsageError(
                f"'{reference}' fits documents in {len(origins)} files, among them {origins[0]} and {origins[1]}. "
                "Give the full path, or the URI from `citewell search`."
            )
        if rows:
            return rows
    if principal.is_owner and not held_too and documents_named(connection, principal, reference, held_too=True):
        raise NoDocumentError(f"All of '{reference}' is withdrawn or waits for approval. See `citewell approve`.")
    raise NoDocumentError(
        f"No document '{reference}' is in the index. Give a document_id from `citewell search`, "
        "or the path of an ingested file."
    )


def passing(connection: Connection, principal: Principal, filters: Filters) -> Visible:
    conditions, parameters = [READABLE], readable(connection, principal)
    if filters.collections:
        conditions.append("d.collection IN :collections")
        parameters["collections"] = list(filters.collections)
    for kind in LABEL_KINDS:
        if wanted := getattr(filters, kind):
            has = f"EXISTS (SELECT 1 FROM json_each(d.{{}}) WHERE folded(value) IN :{kind})"
            conditions.append(f"({has.format(kind)} OR {has.format(f'given_{kind}')})")
            parameters[kind] = [label.casefold() for label in wanted]
    if filters.document:
        conditions.append("d.id IN :named")
        parameters["named"] = [row["id"] for row in documents_named(connection, principal, filters.document)]
    return Visible(" AND ".join(conditions), parameters, is_filtered=len(conditions) > 1)
