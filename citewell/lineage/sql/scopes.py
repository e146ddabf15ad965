"""What a name means at one place in a query."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from citewell.lineage.sql.relations import Field, Relation, Rest, Trail, combined, one_of
from citewell.lineage.sql.tokens import has_placeholder, with_placeholders

_WITHOUT_STRUCTS = {"snowflake", "tsql", "fabric", "oracle", "postgres", "mysql", "sqlite", "teradata"}
_BUILT_IN_VALUES = {
    *("current_user", "current_role", "current_schema", "session_user", "sysdate", "systimestamp"),
    *("rownum", "rowid", "nextval", "currval", "default"),
}


@dataclass
class Context:
    """What the whole of one statement shares."""

    dialect: str
    table: Callable[[str], Relation]
    variables: Mapping[str, Trail]
    sightings: set[tuple[str, str]]  # (table, column) pairs that the text proves to exist
    guessed: bool = False  # a name was resolved without proof, which a later sighting may supply
    reads: list[tuple[int, str]] = field(default_factory=list)  # each with its place in the text
    digests: dict[int, int] = field(default_factory=dict)  # by the id of an expression
    outline: list[int] = field(default_factory=list)  # a digest of every SELECT, used or not, that ignores its names


@dataclass(frozen=True)
class Source:
    name: str  # the alias, or else the dotted name
    relation: Relation


@dataclass
class Scope:
    context: Context
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    outer: "Scope | None" = None
    sources: list[Source] = field(default_factory=list)
    shared: dict[str, Trail] = field(default_factory=dict)  # the columns of USING
    aliases: dict[str, Trail] = field(default_factory=dict)  # the output columns that are visible by now
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    quoted_whole: set[str] = field(default_factory=set)  # `p.d.t` in BigQuery, where t.a.b is then a column t
    tables: Counter[str] = field(default_factory=Counter)

    def inner(self) -> "Scope":
        return Scope(self.context, self.ctes, self)

    def add(self, name: str, relation: Relation) -> Source:
        if self.sources:  # the same column through another join is another value
            leading = next(iter(relation.tables), "")
            relation = relation.shifted(hash((leading, self.tables[leading])))
        self.tables.update(relation.tables or [""])
        self.sources.append(Source(name, relation))
        return self.sources[-1]

    def source(self, name: str) -> Relation | None:
        exact = (source for source in self.sources if source.name == name)
        by_ending = (
            source
            for source in self.sources
            if source.name and (source.name.endswith(f".{name}") or name.endswith(f".{source.name}"))
        )
        if found := next(exact, None) or next(by_ending, None):
            return found.relation
        return self.outer.source(name) if self.outer else None

    def everything(self) -> Relation:
        """What a bare `*` stands for."""
        fields = [Field(*shared) for shared in self.shared.items()]
        rests: list[Rest] = []
        for source in self.sources:
            rests += [replace(rest, place=rest.place + len(fields)) for rest in source.relation.rests]
            fields += [each for each in source.relation.fields if each.name not in self.shared]
        in_order = all(source.relation.in_order for source in self.sources) and not (self.shared and rests)
        return Relation(tuple(fields), tuple(rests), in_order=in_order)

    def resolve(self, parts: Sequence[str]) -> Trail:
        """The value of a dotted name. Parts after the column are fields within it."""
        for length in range(1 + (len(parts) > 2 and self._is_quoted_whole(parts[0])), len(parts)):
            if (length == 1 or not self._is_column(parts[0])) and (relation := self.source(".".join(parts[:length]))):
                trail = self.among([relation], parts[length]) or _missing(".".join(parts[: length + 1]))
                return _within(trail, parts[length + 1 :])
        name = parts[0]
        if name.startswith("{{"):
            return Trail(digest=hash(tuple(parts))).doubting(f"The template's {name} is not filled in.")
        if name in self.context.variables and not self._is_column(name):
            return _within(self.context.variables[name], parts[1:])
        if (
            has_placeholder(name)
            or name[:1] in ("@", "$")
            or (parts[-1] in _BUILT_IN_VALUES and not self._is_column(name))
        ):
            return Trail(digest=hash(tuple(parts)))
        if len(parts) > 1 and self.context.dialect in _WITHOUT_STRUCTS and not self._is_column(name):
            return _missing(".".join(parts))
        return _within(self._unqualified(name) or _missing(name), parts[1:])

    def among(self, relations: Sequence[Relation], name: str) -> Trail | None:
        """The column of that name in whichever of the relations has it."""
        if proven := self._proven(relations, name):
            return proven
        rests = _open_to(relations, name)
        if len(likely := [rest for rest in rests if not rest.unlikely]) == 1:
            self.context.sightings.update((table, name) for table in likely[0].tables)
        self.context.guessed |= len(likely) > 1
        return one_of(rests, name) if rests else None

    def _unqualified(self, name: str) -> Trail | None:
        relations = [source.relation for source in self.sources]
        if known := self.shared.get(name) or self._proven(relations, name):
            return known
        if name in self.aliases:
            return self.aliases[name]
        rests = _open_to(relations, name)
        names_row = not rests or (self.context.dialect == "bigquery" and not self._is_quoted_whole(name))
        if names_row and (row := self.source(name)):
            return row.whole_row()
        if self.outer and not any(rest.tables or rest.rivals for rest in rests):
            aliased_elements = all(rest.unlikely for rest in rests)
            if (aliased_elements or self.outer._is_column(name)) and (outside := self.outer._unqualified(name)):
                return outside
        if self.outer and self.outer.sources and len(rests) == 1:  # it may be the outer query's, so it proves nothing
            return rests[0].column(name)
        return self.among(relations, name)

    def _proven(self, relations: Sequence[Relation], name: str) -> Trail | None:
        if named := [relation.named[name] for relation in relations if name in relation.named]:
            return named[0] if len(named) == 1 else combined(named)
        sightings = self.context.sightings
        seen = [rest for rest in _open_to(relations, name) if any((table, name) in sightings for table in rest.tables)]
        return one_of(seen, name) if seen else None

    def _is_quoted_whole(self, name: str) -> bool:
        return name in self.quoted_whole or bool(self.outer and self.outer._is_quoted_whole(name))

    def _is_column(self, name: str) -> bool:
        here = name in self.aliases or self._proven([source.relation for source in self.sources], name)
        return bool(here or (self.outer and self.outer._is_column(name)))


def plain_name(node: exp.Expr) -> str:
    return with_placeholders(node.name).lower()


def table_name(table: exp.Expr) -> str:
    """Dotted and unquoted. T-SQL's temporary tables and table variables keep their sign."""
    if isinstance(table, exp.Schema):
        table = table.this
    if not isinstance(table, exp.Table):
        return plain_name(table)
    last = table.this
    if isinstance(last, exp.Parameter):
        return "@" + plain_name(last)
    if isinstance(last, exp.DynamicIdentifier) and last.this.is_string:
        return plain_name(last.this).replace('"', "")
    is_temporary = isinstance(last, exp.Expr) and (last.args.get("temporary") or last.args.get("global_"))
    return "#" * bool(is_temporary) + ".".join(filter(None, map(plain_name, table.parts)))


def _open_to(relations: Sequence[Relation], name: str) -> list[Rest]:
    return [rest for relation in relations for rest in relation.rests if name not in rest.dropped]


def _within(trail: Trail, path: Sequence[str]) -> Trail:
    return combined([trail], tuple(path)) if path else trail


def _missing(name: str) -> Trail:
    return Trail(digest=hash(name)).doubting(f"Column {name} is in none of the tables that the query reads.")
