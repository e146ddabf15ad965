"""The part of dbt's context that is the same for every model: Python's helpers, made bounded and repeatable."""

import datetime
import hashlib
import json
import math
import re
from collections.abc import Callable
from typing import Any

from jinja2.utils import Namespace

from citewell.lineage.templates.budget import MAX_STEPS, LimitError, budget
from citewell.lineage.templates.relations import Relation, column
from citewell.lineage.templates.sandbox import Returned, to_json
from citewell.lineage.templates.values import Record, Routine, exposed, nothing

_NOW = datetime.datetime(2030, 1, 1, tzinfo=datetime.UTC)  # fixed, so that a text always renders the same
_REPEATED_GROUP = re.compile(r"\)[*+{]|\(\?(#|[a-z]*x)")  # comments and verbose patterns could hide one
_BACK_REFERENCE = re.compile(r"\\[1-9]|\(\?P=")
_COMPARISONS_IN_A_STEP = 1000


def _return(data: Any = "") -> None:
    raise Returned(data)


def _range(*bounds: Any) -> list[int]:
    numbers = range(*bounds)
    budget().spend(len(numbers))
    return list(numbers)


def _from_json(string: Any, default: Any = None) -> Any:
    try:
        return json.loads(string) if isinstance(string, str) else string
    except ValueError:
        return default


def _zip(*lists: Any, default: Any = None) -> list[Any]:
    budget().spend(sum(map(len, lists)))
    return list(zip(*lists, strict=False))


def _set(value: Any = (), default: Any = None) -> list[Any]:
    """In the order given: a real set's order differs from run to run."""
    return list(dict.fromkeys(value))


def _product(*lists: Any) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = [()]
    for items in lists:
        budget().spend(len(rows) * len(items) * len(lists))
        rows = [(*row, item) for row in rows for item in items]
    return rows


def _chain(*lists: Any) -> list[Any]:
    return [item for items in lists for item in items]


def _pattern(pattern: str, text: str, flags: int = 0) -> re.Pattern[str]:
    """Matching cannot be interrupted, so it is paid for by the most that backtracking could cost."""
    bare = re.sub(r"\\.", "_", pattern, flags=re.DOTALL)
    if len(pattern) > 500 or _REPEATED_GROUP.search(bare) or _BACK_REFERENCE.search(pattern):
        raise ValueError("a regular expression could take too long")
    repeats = sum(map(bare.count, "*+{"))
    choices = 2 ** len(re.findall(r"(?<![(*+])\?", bare))
    for group in bare.split("("):
        choices *= group.count("|") + 1
    choices = max(choices, 2 ** min(bare.count("|"), bare.count("(")))
    ways = math.comb(len(text) + repeats + 1, repeats + 1)  # to share the text out between the start and the repeats
    steps = ways * choices * len(pattern) // _COMPARISONS_IN_A_STEP
    if steps > MAX_STEPS // 10:
        raise ValueError("a regular expression could take too long")
    budget().spend(steps + 10 * len(pattern))
    return re.compile(pattern, flags & (re.IGNORECASE | re.MULTILINE | re.DOTALL))


def _matcher(method: str) -> Callable[..., Any]:
    def run(pattern: str, string: Any, flags: int = 0) -> Any:
        text = str(string)
        regex = _pattern(pattern, text, flags)
        if "(?=" in pattern or "(?<" in pattern:  # groups that look around may each hold the whole text
            budget().spend(0, len(text) ** 2 * regex.groups)
        budget().spend(0, len(text) * regex.groups)
        found = getattr(regex, method)(text)
        if not isinstance(found, re.Match):
            return found

        def group(index: int | str = 0) -> Any:
            return found.group(index)

        return Record("match", {"group": group, "groups": found.groups, "start": found.start, "end": found.end})

    return run


def _substitute(pattern: str, repl: str, string: Any, count: int = 0, flags: int = 0) -> str:
    text = str(string)

    def expand(found: re.Match[str]) -> str:
        budget().spend(5 + len(repl), len(repl) + repl.count("\\") * len(text))
        return found.expand(repl)

    return _pattern(pattern, text, flags).sub(expand, text, count)


def _class(kind: type, **members: Any) -> Record:
    return Record(kind.__name__, members, function=kind)


def _now(tz: Any = None) -> datetime.datetime:
    return _NOW if tz else _NOW.replace(tzinfo=None)


def _parse_time(text: str, format: str) -> datetime.datetime:
    if len(text) + len(format) > 200:
        raise LimitError("it uses too long a format")
    budget().spend(1000)
    return datetime.datetime.strptime(text, format)


_DATETIME = {
    "datetime": _class(
        datetime.datetime,
        **dict.fromkeys(("now", "utcnow", "today"), _now),
        strptime=_parse_time,
        fromisoformat=datetime.datetime.fromisoformat,
    ),
    "date": _class(datetime.date, today=_NOW.date, fromisoformat=datetime.date.fromisoformat),
    "timedelta": _class(datetime.timedelta),
    "timezone": Record("timezone", {"utc": datetime.UTC}),
}
_RE = {
    **{method: _matcher(method) for method in ("match", "search", "fullmatch", "findall", "split")},
    **{flag: int(re.RegexFlag[flag]) for flag in ("I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL")},
    "sub": _substitute,
    "escape": re.escape,
}
_MODULES: dict[str, dict[str, Any]] = {
    "datetime": _DATETIME,
    "re": _RE,
    "pytz": {"timezone": lambda _: datetime.UTC, "utc": datetime.UTC, "UTC": datetime.UTC},
    "itertools": {"product": _product, "chain": _chain},
}
_COLUMN = {
    "create": column,
    "from_description": column,
    "translate_type": lambda name: "varchar" if str(name).lower() == "string" else name,
    "string_type": lambda size: f"varchar({size})",
    "numeric_type": lambda name, precision, scale: f"{name}({precision}, {scale})",
}
_FUNCTIONS = {
    **dict.fromkeys(("log", "print", "debug", "write", "store_result", "set_sql_header"), nothing),
    **dict.fromkeys(("zip", "zip_strict"), _zip),
    **dict.fromkeys(("set", "set_strict"), _set),
    **dict.fromkeys(("tojson", "toyaml"), to_json),  # JSON is YAML
    "return": Routine("return", function=_return),
    "range": _range,
    "dict": dict,
    "namespace": Namespace,
    "fromjson": _from_json,
    "local_md5": lambda text: hashlib.md5(str(text).encode(), usedforsecurity=False).hexdigest(),
    "modules": Record("modules", {name: Record(name, members) for name, members in _MODULES.items()}),
    "api": Record(
        "api",
        {"Relation": Record("Relation", {"create": Relation}), "Column": Record("Column", _COLUMN, function=column)},
    ),
    "flags": Record("flags", {"FULL_REFRESH": False, "STORE_FAILURES": False, "EMPTY": False, "WHICH": "run"}),
    "run_started_at": _NOW,
    "invocation_id": "00000000-0000-0000-0000-000000000000",
    "thread_id": "Thread-1",
    "dbt_version": "1.10.0",
}
FUNCTIONS = {name: exposed(name, value) for name, value in _FUNCTIONS.items()}
