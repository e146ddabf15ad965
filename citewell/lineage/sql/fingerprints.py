"""A number for a syntax tree that ignores how it is written. Numbers are comparable within one process only."""

from collections.abc import Callable

from sqlglot import exp

StandIn = Callable[[exp.Expr], int | None]

_CASELESS = (exp.Identifier, exp.Var, exp.Anonymous, exp.AnonymousAggFunc, exp.Placeholder)


def fingerprint(part: object, stand_in: StandIn = lambda _: None) -> int:
    """`stand_in` sees each node from the top down, and may give a number to use for all that is below it."""
    if isinstance(part, list):
        return hash(tuple([fingerprint(item, stand_in) for item in part]))
    if not isinstance(part, exp.Expr):
        return hash(str(part).lower())
    node = unwrapped(part)
    if (given := stand_in(node)) is not None:
        return given
    if isinstance(node, exp.Identifier):
        return hash(node.name.lower())
    if isinstance(node, exp.And | exp.Or):
        return hash((node.key, *sorted([fingerprint(term, stand_in) for term in terms(node, type(node))])))
    return fingerprint_of_arguments(node, stand_in)


def fingerprint_of_arguments(node: exp.Expr, stand_in: StandIn, without: tuple[str, ...] = ()) -> int:
    parts = []
    for name, argument in node.args.items():
        if argument is None or argument is False or name in without or (isinstance(argument, list) and not argument):
            continue
        if isinstance(argument, str):
            if isinstance(node, exp.Join) and name == "kind" and argument.lower() in ("inner", "outer"):
                continue
            if name == "this" and not isinstance(node, _CASELESS):
                parts.append((name, hash(argument)))
                continue
        parts.append((name, fingerprint(argument, stand_in)))
    return hash((node.key, *sorted(parts)))


def unwrapped(node: exp.Expr) -> exp.Expr:
    """Without parentheses that add nothing to the tree."""
    while isinstance(node, exp.Paren) or (
        isinstance(node, exp.Subquery) and not any(value for name, value in node.args.items() if name != "this")
    ):
        node = node.this
    return node


def terms(condition: exp.Expr | None, connector: type[exp.Expr] = exp.And) -> list[exp.Expr]:
    """The operands of a chain of AND (or of OR), however long and however bracketed."""
    found, waiting = [], [condition] if condition else []
    while waiting:
        node = waiting.pop()
        if isinstance(inner := unwrapped(node), connector):
            waiting += [inner.expression, inner.this]
        else:
            found.append(node)
    return found


def branches(query: exp.Expr) -> list[tuple[exp.SetOperation | None, exp.Expr]]:
    """The queries of a chain of set operations, each with the operation that adds it. Anything else is one branch."""
    found: list[tuple[exp.SetOperation | None, exp.Expr]] = []
    while isinstance(query, exp.SetOperation):
        found.append((query, query.expression))
        query = query.this
    return [(None, query), *reversed(found)]
