"""Jinja's sandbox, narrowed to listed members of plain values, with every operation paid from the budget."""

import datetime
import functools
import json
from collections.abc import Callable, Iterator, Mapping, MappingView
from typing import Any

from jinja2 import ChainableUndefined, Undefined, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment, SandboxedFormatter
from jinja2.utils import Namespace

from citewell.lineage.templates.budget import budget
from citewell.lineage.templates.costs import FILTER_COSTS, METHOD_COSTS, pay_for_format_field, pay_for_operator
from citewell.lineage.templates.values import Record, Routine, Unknown, Value, arguments_of


class Returned(Exception):
    """dbt's `return`, on its way to the macro's caller."""

    def __init__(self, value: Any = "") -> None:
        self.value = value


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MEMBERS: dict[type, frozenset[str]] = {
    str: _names(
        "capitalize casefold center count endswith find format index isalnum isalpha isdecimal isdigit isidentifier "
        "islower isnumeric isspace isupper join ljust lower lstrip partition removeprefix removesuffix replace rfind "
        "rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title upper zfill"
    ),
    list: _names("append clear copy count extend index insert pop remove reverse sort"),
    tuple: _names("count index grouper list"),
    dict: _names("clear copy get items keys pop setdefault update values"),
    datetime.date: _names(
        "astimezone date day hour isoformat isoweekday minute month replace second strftime weekday year"
    ),
    datetime.timedelta: _names("days seconds total_seconds"),
    LoopContext: _names(
        "changed cycle depth depth0 first index index0 last length nextitem previtem revindex revindex0"
    ),
}
_CHEAP_METHODS = _names("append extend get setdefault update")  # their work does not grow with their owner
_LIST_FILTERS = _names(
    "batch dictsort groupby join list map max min reject rejectattr reverse select selectattr slice sort sum unique"
)
_CHEAP_FILTERS = _names("count first last length")
_OTHER_FILTERS = _names(
    "abs capitalize center float format indent int items lower replace round string title trim truncate upper"
)
_PLAIN_TESTS = _names("boolean callable false float integer iterable mapping none number sameas sequence string true")


class _Formatter(SandboxedFormatter):
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        budget().spend(5)
        budget().weigh(value)
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        pay_for_format_field(value, format_spec)
        return str(value) if isinstance(value, Value) else super().format_field(value, format_spec)


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(SandboxedEnvironment.default_binop_table)

    def __init__(self) -> None:
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            undefined=ChainableUndefined,
            keep_trailing_newline=True,
            optimized=False,  # the optimiser would run filters while compiling
        )
        self.globals.clear()
        filters = {name: self.filters[name] for name in _LIST_FILTERS | _OTHER_FILTERS} | _DBT_FILTERS
        self.filters = (
            {name: _paid_filter(name, function) for name, function in filters.items()}
            | {name: self.filters[name] for name in _CHEAP_FILTERS}
            | {"default": _default, "d": _default, STEP: _step, TEXT: _text, WEIGHED: _weighed, COMPARED: _compared}
        )
        tests: dict[str, Any] = self.tests
        tests |= {
            name: _paid_filter(name, test, is_test=True) for name, test in tests.items() if name not in _PLAIN_TESTS
        }
        tests |= {"defined": _is_defined, "undefined": lambda value: not _is_defined(value)}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Value):
            return obj.member(attribute)
        if any(isinstance(obj, kind) and attribute in names for kind, names in _MEMBERS.items()):
            found = getattr(obj, attribute, self.undefined(name=attribute))
            is_method = callable(getattr(type(obj), attribute, None))
            return Routine(attribute, function=functools.partial(self._method, obj, attribute)) if is_method else found
        members = obj._Namespace__attrs if isinstance(obj, Namespace) else obj
        if isinstance(members, dict) and attribute in members:
            return members[attribute]
        if attribute.startswith("__"):
            raise SecurityError(f"the attribute {attribute} is not allowed")
        return self.undefined(obj=obj, name=attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        budget().spend(1)
        if isinstance(obj, str | list | tuple | dict | Unknown):
            try:
                return obj[argument]
            except (TypeError, LookupError):
                pass
        if isinstance(argument, Unknown):
            return argument
        return self.getattr(obj, argument) if isinstance(argument, str) else self.undefined(name="item")

    def _method(self, owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
        budget().weigh((args, kwargs) if name in _CHEAP_METHODS else (owner, args, kwargs))
        if name == "extend":
            budget().spend(len(args[0]))  # a string becomes an item for each character
        if isinstance(owner, str):
            args = tuple(str(arg) if isinstance(arg, Value) else arg for arg in args)
            if name == "format":
                return _Formatter(self).vformat(owner, args, kwargs)
            if name == "join":
                args = ([str(item) for item in args[0]],)
        if name in METHOD_COSTS:
            METHOD_COSTS[name](owner, *args, **kwargs)
        result = getattr(owner, name)(*args, **kwargs)
        return result if name in _CHEAP_METHODS else _settled(result)

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        kwargs.pop("_loop_vars", None)
        kwargs.pop("_block_vars", None)
        budget().spend(5 + len(args) + len(kwargs))
        if isinstance(__obj, Routine):
            return __obj(*args, **kwargs)
        if isinstance(__obj, Macro | LoopContext):
            return run_macro(__obj, args, kwargs)
        if not isinstance(__obj, Record | Unknown | Undefined):
            raise TypeError(f"a {type(__obj).__name__} cannot be called")
        budget().weigh((args, kwargs))
        return _settled(__obj(*args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        pay_for_operator(operator, left, right)
        for unknown, other in ((left, right), (right, left)):
            if isinstance(unknown, Unknown) and not (operator == "%" and isinstance(left, str)):
                if operator == "+" and isinstance(other, str):
                    return f"{left}{right}"
                if operator == "+" and isinstance(other, list):
                    return [*left, *right]
                return unknown.given((("", operator), ("", other)))
        return _settled(super().call_binop(context, operator, left, right))


def run_macro(macro: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    with budget().deeper():
        try:
            return macro(*args, **kwargs)
        except Returned as returned:
            if not getattr(macro, "name", None):  # a call block or a loop returns from the macro around it
                raise
            return returned.value


def _settled(result: Any) -> Any:
    """Lazy results become lists: they could hide work, and they print their address."""
    if isinstance(result, Iterator | MappingView):
        result = list(result)  # type: ignore[arg-type]
    budget().weigh(result)
    return result


def _paid_filter(name: str, function: Callable[..., Any], is_test: bool = False) -> Callable[..., Any]:
    start = int(hasattr(function, "jinja_pass_arg"))  # Jinja passes some filters its own state first

    @functools.wraps(function)
    def paid(*args: Any, **kwargs: Any) -> Any:
        value, rest = args[start], args[start + 1 :]
        budget().spend(5)
        budget().weigh((value, rest, kwargs))
        if name in _LIST_FILTERS:
            if isinstance(value, LoopContext):
                raise TypeError("loop is not a list")
            budget().spend(len(value) if isinstance(value, str | list | tuple | dict) else 0)
        elif isinstance(value, Unknown) and is_test:
            value.compared()
        elif isinstance(value, Unknown):
            return value.given(arguments_of(rest, kwargs))
        if name in FILTER_COSTS:
            FILTER_COSTS[name](value, *rest, **kwargs)
        return _settled(function(*args, **kwargs))

    return paid


def _is_defined(value: Any) -> bool:
    return not (isinstance(value, Undefined) or (isinstance(value, Unknown) and value.kind == "name"))


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return value if _is_defined(value) and (not boolean or value) else default_value


def to_json(value: Any, default: Any = None, sort_keys: bool = False, **_: Any) -> str:
    return json.dumps(value, default=str, sort_keys=sort_keys, ensure_ascii=False)


# Outside YAML, dbt's conversions leave a value as it is.
_DBT_FILTERS: dict[str, Callable[..., Any]] = {
    **{name: lambda value: value for name in ("as_bool", "as_native", "as_number", "as_text", "safe")},
    "tojson": to_json,
}

# The compiler adds these filters. They take the context only so that Jinja never runs them while compiling.
STEP, TEXT, WEIGHED, COMPARED = "<step>", "<text>", "<weighed>", "<compared>"


@pass_context
def _step(_: Context, value: Any, steps: int, characters: int) -> Any:
    budget().spend(abs(int(steps)), abs(int(characters)))
    return value


@pass_context
def _weighed(_: Context, value: Any) -> Any:
    budget().weigh(value)
    return value


@pass_context
def _compared(_: Context, value: Any) -> Any:
    if isinstance(value, Unknown):
        value.compared()
    budget().weigh(value)
    return value


@pass_context
def _text(_: Context, value: Any) -> str:
    budget().weigh(value)
    return str(value)


SANDBOX = _Sandbox()
