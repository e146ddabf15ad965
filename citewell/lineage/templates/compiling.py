"""Compiles a template after rewriting it, so that loops, joins and comparisons pay from the budget too."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jinja2 import Template, TemplateSyntaxError, nodes
from jinja2.visitor import NodeTransformer

from citewell.core.errors import one_line
from citewell.lineage.templates.lines import with_line_mark
from citewell.lineage.templates.sandbox import COMPARED, SANDBOX, STEP, TEXT, WEIGHED
from citewell.lineage.templates.scanning import Call

MAX_SOURCE = 1_000_000
_MAX_NODES = 50_000
_MAX_CACHED_SOURCE = 100_000


@dataclass(frozen=True)
class Compiled:
    template: Template | None
    error: str = ""  # why there is no template
    calls: tuple[Call, ...] = ()  # of ref and source with literal arguments, in every branch
    assigned: frozenset[str] = frozenset()
    problems: tuple[str, ...] = ()


def compiled(text: str, keeps_lines: bool = False) -> Compiled:
    return (_cached if len(text) <= _MAX_CACHED_SOURCE else _compile)(text, keeps_lines)


def _compile(text: str, keeps_lines: bool) -> Compiled:
    if len(text) > MAX_SOURCE:
        return Compiled(None, "it is too long")
    try:
        tree = SANDBOX.parse(text)
        found = list(_walk(tree))
        if len(found) > _MAX_NODES:
            return Compiled(None, "it is too long")
        calls = tuple(call for node in found if isinstance(node, nodes.Call) and (call := _literal_call(node)))
        assigned = frozenset(node.name for node in found if isinstance(node, nodes.Name) and node.ctx != "load")
        if keeps_lines:
            _mark_lines(tree.body)
        meter = _Meter()
        tree = meter.visit(tree).set_environment(SANDBOX)
        return Compiled(SANDBOX.from_string(tree), "", calls, assigned, tuple(dict.fromkeys(meter.problems)))
    except TemplateSyntaxError as error:
        return Compiled(None, f"line {error.lineno}: {one_line(error.message or error, 200)}")
    except (RecursionError, MemoryError):  # the second is how Python's parser says the same
        return Compiled(None, "it is nested too deeply")
    except Exception as error:  # Python refuses some of what Jinja accepts, such as a break outside a loop
        return Compiled(None, one_line(error, 200))


_cached = functools.lru_cache(maxsize=4096)(_compile)


def _walk(root: nodes.Node) -> Iterator[nodes.Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting.extend(reversed(list(node.iter_child_nodes())))


def _literal_call(call: nodes.Call) -> Call | None:
    if not isinstance(call.node, nodes.Name) or call.node.name not in ("ref", "source") or call.dyn_args:
        return None
    given = [("", arg) for arg in call.args] + [(keyword.key, keyword.value) for keyword in call.kwargs]
    literals = tuple((key, str(value.value)) for key, value in given if isinstance(value, nodes.Const))
    return Call(call.node.name, literals) if len(literals) == len(given) else None


def _mark_lines(body: list[nodes.Node]) -> None:
    """Only text that goes straight to the output is marked, never text that a template could work on."""
    for node in body:
        if isinstance(node, nodes.If):
            _mark_lines([*node.body, *node.elif_, *node.else_])
        elif isinstance(node, nodes.Output):
            for part in node.nodes:
                if isinstance(part, nodes.TemplateData):
                    part.data = with_line_mark(part.data, part.lineno)


def _through(name: str, node: Any, *args: int) -> Any:
    return nodes.Filter(node, name, [nodes.Const(arg) for arg in args], [], None, None, lineno=node.lineno)


def _unless_literal(name: str, node: Any) -> Any:
    is_short = isinstance(node, nodes.Const) and len(str(node.value)) < 100  # covered by the step it is part of
    return node if is_short or isinstance(node, nodes.TemplateData) else _through(name, node)


def _paid(node: nodes.Node, value: nodes.Expr) -> Any:
    """`value`, after paying for one pass over the node."""
    parts = list(_walk(node))
    return _through(
        STEP, value, len(parts), sum(len(part.data) for part in parts if isinstance(part, nodes.TemplateData))
    )


class _Meter(NodeTransformer):
    def __init__(self) -> None:
        self.problems: list[str] = []

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        if isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends):
            name = node.template.value if isinstance(node.template, nodes.Const) else "another file"
            self.problems.append(f"Line {node.lineno} brings in {name}, which is not read.")
            return None
        super().generic_visit(node)
        match node:
            case nodes.For() | nodes.Macro() | nodes.CallBlock():
                node.body.insert(
                    0, nodes.ExprStmt(_paid(node, nodes.Const(None, lineno=node.lineno)), lineno=node.lineno)
                )
                if isinstance(node, nodes.For) and node.test:
                    node.test = _paid(node.test, node.test)  # type: ignore[arg-type]
            case nodes.Output() | nodes.Concat():
                node.nodes = [_unless_literal(TEXT, part) for part in node.nodes]
            case nodes.Compare() | nodes.Operand():
                node.expr = _unless_literal(COMPARED, node.expr)
            case nodes.Getitem(arg=nodes.Slice()) | nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _through(WEIGHED, node)
            case nodes.Getitem():
                node.arg = _unless_literal(WEIGHED, node.arg)
            case nodes.Block() | nodes.ScopedEvalContextModifier():
                return nodes.Scope(node.body, lineno=node.lineno)
        if isinstance(node, nodes.CallBlock):  # Jinja would output its result unconverted and unpaid
            return nodes.FilterBlock(
                [node], nodes.Filter(None, TEXT, [], [], None, None, lineno=node.lineno), lineno=node.lineno
            )
        return node
