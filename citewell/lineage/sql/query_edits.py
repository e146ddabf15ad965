"""Says in words how two versions of a query differ, clause by clause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from citewell.lineage.sql.column_edits import column_edits
from citewell.lineage.sql.expression_edits import Side, Versions
from citewell.lineage.sql.fingerprints import branches, fingerprint, terms, unwrapped
from citewell.lineage.sql.pairing import Pairing, words_of
from citewell.lineage.sql.relations import listed
from citewell.lineage.sql.scopes import plain_name, table_name
from citewell.lineage.sql.sources import join_kind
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


def query_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Located]:
    """For a query, or for a statement that has CTEs and clauses of its own."""
    old, new = unwrapped(old), unwrapped(new)
    ctes = Pairing.of(_ctes(old), _ctes(new))
    several = max(len(ctes.removed), len(ctes.added)) > 1
    ctes.by_key(_alias).by_key(lambda cte: fingerprint(cte.this)).by_likeness(lambda cte: words_of(cte.this), 0.7)
    names = {_alias(before): _alias(after) for before, after in ctes.pairs}
    versions = replace(versions, old=replace(versions.old, tables={**versions.old.tables, **names}))
    for before, after in sorted(ctes.pairs, key=lambda pair: pair[1].index or 0):
        if _alias(before) != _alias(after):
            yield Located(Edit(f"renamed CTE {_alias(before)} to {_alias(after)}", "rename"))
        for found in query_edits(before.this, after.this, versions):
            yield replace(found, cte=found.cte or _alias(after) * several)
    for verb, singles in (("added", ctes.added), ("removed", ctes.removed)):
        yield from (Located(Edit(f"{verb} CTE {_alias(cte)}{_reading(cte.this)}", "other")) for cte in singles)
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
            yield Located(Edit(f"{verb} {'a' if kind == 'union' else 'an'} {kind} branch{_reading(query)}", "source"))
    if isinstance(old, exp.SetOperation) and isinstance(new, exp.SetOperation):
        yield from map(Located, _plain_clause_edits(old, new, versions))


def _clause_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Located]:
    before, after = _sources(old), _sources(new)
    sources = Pairing.of(before, after)
    sources.by_key(lambda each: (_label(each, versions.old), _alias(each)), lambda each: (_label(each), _alias(each)))
    sources.by_key(lambda each: _label(each, versions.old), _label).by_key(lambda each: _alias(each) or None)
    sources.by_key(lambda each: None if isinstance(each.parent, exp.Join) else "first")
    sources.by_key(lambda each: _key_columns(each) or None)
    old_aliases = {_handle(was): _handle(now) for was, now in sources.pairs}
    new_aliases = {}
    if before and after and min(len(before), len(after)) == 1:  # a lone table's columns need no qualifier
        for was, now in sources.pairs:
            old_aliases[_handle(was)] = new_aliases[_handle(now)] = ""
    versions = Versions(
        replace(versions.old, aliases={**versions.old.aliases, **old_aliases}),
        replace(versions.new, aliases={**versions.new.aliases, **new_aliases}),
    )
    for was, now in sources.pairs:
        yield from _source_edits(was, now, versions)
    edits = [_single_source("added", each, versions.new) for each in sources.added]
    edits += [_single_source("removed", each, versions.old) for each in sources.removed]
    filters = [
        [term for key in _FILTERS if side.args.get(key) for term in terms(side.args[key].this)] for side in (old, new)
    ]
    edits += _as(versions.conditions(filters[0], filters[1], "filter"), "filter")
    edits += [*_grouping_edits(old, new, versions), *_plain_clause_edits(old, new, versions)]
    yield from map(Located, [*edits, *column_edits(old, new, versions)])


def _source_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Located]:
    was, now = _shown(old, versions.old), _shown(new, versions.new)
    edits = []
    if isinstance(old, exp.Subquery) and isinstance(new, exp.Subquery):
        yield from query_edits(old.this, new.this, versions)
    elif _label(old, versions.old) != _label(new):
        edits.append(Edit(f"now reads {now} in place of {was}", "source"))
    elif was != now and not _is_cte(new):
        edits.append(Edit(f"follows the rename of {was} to {now}", "rename"))
    if _alias(old) != _alias(new) and _label(old, versions.old) == _label(new):
        text = f"renamed alias {_alias(old)} to {_alias(new)}" if old.alias and new.alias else ""
        edits.append(
            Edit(text or f"{'added' if new.alias else 'removed'} alias {_alias(new) or _alias(old)}", "rename")
        )
    for key in ("pivots", "sample", "version", "when"):
        edits += _as(_clause_change(old.args.get(key), new.args.get(key), versions), "source")
    joins = [source.parent for source in (old, new) if isinstance(source.parent, exp.Join)]
    if len(joins) == 1:
        edits.append(Edit(f"now joins to {now}" if joins[0] is new.parent else f"now starts from {now}", "join"))
    elif joins:
        if (kinds := [join_kind(join) for join in joins])[0] != kinds[1]:
            edits.append(Edit(f"changed the join to {now} from {kinds[0]} to {kinds[1]}", "join"))
        conditions = [terms(join.args.get("on")) + (join.args.get("using") or []) for join in joins]
        edits += _as(versions.conditions(conditions[0], conditions[1], "condition", f" in the join to {now}"), "join")
    yield from map(Located, edits)


def _single_source(verb: str, source: exp.Expr, side: Side) -> Edit:
    join = source.parent
    if not isinstance(join, exp.Join):
        return Edit(f"{'now' if verb == 'added' else 'no longer'} reads {_shown(source, side)}", "source")
    text = f"{verb} {join_kind(join)} join to {_shown(source, side)}"
    if using := join.args.get("using"):
        text += f" using ({shortened(', '.join(map(plain_name, using)))})"
    return Edit(text + (f" on {shortened(side.quote(join.args['on']))}" if join.args.get("on") else ""), "join")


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
        ", ".join(_alias(key.parent) if isinstance(key.parent, exp.Alias) else side.quote(key) for key in keys)
    )


def _plain_clause_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Edit]:
    for key, kind in _PLAIN_CLAUSES.items():
        if not (key == "distinct" and isinstance(old, exp.SetOperation)):
            kind = "filter" if key == "order" and new.args.get("limit") else kind
            yield from _as(_clause_change(old.args.get(key), new.args.get(key), versions), kind)


def _clause_change(
    old: exp.Expr | list[exp.Expr] | None, new: exp.Expr | list[exp.Expr] | None, versions: Versions
) -> Iterator[str]:
    before, after = (clause if isinstance(clause, list) else [clause] if clause else [] for clause in (old, new))
    pairing = versions.unmatched(before, after).by_likeness(words_of, 0.5).by_elimination()
    yield from ("changed {} to {}".format(*versions.whole(*pair)) for pair in pairing.pairs)
    yield from (f"added {shortened(versions.new.quote(clause))}" for clause in pairing.added)
    yield from (f"removed {shortened(versions.old.quote(clause))}" for clause in pairing.removed)


def _as(texts: Iterable[str], kind: EditKind) -> list[Edit]:
    return [Edit(text, kind) for text in texts]


def _ctes(node: exp.Expr) -> list[exp.Expr]:
    return list(node.args["with_"].expressions) if node.args.get("with_") else []


def _sources(node: exp.Expr) -> list[exp.Expr]:
    using = node.args.get("using") or []
    first = [node.args["from_"].this] if node.args.get("from_") else using if isinstance(using, list) else [using]
    return [*first, *(join.this for holder in (*first, node) for join in holder.args.get("joins") or ())]


def _alias(node: exp.Expr) -> str:
    return shortened(node.alias.lower())


def _handle(source: exp.Expr) -> str:
    """What qualifies its columns."""
    return _alias(source) or plain_name(source)


def _is_named(source: exp.Expr) -> bool:
    return isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier | exp.Dot)


def _is_cte(table: exp.Expr) -> bool:
    name, node = table_name(table), table.parent
    while node and name not in map(_alias, _ctes(node)):
        node = node.parent
    return node is not None


def _made_by(source: exp.Expr) -> list[exp.Expr]:
    return source.expressions or [source.this]


def _label(source: exp.Expr, side: Side | None = None) -> object:
    if _is_named(source):
        return side.name(source) if side else table_name(source)
    if isinstance(source, exp.Subquery):
        return "subquery"
    return fingerprint(_made_by(source), lambda node: hash(plain_name(node)) if isinstance(node, exp.Column) else None)


def _shown(source: exp.Expr, side: Side) -> str:
    if _is_named(source):
        return shortened(table_name(source))
    if isinstance(source, exp.Subquery):
        return f"a subquery{_reading(source)}"
    text = ", ".join(map(side.quote, _made_by(source)))
    return shortened(f"{source.key}({text})" if source.expressions else text)


def _key_columns(source: exp.Expr) -> frozenset[str]:
    join = source.parent
    keys = [*terms(join.args.get("on")), *(join.args.get("using") or ())] if isinstance(join, exp.Join) else []
    return frozenset(word for key in keys for word in words_of(key)) - {_handle(source)}


def _reading(query: exp.Expr) -> str:
    names = [table_name(table) for table in query.find_all(exp.Table, bfs=False) if _is_named(table)]
    return f" that reads {shortened(listed(names))}" if names else ""


def _manner(operation: exp.SetOperation | None) -> str:
    if operation is None:
        return ""
    return (
        operation.key + " all" * (not operation.args.get("distinct")) + " by name" * bool(operation.args.get("by_name"))
    )
