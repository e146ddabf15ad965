"""The database and schema that a script's USE statements give to the names after them."""

from dataclasses import dataclass, replace

from citewell.lineage.sql.parsing import Statement
from citewell.lineage.sql.values import Flow, Origin

# Where `USE x` picks a database, with the schema that a bare name then means. Elsewhere it picks a schema.
_USUAL_SCHEMA = {"tsql": "dbo", "fabric": "dbo", "snowflake": "public"}
_KINDS = ("database", "catalog", "schema", "role", "warehouse", "secondary")


@dataclass(frozen=True)
class Defaults:
    database: str = ""
    schema: str = ""

    def after(self, statement: Statement, dialect: str) -> "Defaults":
        if not statement.tokens or statement.tokens[0].key != "use":
            return self
        words = [token.text.strip('"`[]').lower() for token in statement.tokens[1:] if token.text not in '.;[]"`']
        kind = words.pop(0) if len(words) > 1 and words[0] in _KINDS else ""
        if kind in _KINDS[3:] or not 1 <= len(words) <= 2 or not all(map(str.isidentifier, words)):
            return self
        if len(words) == 2:
            return Defaults(*words)
        if kind == "catalog" or (kind != "schema" and dialect in _USUAL_SCHEMA):
            return Defaults(words[0], _USUAL_SCHEMA.get(dialect, ""))
        return replace(self, schema=words[0])

    def name(self, table: str) -> str:
        if table.startswith(("dbt_", "#", "@")) or table.count(".") > 1 or not ("." in table or self.schema):
            return table
        return ".".join(filter(None, (self.database, self.schema * ("." not in table), table)))

    def applied_to(self, flow: Flow) -> Flow:
        def names(tables: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(map(self.name, tables)))

        def origins(found: tuple[Origin, ...]) -> tuple[Origin, ...]:
            return tuple(Origin(self.name(origin.table), origin.column) for origin in found)

        return replace(
            flow,
            target=flow.target and self.name(flow.target),
            reads=names(flow.reads),
            probes=names(flow.probes),
            passes=names(flow.passes),
            columns={name: origins(found) for name, found in flow.columns.items()},
            filters=origins(flow.filters),
            joins=origins(flow.joins),
        )
