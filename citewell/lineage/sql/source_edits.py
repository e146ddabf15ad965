"""Says in words how two FROM clauses differ."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from citewell.lineage.sql.expression_edits import Side, Versions, listed_argument
from citewell.lineage.sql.fingerprints import fingerprint, terms
from citewell.lineage.sql.pairing import Pairing, words_of
from citewell.lineage.sql.relations import listed
from citewell.lineage.sql.scopes import plain_name, table_name
from citewell.lineage.sql.sources import join_kind
from citewell.lineage.sql.values import Edit, EditKind
from citewell.lineage.sql.wording import shortened


def paired_sources(old: exp.Expr, new: exp.Expr, versions: Versions) -> tuple[Pairing[exp.Expr], Versions]:
    """Which source became which, and the versions with that knowledge of their aliases."""
    before, after = _sources(old), _sources(new)
    sources = Pairing.of(before, after)
    sources.by_key(
        lambda each: (_label(each, versions.old), alias_of(each)), lambda each: (_label(each), alias_of(each))
    )
    sources.by_key(lambda each: _label(each, versions.old), _label).by_key(lambda each: alias_of(each) or None)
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
    return sources, versions


def source_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> list[Edit]:
    was, now = _shown(old, versions.old), _shown(new, versions.new)
    edits = []
    if type(old) is type(new) and not (names_a_table(old) or names_a_table(new) or isinstance(new, exp.Subquery)):
        edits += of_kind(_argument_edits(old, new, versions), "source")
    elif _label(old, versions.old) != _label(new):
        edits.append(Edit(f"now reads {now} in place of {was}", "source"))
    elif was != now and not _is_cte(new):
        edits.append(Edit(f"follows the rename of {was} to {now}", "rename"))
    if alias_of(old) != alias_of(new) and _label(old, versions.old) == _label(new):
        text = f"renamed alias {alias_of(old)} to {alias_of(new)}" if old.alias and new.alias else ""
        edits.append(
            Edit(text or f"{'added' if new.alias else 'removed'} alias {alias_of(new) or alias_of(old)}", "rename")
        )
    for key in ("pivots", "sample", "version", "when"):
        edits += of_kind(clause_changes(old.args.get(key), new.args.get(key), versions), "source")
    joins = [source.parent for source in (old, new) if isinstance(source.parent, exp.Join)]
    if len(joins) == 1:
        edits.append(Edit(f"now joins to {now}" if joins[0] is new.parent else f"now starts from {now}", "join"))
    elif joins:
        if (kinds := [join_kind(join) for join in joins])[0] != kinds[1]:
            edits.append(Edit(f"changed the join to {now} from {kinds[0]} to {kinds[1]}", "join"))
        conditions = [terms(join.args.get("on")) + (join.args.get("using") or []) for join in joins]
        edits += of_kind(
            versions.conditions(conditions[0], conditions[1], "condition", f" in the join to {now}"), "join"
        )
    return edits


def _argument_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[str]:
    """For a list of values, an array or a table function."""
    pairing = versions.unmatched(_made_by(old), _made_by(new)).by_likeness(words_of, 0.5).by_elimination()
    what = "the list of values" if isinstance(new, exp.Values) else "what it reads"
    for was, now in pairing.pairs:
        yield from versions.parts(was, now, what) or ["changed {} to {} in {}".format(*versions.whole(was, now), what)]
    yield from (f"added {shortened(versions.new.quote(item))} to {what}" for item in pairing.added)
    yield from (f"removed {shortened(versions.old.quote(item))} from {what}" for item in pairing.removed)


def lone_source(verb: str, source: exp.Expr, side: Side) -> Edit:
    join = source.parent
    if not isinstance(join, exp.Join):
        return Edit(f"{'now' if verb == 'added' else 'no longer'} reads {_shown(source, side)}", "source")
    text = f"{verb} {join_kind(join)} join to {_shown(source, side)}"
    if using := join.args.get("using"):
        text += f" using ({shortened(', '.join(map(plain_name, using)))})"
    return Edit(text + (f" on {shortened(side.quote(join.args['on']))}" if join.args.get("on") else ""), "join")


def clause_changes(
    old: exp.Expr | list[exp.Expr] | None, new: exp.Expr | list[exp.Expr] | None, versions: Versions
) -> Iterator[str]:
    before, after = listed_argument(old), listed_argument(new)
    pairing = versions.unmatched(before, after).by_likeness(words_of, 0.5).by_elimination()
    yield from ("changed {} to {}".format(*versions.whole(*pair)) for pair in pairing.pairs)
    yield from (f"added {shortened(versions.new.quote(clause))}" for clause in pairing.added)
    yield from (f"removed {shortened(versions.old.quote(clause))}" for clause in pairing.removed)


def of_kind(texts: Iterable[str], kind: EditKind) -> list[Edit]:
    return [Edit(text, kind) for text in texts]


def ctes_of(node: exp.Expr) -> list[exp.Expr]:
    return list(node.args["with_"].expressions) if node.args.get("with_") else []


def _sources(node: exp.Expr) -> list[exp.Expr]:
    first = [node.args["from_"].this] if node.args.get("from_") else listed_argument(node.args.get("using"))
    return [*first, *(join.this for holder in (*first, node) for join in holder.args.get("joins") or ())]


def alias_of(node: exp.Expr) -> str:
    return shortened(node.alias.lower())


def _handle(source: exp.Expr) -> str:
    """What qualifies its columns."""
    return alias_of(source) or plain_name(source)


def names_a_table(source: exp.Expr) -> bool:
    return isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier | exp.Dot)


def _is_cte(table: exp.Expr) -> bool:
    name, node = table_name(table), table.parent
    while node and name not in map(alias_of, ctes_of(node)):
        node = node.parent
    return node is not None


def _made_by(source: exp.Expr) -> list[exp.Expr]:
    return source.expressions or [source.this]


def _label(source: exp.Expr, side: Side | None = None) -> object:
    if names_a_table(source):
        return side.name(source) if side else table_name(source)
    if isinstance(source, exp.Subquery):
        return "subquery"
    return fingerprint(_made_by(source), lambda node: hash(plain_name(node)) if isinstance(node, exp.Column) else None)


def _shown(source: exp.Expr, side: Side) -> str:
    if names_a_table(source):
        return shortened(table_name(source))
    if isinstance(source, exp.Subquery):
        return f"a subquery{that_reads(source)}"
    text = ", ".join(map(side.quote, _made_by(source)))
    return shortened(f"{source.key}({text})" if source.expressions else text)


def _key_columns(source: exp.Expr) -> frozenset[str]:
    join = source.parent
    keys = [*terms(join.args.get("on")), *(join.args.get("using") or ())] if isinstance(join, exp.Join) else []
    return frozenset(word for key in keys for word in words_of(key)) - {_handle(source)}


def that_reads(query: exp.Expr) -> str:
    names = [table_name(table) for table in query.find_all(exp.Table, bfs=False) if names_a_table(table)]
    return f" that reads {shortened(listed(names))}" if names else ""
