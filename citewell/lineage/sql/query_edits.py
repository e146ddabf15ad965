"""Says in words how two versions of a query differ, clause by clause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from citewell.lineage.sql.column_edits import column_edits
from citewell.lineage.sql.expression_edits import Side, Versions
from citewell.lineage.sql.fingerprints import branches, fingerprint, terms, unwrapped
from citewell.lineage.sql.pairing import Pairing, words_of
from citewell.lineage.sql.scopes import table_name
from citewell.lineage.sql.source_edits import (
    alias_of,
    clause_changes,
    ctes_of,
    lone_source,
    names_a_table,
    of_kind,
    paired_sources,
    source_edits,
    that_reads,
)
from citewell.lineage.sql.values import Edit, EditKind
from citewell.lineage.sql.wording import shortened

_FILTERS = ("prewhere", "where", "having", "qualify")
_PLAIN_CLAUSES: dict[str, EditKind] = {
    **dict.fromkeys(("limit", "offset", "sample", "connect"), "filter"),
    **dict.fromkeys(("order", "sort", "cluster", "distribute", "hint"), "other"),
    "windows": "value",
    "laterals": "join",
    "distinct": "grouping",
}


@dataclass(frozen=True)
class Located:
    edit: Edit
    cte: str = ""  # where there are several
    unused: bool = False  # it lies in a CTE that nothing reads


def query_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Located]:
    """For a query, or for a statement that has CTEs and clauses of its own."""
    old, new = unwrapped(old), unwrapped(new)
    ctes = Pairing.of(ctes_of(old), ctes_of(new))
    several = max(len(ctes.removed), len(ctes.added)) > 1
    ctes.by_key(alias_of).by_key(lambda cte: fingerprint(cte.this)).by_likeness(lambda cte: words_of(cte.this), 0.7)
    if len(ctes.removed) == len(ctes.added) == 1:
        ctes.by_likeness(lambda cte: words_of(cte.this), 0.4)
    names = {alias_of(before): alias_of(after) for before, after in ctes.pairs}
    versions = replace(versions, old=replace(versions.old, tables={**versions.old.tables, **names}))
    for before, after in sorted(ctes.pairs, key=lambda pair: pair[1].index or 0):
        if alias_of(before) != alias_of(after):
            yield Located(Edit(f"renamed CTE {alias_of(before)} to {alias_of(after)}", "rename"))
        if found := list(query_edits(before.this, after.this, versions)):
            unused = not (_is_read(before) or _is_read(after))
            yield from (
                Located(each.edit, each.cte or alias_of(after) * several, each.unused or unused) for each in found
            )
    for verb, singles in (("added", ctes.added), ("removed", ctes.removed)):
        yield from (Located(Edit(f"{verb} CTE {alias_of(cte)}{that_reads(cte.this)}", "other")) for cte in singles)
    if isinstance(old, exp.SetOperation) or isinstance(new, exp.SetOperation):
        yield from _branch_edits(old, new, versions)
    else:
        yield from _clause_edits(old, new, versions)


def _branch_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Located]:
    manners = {id(query): _manner(operation) for side in (old, new) for operation, query in branches(side)}
    pairing = Pairing.of(*([query for _, query in branches(side)] for side in (old, new)))
    pairing.by_key(versions.old.text_key, versions.new.text_key)
    if len(pairing.removed) == len(pairing.added):
        pairing.by_key(lambda _: "in order")
    for before, after in pairing.by_likeness(words_of, 0.3).pairs:
        was, now = manners[id(before)], manners[id(after)]
        if was and now and was != now:
            yield Located(Edit(f"changed {was} to {now}", "grouping"))
        alone = before is old or after is new  # then its CTEs are compared already
        yield from (_clause_edits if alone else query_edits)(before, after, versions)
    for verb, singles in (("added", pairing.added), ("removed", pairing.removed)):
        for query in singles:
            kind = (manners[id(query)] or "union").split()[0]
            yield Located(Edit(f"{verb} {'a' if kind == 'union' else 'an'} {kind} branch{that_reads(query)}", "source"))
    if isinstance(old, exp.SetOperation) and isinstance(new, exp.SetOperation):
        yield from map(Located, _plain_clause_edits(old, new, versions))


def _clause_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Located]:
    sources, versions = paired_sources(old, new, versions)
    for was, now in sources.pairs:
        if isinstance(was, exp.Subquery) and isinstance(now, exp.Subquery):
            yield from query_edits(was.this, now.this, versions)
        yield from map(Located, source_edits(was, now, versions))
    edits = [lone_source("added", each, versions.new) for each in sources.added]
    edits += [lone_source("removed", each, versions.old) for each in sources.removed]
    filters = [
        [term for key in _FILTERS if side.args.get(key) for term in terms(side.args[key].this)] for side in (old, new)
    ]
    edits += of_kind(versions.conditions(filters[0], filters[1], "filter"), "filter")
    edits += [*_grouping_edits(old, new, versions), *_plain_clause_edits(old, new, versions)]
    yield from map(Located, [*edits, *column_edits(old, new, versions)])


def _grouping_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Edit]:
    before, after = _grouping_keys(old), _grouping_keys(new)
    keys = versions.unmatched(before, after)
    was, now = _key_list(before, versions.old), _key_list(after, versions.new)
    if was == now or not (keys.added or keys.removed):
        return
    if not before or not after:
        yield Edit(f"added grouping by {now}" if after else f"removed grouping by {was}", "grouping")
    elif len(was + now) <= 120:
        yield Edit(f"changed grouping from {was} to {now}", "grouping")
    else:
        if keys.added:
            yield Edit(f"now also groups by {_key_list(keys.added, versions.new)}", "grouping")
        if keys.removed:
            yield Edit(f"no longer groups by {_key_list(keys.removed, versions.old)}", "grouping")


def _grouping_keys(select: exp.Expr) -> list[exp.Expr]:
    """Positions are replaced by the columns they stand for."""
    if not (group := select.args.get("group")):
        return []
    keys = []
    for key in group.iter_expressions():
        is_position = isinstance(key, exp.Literal) and key.is_int and 0 < int(key.name) <= len(select.expressions)
        keys.append(select.expressions[int(key.name) - 1].unalias() if is_position else key)
    return keys or [exp.var("all")]


def _key_list(keys: Sequence[exp.Expr], side: Side) -> str:
    return shortened(
        ", ".join(alias_of(key.parent) if isinstance(key.parent, exp.Alias) else side.quote(key) for key in keys)
    )


def _plain_clause_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Edit]:
    for key, kind in _PLAIN_CLAUSES.items():
        if not (key == "distinct" and isinstance(old, exp.SetOperation)):
            kind = "filter" if key == "order" and new.args.get("limit") else kind
            yield from of_kind(clause_changes(old.args.get(key), new.args.get(key), versions), kind)


def _is_read(cte: exp.Expr) -> bool:
    clause = cte.parent
    if not clause or not clause.parent:
        return True

    def tables(node: exp.Expr) -> set[str]:
        return {table_name(each) for each in node.walk(prune=lambda part: part is clause) if names_a_table(each)}

    needed = tables(clause.parent)
    for other in reversed(clause.expressions):
        if alias_of(other) in needed:
            needed |= tables(other.this)
    return alias_of(cte) in needed


def _manner(operation: exp.SetOperation | None) -> str:
    if operation is None:
        return ""
    return (
        operation.key + " all" * (not operation.args.get("distinct")) + " by name" * bool(operation.args.get("by_name"))
    )
