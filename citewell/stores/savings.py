"""What storing copies once has saved, and where the copies are."""

from collections import defaultdict
from typing import Any

from citewell.core.access import Principal
from citewell.stores.database import READABLE, SERVED, readable
from citewell.stores.engine import Database, Row

_PLACES_LISTED = 20


def savings(database: Database, principal: Principal, most_groups: int | None) -> dict[str, Any]:
    """Among what the principal may read. A group is a set of documents that share passages."""
    with database.read() as connection:
        rows = connection.execute(
            "SELECT s.*, octet_length((SELECT text FROM bodies WHERE id = s.body)) AS size "
            "FROM (SELECT coalesce(b.family, b.hash) AS family, b.id AS body, b.vector_key, "
            "d.native_id, d.origin, c.document, c.ordinal, c.locator, "
            "count(*) OVER (PARTITION BY coalesce(b.family, b.hash)) AS copies "
            "FROM documents d JOIN chunks c ON c.document = d.id JOIN bodies b ON b.id = c.body "
            f"WHERE {READABLE} AND {SERVED}) s WHERE copies > 1 ORDER BY origin, document, ordinal",
            readable(connection, principal),
        ).fetchall()
    families = defaultdict(list)
    for row in rows:
        families[row["family"]].append(row)
    shared = defaultdict(list)
    for copies in families.values():
        shared[tuple(sorted({(copy["origin"], copy["native_id"]) for copy in copies}))].append(copies)
    sizes = {row["body"]: row["size"] for row in rows}
    embedded = [row["vector_key"] for row in rows if row["vector_key"]]
    groups = sorted(shared.values(), key=lambda group: -sum(copy["size"] for c in group for copy in c[1:]))
    return {
        "copies": len(rows) - len(families),
        "near_copies": len(sizes) - len(families),
        "embeddings_saved": len(embedded) - len(set(embedded)),
        "bytes_saved": sum(row["size"] for row in rows) - sum(sizes.values()),
        "group_count": len(groups),
        "groups": [_described(group, most_groups and _PLACES_LISTED) for group in groups[:most_groups]],
    }


def _described(group: list[list[Row]], most_places: int | None) -> dict[str, Any]:
    """Where the first of the shared passages stands in each document."""
    places = [{"document_id": c["native_id"], "path": c["origin"], "locator": c["locator"]} for c in group[0]]
    return {
        "passages": len(group),
        "is_exact": all(len({copy["body"] for copy in copies}) == 1 for copies in group),
        "place_count": len(places),
        "places": places[:most_places],
    }
