"""What a connector keeps for lineage of one table in a data catalog."""

import json
from dataclasses import asdict, replace

from citewell.lineage.declarations import CatalogEntry, Declared

_OPENING = '{"catalog_entry":'


def declaration_of(entry: CatalogEntry) -> str:
    return json.dumps({"catalog_entry": asdict(entry)}, ensure_ascii=False)


def looks_like_entry(text: str) -> bool:
    return text.startswith(_OPENING)


def read_entry(text: str) -> Declared:
    entry = CatalogEntry(**json.loads(text)["catalog_entry"])
    lowered = replace(
        entry,
        name=entry.name.lower(),
        columns={name.lower(): description for name, description in entry.columns.items()},
        parents=None if entry.parents is None else tuple(parent.lower() for parent in entry.parents),
    )
    return Declared(entries=(lowered,))
