"""The placeholder names of models and sources, and dbt's relation and column objects."""

import functools
import re
import zlib
from typing import Any

import sqlglot
from sqlglot import Dialect, exp

from citewell.lineage.declarations import Ref
from citewell.lineage.templates.budget import budget
from citewell.lineage.templates.values import PREFIX, Record, Value

_MODELS, SOURCES = "dbt_ref", "dbt_source"
_DIALECTS = (
    "bigquery",
    "clickhouse",
    "databricks",
    "duckdb",
    "mysql",
    "oracle",
    "redshift",
    "snowflake",
    "trino",
    "tsql",
)
_NO_DATABASE = f"{PREFIX}_database"  # a model's placeholder has two parts, but templates spell out three
PLACEHOLDER = re.compile(rf"\b(?:{_MODELS}|{SOURCES})(?:\.\w+){{1,2}}")
_AFTER_KEYWORD = re.compile(rf"(?i)\b(from|join)(?=(?:{_MODELS}|{SOURCES})\.)")  # legal where dbt quotes its names
_SPELT_OUT = re.compile(rf"{_NO_DATABASE}\.(?={_MODELS}\.)")


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def plain_name(name: str) -> str:
    """A name that needs no quotes. A changed name gets a digest, so that `a-b` and `a_b` stay apart."""
    if re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        return f"_{name}_" if _is_reserved(name) else name
    return f"_{re.sub(r'[^a-z0-9_]', '_', name)}_{digest(name)}"


@functools.lru_cache(maxsize=4096)
def _is_reserved(name: str) -> bool:
    """Even after a dot, as a table's or a schema's name."""
    if name.upper() not in _keywords():
        return False
    try:
        queries = [sqlglot.parse_one(f"select 1 from a.{name}.{name} t", read=dialect) for dialect in _DIALECTS]
    except sqlglot.errors.SqlglotError:
        return True
    return any([(table.db, table.name) for table in query.find_all(exp.Table)] != [(name, name)] for query in queries)


@functools.cache
def _keywords() -> frozenset[str]:
    return frozenset(word for name in _DIALECTS for word in Dialect.get_or_raise(name).tokenizer_class.KEYWORDS)


def with_placeholders_whole(sql: str) -> str:
    return _AFTER_KEYWORD.sub(r"\1 ", _SPELT_OUT.sub("", sql))


def referenced_model(*names: Any, v: Any = None, version: Any = None, **_: Any) -> Ref:
    if len(names) not in (1, 2):
        raise TypeError("ref takes a model's name, or a package's and a model's")
    version = v if version is None else version
    name = str(names[-1]) if version is None else f"{names[-1]}_v{version}"
    return Ref("model", name.lower(), str(names[0]).lower() if len(names) == 2 else "")


def source_parts(source_name: Any, table_name: Any) -> tuple[str, str]:
    return str(source_name).lower(), str(table_name).lower()


class Relation(Value):
    def __init__(self, database: Any = None, schema: Any = None, identifier: Any = None, **_: Any) -> None:
        self._parts = {"database": database, "schema": schema, "identifier": identifier}
        self.text = with_placeholders_whole(".".join(str(part) for part in self._parts.values() if part is not None))
        budget().weigh(self.text)

    def member(self, name: str) -> Any:
        parts = self._parts
        data = {
            **parts,
            **dict.fromkeys(("name", "table"), parts["identifier"]),
            **dict.fromkeys(("is_view", "is_cte", "is_materialized_view"), False),
            "project": parts["database"],
            "dataset": parts["schema"],
            "type": "table",
            "is_table": True,
            "metadata": {"type": "Relation"},
        }
        methods = {
            "render": lambda: self.text,
            "include": self._include,
            "quote": lambda **_: self,
            "incorporate": lambda path=None, **_: Relation(**parts | (path or {})),
            "replace_path": lambda **path: Relation(**parts | path),
            "without_identifier": lambda: Relation(parts["database"], parts["schema"]),
            "information_schema": lambda view=None: Relation(None, "information_schema", view),
            "get": data.get,
        }
        return Record(self.text, data | methods).member(name)

    def _include(self, **wanted: Any) -> "Relation":
        if PLACEHOLDER.fullmatch(self.text) and wanted.get("identifier", True):  # half of one would stand for nothing
            return self
        return Relation(**{key: part for key, part in self._parts.items() if wanted.get(key, True)})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Relation) and other.text == repr(self)

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        budget().weigh(self.text)
        return self.text


def model_relation(ref: Ref) -> Relation:
    if ref.project:
        return Relation(_MODELS, plain_name(ref.project), plain_name(ref.name))
    return Relation(_NO_DATABASE, _MODELS, plain_name(ref.name))


def column(name: Any, dtype: Any = "varchar", *_: Any, **__: Any) -> Record:
    budget().spend(50)
    return Record(
        str(name),
        {
            **dict.fromkeys(("name", "column"), name),
            **dict.fromkeys(("dtype", "data_type"), dtype),
            **dict.fromkeys(("is_number", "is_numeric", "is_integer", "is_float"), lambda: False),
            **dict.fromkeys(("char_size", "numeric_precision", "numeric_scale")),
            "quoted": f'"{name}"',
            "is_string": lambda: True,
            "string_size": lambda: 256,
        },
    )
