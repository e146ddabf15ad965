"""The items between SELECT and FROM."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from citewell.lineage.sql.relations import Relation
from citewell.lineage.sql.scopes import plain_name


def output_name(item: exp.Expr, place: int) -> str:
    if isinstance(item, exp.Alias):
        return plain_name(item.args["alias"])
    while isinstance(item, exp.Cast | exp.Paren):
        item = item.this
    return plain_name(item) if isinstance(item, exp.Column | exp.Dot) else f"_col_{place}"


def aliased_items(select: exp.Select) -> Iterator[exp.Expr]:
    excluded = {plain_name(column) for column in select.args.get("exclude") or ()}
    for item in select.expressions:
        if (
            isinstance(item, exp.Alias)
            and not isinstance(item.this, exp.Columns)
            and item.alias.lower() not in excluded
        ):
            yield item


def is_aggregate(item: exp.Expr) -> bool:
    nodes = item.walk(prune=lambda node: isinstance(node, exp.Window | exp.Query | exp.Column))
    return any(isinstance(node, exp.AggFunc) for node in nodes)


def without(relation: Relation, names: set[str]) -> Relation:
    if not names:
        return relation
    fields = tuple(each for each in relation.fields if each.name not in names)
    rests = tuple(
        replace(
            rest,
            dropped=rest.dropped | names,
            place=sum(name not in names for name, _ in relation.fields[: rest.place]),
        )
        for rest in relation.rests
    )
    return Relation(fields, rests, in_order=relation.in_order)
