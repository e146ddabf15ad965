"""Says in words how two lists of columns differ."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from citewell.lineage.sql.expression_edits import Side, Versions
from citewell.lineage.sql.pairing import Pairing
from citewell.lineage.sql.scopes import plain_name
from citewell.lineage.sql.select_lists import output_name
from citewell.lineage.sql.values import Edit
from citewell.lineage.sql.wording import shortened


class _Column(NamedTuple):
    name: str  # empty if it has none
    value: exp.Expr
    replaces: bool = False  # one that a `*` would give


def column_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Edit]:
    """For the list of a SELECT, the assignments of an UPDATE or a MERGE, or the definitions of a table."""
    before, after = list(_columns(old)), list(_columns(new))
    pairing = Pairing.of(before, after)
    pairing.by_key(
        lambda each: (each.name, versions.old.text_key(each.value)),
        lambda each: (each.name, versions.new.text_key(each.value)),
    )
    pairing.by_key(lambda each: each.name or None)
    pairing.by_key(lambda each: versions.old.text_key(each.value), lambda each: versions.new.text_key(each.value))
    pairing.by_key(lambda each: versions.old.meaning(each.value), lambda each: versions.new.meaning(each.value))
    pairing.by_key(lambda each: None if each.name else "unnamed")
    for was, now in pairing.pairs:
        if not versions.same(was.value, now.value):
            texts = versions.value(was.value, now.value, shortened(now.name) or "a column")
            yield from (Edit(text, "value") for text in texts)
        elif was.name != now.name:
            yield Edit(f"renamed column {_shown(was, versions.old)} to {_shown(now, versions.new)}", "rename")
    yield from (_addition(column, versions.new) for column in pairing.added)
    yield from (_removal(column, versions.old) for column in pairing.removed)
    places = {id(column): place for columns in (before, after) for place, column in enumerate(columns)}
    order = [place for _, place in sorted((places[id(was)], places[id(now)]) for was, now in pairing.pairs)]
    if order != sorted(order):
        yield Edit("changed the order of the columns", "other")
    yield from _star_edits(old, new, versions)


def _addition(column: _Column, side: Side) -> Edit:
    if column.replaces:
        return Edit(f"changed {shortened(column.name)} to {shortened(side.quote(column.value))}", "value")
    return Edit(f"added column {_shown(column, side)}", "added_column")


def _removal(column: _Column, side: Side) -> Edit:
    if column.replaces:
        return Edit(f"no longer replaces {shortened(column.name)} with {shortened(side.quote(column.value))}", "value")
    return Edit(f"removed column {_shown(column, side)}", "removed_column")


def _columns(node: exp.Expr) -> Iterator[_Column]:
    if isinstance(node, exp.Insert) and isinstance(node.this, exp.Tuple) and isinstance(node.expression, exp.Tuple):
        yield from map(_Column, map(plain_name, node.this.expressions), node.expression.expressions)
    for item in node.expressions if isinstance(node, exp.Select | exp.Update | exp.Schema) else ():
        if star := _star(item):
            yield from (_Column(output_name(each, 0), each.unalias(), True) for each in star.args.get("replace") or ())
            yield from (_Column(output_name(each, 0), each.unalias()) for each in star.args.get("rename") or ())
        elif isinstance(node, exp.Update):
            yield _Column(plain_name(item.this), item.expression)
        elif isinstance(node, exp.Schema):
            yield _Column(plain_name(item), item)
        else:
            name = output_name(item, 0)
            yield _Column("" if name == "_col_0" else name, item.unalias())


def _shown(column: _Column, side: Side) -> str:
    return shortened(column.name or side.quote(column.value))


def _star(item: exp.Expr) -> exp.Star | None:
    star = item.this if isinstance(item, exp.Column) else item.expression if isinstance(item, exp.Dot) else item
    return star if isinstance(star, exp.Star) else None


def _star_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Edit]:
    def owner(item: exp.Expr, side: Side) -> object:
        if isinstance(item, exp.Dot):
            return side.text_key(item.this)
        return side.aliases.get(item.text("table").lower(), item.text("table").lower())

    def shown(item: exp.Expr, side: Side) -> str:
        name = side.quote(item.this) if isinstance(item, exp.Dot) else item.text("table").lower()
        return shortened(f"{name}.*") if name else "*"

    def left_out(item: exp.Expr) -> list[str]:
        star = _star(item)
        return [shortened(plain_name(column)) for column in (star and star.args.get("except_")) or ()]

    stars = Pairing.of(*([item for item in side.expressions if _star(item)] for side in (old, new)))
    stars.by_key(lambda item: owner(item, versions.old), lambda item: owner(item, versions.new))
    yield from (Edit(f"now selects {shown(item, versions.new)}", "added_column") for item in stars.added)
    yield from (Edit(f"no longer selects {shown(item, versions.old)}", "removed_column") for item in stars.removed)
    for was, now in stars.pairs:
        yield from (
            Edit(f"removed column {name}", "removed_column") for name in left_out(now) if name not in left_out(was)
        )
        yield from (Edit(f"added column {name}", "added_column") for name in left_out(was) if name not in left_out(now))
