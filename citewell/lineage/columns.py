"""Carries columns from statements into tables, and from table to table."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from citewell.lineage.model import STAND_IN, Column, Table, Unresolved, is_node_key, last_part, may_be_same
from citewell.lineage.sql.values import Flow, Origin


def add_flow(
    table: Table,
    flow: Flow,
    columns: Callable[[Iterable[Origin]], list[Column]],
    passes: Sequence[str],
    known: Mapping[str, Table],
) -> None:
    values = {name: columns(origins) for name, origins in flow.columns.items() if STAND_IN not in name}
    for key in passes:  # the columns known so far of a table that has more
        for name in known[key].columns if key in known else ():
            if name not in flow.columns and name not in flow.dropped:
                values.setdefault(name, []).append((key, name))
    for name, origins in values.items():
        own = [origin for origin in origins if origin != (table.key, name)]
        table.values[name] = list(dict.fromkeys([*table.values.get(name, ()), *own]))
    table.filters = list(dict.fromkeys([*table.filters, *columns(flow.filters)]))
    table.joins = list(dict.fromkeys([*table.joins, *columns(flow.joins)]))
    table.passes += [key for key in passes if key != table.key and key not in table.passes]
    table.passes_surely &= flow.passes_surely or not passes
    table.dropped += flow.dropped
    if flow.verb in ("select", "create") and flow.columns:
        table.has_all_columns = not flow.passes and not any(STAND_IN in name for name in flow.columns)


def pass_through_stars(tables: Mapping[str, Table]) -> Iterator[Unresolved]:
    """A column read from `select * from raw` must be one of raw's, though nothing lists them."""
    pending = [c for t in tables.values() for used in (*t.values.values(), t.filters, t.joins) for c in used]
    pending += [(table.key, name) for table in tables.values() if table.passes for name in table.columns]
    unsettled = defaultdict(list)
    seen: set[Column] = set()
    while pending:
        key, name = column = pending.pop()
        if column in seen or not (table := tables.get(key)):
            continue
        seen.add(column)
        table.columns.setdefault(name, "")
        if name not in table.values and table.passes:
            if origins := list(table.origins(name)):
                table.values[name] = origins
                pending += origins
            else:
                unsettled[key].append(name)
    for key, names in unsettled.items():
        some = ", ".join(sorted(names)[:8])
        reason = f"It selects * from several tables of unknown columns, so the origin of {some} is unknown."
        yield Unresolved(key, tables[key].place.path, reason, "columns")


def merge_spellings(tables: dict[str, Table], doubted: Collection[str]) -> Mapping[str, str]:
    """Of tables that nothing here builds, `raw.orders` is `db.raw.orders` if it can be no other. Gives the moves."""
    groups = defaultdict(list)
    for table in tables.values():
        if table.kind == "external" and not is_node_key(table.key) and table.key not in doubted:
            groups[last_part(table.key)].append(table.key)
    longer = {}
    for keys in groups.values():
        for key in keys:
            fits = [other for other in keys if may_be_same(key, other)]
            if (longest := max(fits, key=len)) != key and all(may_be_same(longest, other) for other in fits):
                longer[key] = longest

    def moved(columns: Sequence[Column]) -> list[Column]:
        return [(longer.get(key, key), name) for key, name in columns]

    for key in longer:
        del tables[key]
    for table in (table for table in tables.values() if longer.keys() & table.parents.keys()):
        table.parents = {longer.get(key, key): place for key, place in table.parents.items()}
        table.values = {name: moved(origins) for name, origins in table.values.items()}
        table.filters, table.joins = moved(table.filters), moved(table.joins)
        table.passes = [longer.get(key, key) for key in table.passes]
    return longer
