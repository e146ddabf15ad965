"""Reads a FROM clause into a scope: tables, subqueries, joins, arrays and pivots."""

from abc import ABC, abstractmethod
from dataclasses import replace

from sqlglot import exp

from citewell.lineage.sql.fingerprints import fingerprint, terms
from citewell.lineage.sql.relations import Field, Relation, Rest, Trail, combined, table_relation
from citewell.lineage.sql.scopes import Scope, plain_name, table_name
from citewell.lineage.sql.tokens import has_placeholder, with_placeholders

_FLATTEN_COLUMNS = ("seq", "key", "path", "index", "value", "this")
_NAMES = (exp.Identifier, exp.Dot, exp.Parameter, exp.Placeholder)
_SELF_CONTAINED_FUNCTIONS = (
    "gener",
    "range",
    "split",
    "json",
    "xml",
    "regexp",
    "string_to",
    "each",
    "stack",
    "numbers",
)


class SourceReader(ABC):
    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope) -> Relation: ...

    @abstractmethod
    def value(self, node: exp.Expr, scope: Scope) -> Trail: ...

    def read(self, node: exp.Expr, scope: Scope) -> list[Trail]:
        """Adds a source, and any joined to it, to the scope. Returns what they add to the rows."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table | exp.Subquery) and not node.alias:
            return self.read(node.this, scope) + self.read_joins(node, scope)
        name, relation = self._relation(node, scope)
        if not isinstance(node, exp.Unnest | exp.Lateral | exp.TableFromRows):
            relation = relation.renamed(column_names(node))
        if node.meta.get("quoted_table") and not node.alias:
            scope.quoted_whole.add(plain_name(node))
        name = node.alias.lower() or name
        for pivot in node.args.get("pivots") or ():
            relation = self._pivoted(pivot, name, relation, scope)
            name = pivot.alias.lower() or name
        scope.add(name, relation)
        versions = [
            node.args[key] for key in ("sample", "version", "when", "partition", "changes") if node.args.get(key)
        ]
        return [relation.rows, *(Trail(digest=fingerprint(each)) for each in versions), *self.read_joins(node, scope)]

    def read_joins(self, node: exp.Expr, scope: Scope) -> list[Trail]:
        rows = [trail for lateral in node.args.get("laterals") or () for trail in self.read(lateral, scope)]
        for join in node.args.get("joins") or ():
            count = len(scope.sources)
            joined = self.read(join.this, scope)
            keys = self._shared_columns(join, scope, count)
            keys += [self.value(term, scope) for key in ("on", "match_condition") for term in terms(join.args.get(key))]
            matching = combined(sorted(keys, key=lambda key: key.digest)).used_as("join")
            rows.append(combined([*joined, matching], join_kind(join)))
            if join.kind in ("SEMI", "ANTI") and join.side != "RIGHT":
                del scope.sources[count:]
        return rows

    def _shared_columns(self, join: exp.Join, scope: Scope, count: int) -> list[Trail]:
        left = [source.relation for source in scope.sources[:count]]
        right = [source.relation for source in scope.sources[count:]]
        names = [plain_name(column) for column in join.args.get("using") or ()]
        keys = []
        if join.method == "NATURAL":
            names = [name for relation in right for name in relation.named if any(name in each.named for each in left)]
            if any(relation.rests for relation in left + right):
                keys.append(Trail().doubting("A natural join is on columns that are not known."))
        for name in names:
            earlier = scope.shared.get(name) or scope.among(left, name) or Trail()
            later = scope.among(right, name) or Trail()
            keys.append(combined([earlier, later]))
            scope.shared[name] = {"RIGHT": later, "FULL": keys[-1]}.get(join.side, earlier)
        return keys

    def _relation(self, node: exp.Expr, scope: Scope) -> tuple[str, Relation]:
        inner = node.this
        if isinstance(node, exp.Values):
            return "", self._values(node, scope)
        if isinstance(node, exp.Pivot):
            return "", self._pivoted(node, *self._relation(inner, scope), scope)
        if isinstance(node, exp.Subquery):
            return "", self.query(inner, scope.outer or scope)
        if isinstance(node, exp.Lateral) and isinstance(inner, exp.Query):
            relation = self.query(inner, scope).renamed(column_names(node) or column_names(inner))
            return inner.alias.lower(), replace(relation, rows=combined([relation.rows], node.args.get("cross_apply")))
        if isinstance(inner, exp.SemanticView):
            return "", self._semantic_view(inner, scope)
        if isinstance(node, exp.TableFromRows) and inner.is_string:
            return plain_name(inner), self._table(plain_name(inner), inner, scope)
        if isinstance(node, exp.Table) and _is_named(node):
            name = table_name(node)
            path = name.split(".")
            if len(path) > 1 and scope.context.dialect in ("bigquery", "redshift") and _is_alias(path[0], scope):
                return path[-1], _elements(scope.resolve(path), [node.alias.lower() or path[-1]], has_fields=True)
            return name, scope.ctes.get(name) or self._table(name, node, scope)
        return "", self._function(node, scope)

    def _table(self, name: str, node: exp.Expr, scope: Scope) -> Relation:
        if name == "dual":
            return Relation()
        places = [part.meta.get("start", 0) for part in node.this.walk()] if isinstance(node, exp.Table) else []
        scope.context.reads.append((max(places, default=node.meta.get("start", 0)), name))
        relation = scope.context.table(name)
        if has_placeholder(name.rpartition(".")[2]):
            return replace(relation, rows=relation.rows.doubting(f"The name of {name} is settled only when it runs."))
        return relation

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        columns = [combined(self.value(cell, scope) for cell in cells) for cells in zip(*rows, strict=False)]
        fields = tuple(Field(f"column{place}", trail) for place, trail in enumerate(columns, 1))
        return Relation(fields, rows=Trail(digest=hash(("values", len(rows)))))

    def _function(self, node: exp.Expr, scope: Scope) -> Relation:
        """Rows made by a function: its columns are made from its arguments."""
        call = node if isinstance(node, exp.Unnest) or not isinstance(node.this, exp.Expr) else node.this
        names = column_names(node) or column_names(call)
        is_unnest = isinstance(call, exp.Unnest)
        trails = [self.value(argument, scope) for argument in (call.expressions if is_unnest else [call])]
        trail = combined(trails, bool(node.args.get("outer")))
        if is_unnest:
            has_fields = scope.context.dialect in ("bigquery", "") or not names
            relation = _elements(trail, names or [node.alias.lower()] * bool(node.alias), has_fields=has_fields)
            if len(trails) == len(names) > 1:
                relation = replace(relation, fields=tuple(map(Field, names, trails)))
            if offset := call.args.get("offset"):
                position = Field(plain_name(offset) if isinstance(offset, exp.Expr) else "offset", trail.shifted(-1))
                relation = replace(relation, fields=(*relation.fields, position))
            return relation
        if isinstance(call, exp.Explode) and not names and scope.context.dialect in ("snowflake", ""):
            names = list(_FLATTEN_COLUMNS)
        called = call.expression if isinstance(call, exp.Dot) else call
        is_own = isinstance(called, exp.Anonymous) and not any(
            w in called.name.lower() for w in _SELF_CONTAINED_FUNCTIONS
        )
        if is_own or isinstance(called, exp.ReadCSV | exp.ReadParquet | exp.Var | exp.Literal | exp.DynamicIdentifier):
            what = (
                called.name
                if isinstance(called, exp.Anonymous | exp.Var | exp.Literal)
                else "a file or a computed name"
            )
            trail = trail.doubting(
                f"Rows come from {with_placeholders(what).lower()}, whose own sources are not known."
            )
        for table in call.find_all(exp.Table):
            if _is_named(table) and not isinstance(table.parent, exp.From | exp.Join):
                given = self._relation(table, scope)[1]
                trail = combined([trail, given.rows, given.whole_row()])
        if not names and node.alias and isinstance(call, exp.GenerateSeries):
            names = [node.alias.lower()]
        return _elements(trail, names, has_fields=not names)

    def _semantic_view(self, view: exp.SemanticView, scope: Scope) -> Relation:
        name = table_name(view.this)
        rows = self._table(name, view.this, scope).rows
        members = table_relation(name, None, name).rests[0]

        def made_from(node: exp.Expr) -> Trail:
            return combined((members.column(plain_name(each)) for each in node.find_all(exp.Column)), fingerprint(node))

        items = [item for kind in ("dimensions", "facts", "metrics") for item in view.args.get(kind) or ()]
        fields = tuple(Field(item.alias_or_name.lower(), made_from(item)) for item in items)
        deciding = [*(view.args.get("dimensions") or ()), *filter(None, [view.args.get("where")])]
        return Relation(fields, (members,), combined([rows, *(made_from(node).used_as("filter") for node in deciding)]))

    def _pivoted(self, pivot: exp.Pivot, name: str, relation: Relation, outer: Scope) -> Relation:
        scope = outer.inner()
        scope.add(name, relation)
        choices = [choice for choice in pivot.args.get("fields") or () if isinstance(choice, exp.In)]
        rests: list[Rest] = []
        if pivot.args.get("unpivot"):
            used = [item for choice in choices for item in choice.expressions] if choices else pivot.expressions
            fields = self._unpivoted_columns(pivot, choices, used, scope)
        else:
            aggregates = pivot.expressions if choices else pivot.args.get("using") or []
            keys = [choice.this for choice in choices] or pivot.expressions
            used = [*aggregates, *keys]
            cells = [combined(self.value(node, scope) for node in (aggregate, *keys)) for aggregate in aggregates]
            names = [plain_name(column) for column in pivot.args.get("columns") or ()] if cells else []
            fields = [Field(label, cells[place % len(cells)].shifted(hash(label))) for place, label in enumerate(names)]
            if not fields or any(isinstance(item, exp.PivotAny | exp.Query) for c in choices for item in c.expressions):
                fields, rests = [], [Rest((), combined(cells))]
        consumed = frozenset(plain_name(column) for node in used for column in node.find_all(exp.Column))
        kept = [each for each in relation.fields if each.name not in consumed]
        if group := pivot.args.get("group"):
            kept = [Field(plain_name(key), self.value(key, scope)) for key in group.expressions]
        else:
            rests += [replace(rest, dropped=rest.dropped | consumed, place=len(kept)) for rest in relation.rests]
        rows = combined([relation.rows, relation.contents()], fingerprint(pivot))
        result = Relation((*kept, *fields), tuple(rests), rows, relation.tables)
        names = column_names(pivot)
        if names and rests and fields:  # the list ends with the new columns, whatever comes before them
            return replace(result, fields=(*kept, *map(Field, names[-len(fields) :], (trail for _, trail in fields))))
        return result.renamed(names)

    def _unpivoted_columns(
        self, pivot: exp.Pivot, choices: list[exp.In], used: list[exp.Expr], scope: Scope
    ) -> list[Field]:
        def members(node: exp.Expr) -> list[exp.Expr]:
            node = node.this if isinstance(node, exp.Alias) else node
            return node.expressions if isinstance(node, exp.Tuple) else [node]

        into = pivot.args.get("into")
        labels = [plain_name(choice.this) for choice in choices] or [plain_name(into.this) if into else "name"]
        holders = pivot.expressions if choices else into.expressions if into else [exp.to_identifier("value")]
        names = [plain_name(member) for holder in holders for member in members(holder)]
        columns = [
            combined(self.value(cell, scope) for cell in cells) for cells in zip(*map(members, used), strict=False)
        ]
        return [*(Field(label, Trail(digest=fingerprint(used))) for label in labels), *map(Field, names, columns)]


def column_names(node: exp.Expr) -> list[str]:
    """The list of names after an alias."""
    alias = node.args.get("alias")
    return [plain_name(column) for column in alias.columns] if isinstance(alias, exp.TableAlias) else []


def join_kind(join: exp.Join) -> str:
    kind = "" if join.kind in ("INNER", "OUTER") else join.kind
    has_condition = join.args.get("on") or join.args.get("using")
    return " ".join(filter(None, (join.method, join.side, kind))).lower() or ("inner" if has_condition else "cross")


def _is_named(table: exp.Table) -> bool:
    inner = table.this
    if isinstance(inner, exp.DynamicIdentifier):
        return bool(inner.this.is_string)
    return isinstance(inner, _NAMES) and not inner.find(exp.Func)


def _is_alias(name: str, scope: Scope) -> bool:
    found = any(source.name == name for source in scope.sources)
    return found or bool(scope.outer and _is_alias(name, scope.outer))


def _elements(trail: Trail, names: list[str], *, has_fields: bool) -> Relation:
    fields = tuple(Field(name, trail.shifted(place)) for place, name in enumerate(names))
    rests = (Rest((), trail, place=len(fields), unlikely=bool(names)),) if has_fields else ()
    return Relation(fields, rests, trail.used_as("join"))
