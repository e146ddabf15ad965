"""The placeholder names of models and sources, and dbt's relation and column objects."""

import re
import zlib
from typing import Any

from citewell.lineage.declarations import Ref
from citewell.lineage.templates.values import PREFIX, Record, nothing

MODELS, SOURCES = "dbt_ref", "dbt_source"
_NO_DATABASE = f"{PREFIX}_database"  # a model's placeholder has two parts, but templates spell out three
_SPELT_OUT = re.compile(rf"{_NO_DATABASE}\.(?={MODELS}\.)")


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def plain_name(name: str) -> str:
    """A name that needs no quotes. A changed name gets a digest, so that `a-b` and `a_b` stay apart."""
    if re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        return name
    return f"_{re.sub(r'[^a-z0-9_]', '_', name)}_{digest(name)}"


def with_placeholders_whole(sql: str) -> str:
    return _SPELT_OUT.sub("", sql)


def referenced_model(*names: Any, v: Any = None, version: Any = None, **_: Any) -> Ref:
    if len(names) not in (1, 2):
        raise TypeError("ref takes a model's name, or a package's and a model's")
    version = v if version is None else version
    name = str(names[-1]) if version is None else f"{names[-1]}_v{version}"
    return Ref("model", name.lower(), str(names[0]).lower() if len(names) == 2 else "")


def source_parts(source_name: Any, table_name: Any) -> tuple[str, str]:
    return str(source_name).lower(), str(table_name).lower()


class Relation(Record):
    def __init__(self, database: Any = None, schema: Any = None, identifier: Any = None, **_: Any) -> None:
        parts = {"database": database, "schema": schema, "identifier": identifier}
        self.text = with_placeholders_whole(".".join(str(part) for part in parts.values() if part is not None))
        is_placeholder = self.text.startswith((f"{MODELS}.", f"{SOURCES}."))

        def include(**wanted: Any) -> Relation:
            if is_placeholder and wanted.get("identifier", True):  # half a placeholder would stand for nothing
                return self
            return Relation(**{key: part for key, part in parts.items() if wanted.get(key, True)})

        members = {
            **parts,
            **dict.fromkeys(("name", "table"), identifier),
            **dict.fromkeys(("is_view", "is_cte", "is_materialized_view"), False),
            "project": database,
            "dataset": schema,
            "type": "table",
            "is_table": True,
            "metadata": {"type": "Relation"},
            "render": lambda: self.text,
            "include": include,
            "quote": lambda **_: self,
            "incorporate": lambda path=None, **_: Relation(**parts | (path or {})),
            "replace_path": lambda **path: Relation(**parts | path),
            "without_identifier": lambda: Relation(database, schema),
            "information_schema": lambda view=None: Relation(None, "information_schema", view),
            "get": lambda key, default=None: members.get(key, default) if key in (*parts, "metadata") else default,
        }
        super().__init__(self.text, members)


def model_relation(ref: Ref) -> Relation:
    if ref.project:
        return Relation(MODELS, plain_name(ref.project), plain_name(ref.name))
    return Relation(_NO_DATABASE, MODELS, plain_name(ref.name))


def column(name: Any, dtype: Any = "varchar", *_: Any, **__: Any) -> Record:
    return Record(
        str(name),
        {
            **dict.fromkeys(("name", "column", "quoted"), name),
            **dict.fromkeys(("dtype", "data_type"), dtype),
            **dict.fromkeys(("is_number", "is_numeric", "is_integer", "is_float"), lambda: False),
            **dict.fromkeys(("char_size", "numeric_precision", "numeric_scale")),
            "is_string": lambda: True,
            "string_size": lambda: 256,
            "literal": nothing,
        },
    )
