"""How two versions of a seed differ."""

import csv
import io
from collections import Counter

from citewell.core.errors import one_line
from citewell.lineage.sql.values import Difference, Edit, Nature


def compare_seeds(before: str | None, after: str | None) -> Difference:
    try:
        if before is None or after is None:
            raise csv.Error
        (old_names, old), (new_names, new) = _table(before), _table(after)
    except csv.Error:
        edit = Edit("changed the seed's contents, which could not be compared", "other")
        return Difference("unknown", (edit,), rows=True, any_column=True)
    shared = [name for name in old_names if name in new_names]
    old_rows, new_rows = (Counter(tuple(row.get(name, "") for name in shared) for row in rows) for rows in (old, new))
    gone, come = list((old_rows - new_rows).elements()), list((new_rows - old_rows).elements())
    edits, columns = [], set(old_names) - set(new_names)
    # A row is taken to be the same row if its first cell is, where that tells rows apart.
    is_keyed = all(len({row[:1] for row in rows}) == rows.total() for rows in (old_rows, new_rows))
    earlier = {row[0]: row for row in gone if row and is_keyed}
    for row in [row for row in come if row and row[0] in earlier]:
        for name, was, now in zip(shared, earlier[row[0]], row, strict=True):
            if was != now:
                columns.add(name)
                edits.append(Edit(one_line(f"changed {name} of '{row[0]}' from '{was}' to '{now}'", 160), "value"))
    edited = earlier.keys() & {row[0] for row in come if row}
    gone, come = ([row for row in rows if not row or row[0] not in edited] for rows in (gone, come))
    for verb, rows in (("added", come), ("removed", gone)):
        if rows:
            count = "1 row:" if len(rows) == 1 else f"{len(rows):,} rows, such as"
            edits.insert(0, Edit(f"{verb} {count} {one_line(', '.join(rows[0]) or '-', 80)}", "source"))
    added = [name for name in new_names if name not in old_names]
    edits += [Edit(f"removed column {name}", "removed_column") for name in old_names if name not in new_names]
    edits += [Edit(f"added column {name}", "added_column") for name in added]
    nature: Nature = "logic" if edits else "formatting"
    return Difference(nature, tuple(edits), bool(gone or come), frozenset(columns), frozenset(added))


def delimiter_of(text: str) -> str:
    return max(",;|\t", key=text.partition("\n")[0].count)


def _table(text: str) -> tuple[list[str], list[dict[str, str]]]:
    header, *rows = [row for row in csv.reader(io.StringIO(text), delimiter=delimiter_of(text)) if row] or [[]]
    names = [name.strip().lower() for name in header]
    return names, [dict(zip(names, row, strict=False)) for row in rows]
