"""From what a person calls a document, and from search filters, to rows of `documents`."""

import json
import os
import sqlite3
from typing import Any

from citewell.core.access import Principal
from citewell.core.errors import NoDocumentError, UsageError
from citewell.core.filters import LABEL_KINDS, Filters
from citewell.stores.database import HAS_SERVED_CHUNK, READABLE, SERVED, readable


class AmbiguousReferenceError(UsageError):
    """Several files fit the reference."""


# From the most exact reading of a reference to the loosest; the first that matches decides.
_READINGS = (
    "d.origin = :reference",
    "d.native_id = :reference",
    "d.uri = :reference",
    "d.origin = :path",
    "d.uri = :uri",
    "substr(d.origin, -length(:ending)) = :ending",
    "substr(d.native_id, -length(:ending)) = :ending",
    "casefold(d.title) = :title",
    # A synced document's other addresses, and the key that a ticket had before it moved.
    "d.item IS NOT NULL AND EXISTS (SELECT 1 FROM edges e "
    "WHERE e.document = d.id AND e.kind = 'KNOWN_AS' AND e.name IN (:uri, :title))",
)


def documents_named(
    connection: sqlite3.Connection, principal: Principal, reference: str, held_too: bool = False
) -> list[sqlite3.Row]:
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
        rows: list[sqlite3.Row] = connection.execute(query, parameters).fetchall()
        if len(origins := list(dict.fromkeys(row["origin"] for row in rows))) > 1:
            raise AmbiguousReferenceError(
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


def labels_of(kind: str) -> str:
    """A query for the `value` of each label of this kind that document `d` has."""
    return f"SELECT value FROM json_each(d.{kind}) UNION SELECT value FROM json_each(d.given_{kind})"


def passing(connection: sqlite3.Connection, principal: Principal, filters: Filters) -> tuple[str, dict[str, Any]]:
    """A condition on `documents d`, and its parameters: readable, and passing the filters."""
    conditions, parameters = [READABLE], readable(connection, principal)
    if filters.collections:
        conditions.append("d.collection IN (SELECT value FROM json_each(:collections))")
        parameters["collections"] = json.dumps(filters.collections)
    for kind in LABEL_KINDS:
        if wanted := getattr(filters, kind):
            among = f"casefold(value) IN (SELECT value FROM json_each(:{kind}))"
            conditions.append(f"EXISTS (SELECT 1 FROM ({labels_of(kind)}) WHERE {among})")
            parameters[kind] = json.dumps([label.casefold() for label in wanted])
    if filters.document:
        conditions.append("d.id IN (SELECT value FROM json_each(:named))")
        parameters["named"] = json.dumps(
            [row["id"] for row in documents_named(connection, principal, filters.document)]
        )
    return " AND ".join(conditions), parameters


def searchable(connection: sqlite3.Connection, principal: Principal, filters: Filters) -> tuple[str, dict[str, Any]]:
    """The same, on `documents d` and `chunks c`, for the chunks that may be served."""
    condition, parameters = passing(connection, principal, filters)
    return f"{condition} AND {SERVED}", parameters
