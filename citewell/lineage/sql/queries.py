"""Resolves a query in one pass: each CTE once, and each column to the columns of real tables."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from citewell.lineage.sql.fingerprints import branches, fingerprint, fingerprint_of_arguments, terms, unwrapped
from citewell.lineage.sql.relations import Field, Mark, Relation, Rest, Trail, combined, stacked
from citewell.lineage.sql.scopes import Scope, plain_name
from citewell.lineage.sql.select_lists import aliased_items, is_aggregate, output_name, without
from citewell.lineage.sql.sources import SourceReader, column_names

_WITHOUT_LATERAL_ALIASES = {"bigquery", "postgres", "tsql", "fabric", "mysql", "oracle", "trino", "presto", "athena"}
_RECURSIVE_WITHOUT_SAYING = {"", "snowflake", "tsql", "fabric", "oracle", "sqlite"}
_MOST_RECURSION_ROUNDS = 12
_MOST_COLUMNS = 2000
_OTHER_CLAUSES = ("kind", "pivots", "settings", "for_")
_ROW_MULTIPLIERS = (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries)


class Resolver(SourceReader):
    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        scope = self.with_ctes(node, outer)
        if isinstance(node, exp.Select):
            relation = self._select(node, scope)
        elif isinstance(node, exp.SetOperation):
            relation = self._limited(node, self._set_operation(node, scope), scope)
        elif isinstance(node, exp.Subquery | exp.Paren):
            relation = self._limited(node, self.query(node.this, scope), scope)
        else:
            rows = self.read(node, scope)
            relation = replace(scope.everything(), rows=combined(rows), tables=scope.tables)
        return relation

    def with_ctes(self, node: exp.Expr, outer: Scope) -> Scope:
        """A new scope in which the CTEs of `node` are known."""
        if not (clause := node.args.get("with_")):
            return outer.inner()
        ctes = dict(outer.ctes)
        scope = Scope(outer.context, ctes, outer)
        for cte in clause.expressions:
            name, body = cte.alias.lower(), unwrapped(cte.this)
            if isinstance(body, exp.DML):
                raise NotImplementedError("a CTE that writes to a table")
            may_recur = clause.args.get("recursive") or scope.context.dialect in _RECURSIVE_WITHOUT_SAYING
            if not (may_recur and _refers_to_itself(body, name)):
                ctes[name] = self.query(body, scope).renamed(column_names(cte))
                continue
            ctes[name] = self.query(branches(body)[0][1], self.with_ctes(body, scope)).renamed(column_names(cte))
            for _ in range(_MOST_RECURSION_ROUNDS):
                earlier, ctes[name] = ctes[name], self.query(body, scope).renamed(column_names(cte))
                if [trail.marks for _, trail in earlier.fields] == [trail.marks for _, trail in ctes[name].fields]:
                    break
            ctes[name] = ctes[name].shifted(
                ctes[name].contents().digest
            )  # any column may feed another in a later round
        return scope

    def value(self, node: exp.Expr, scope: Scope) -> Trail:
        marks: set[Mark] = set()

        def stand_in(part: exp.Expr) -> int | None:
            if isinstance(part, exp.Window) and (name := part.alias.lower()) in scope.windows:
                definition = scope.windows.pop(name)  # so that a window that names itself ends
                digest = fingerprint_of_arguments(definition, stand_in, without=("this",))
                base = stand_in(definition) if definition.alias else None
                scope.windows[name] = definition
                return hash((digest, base, fingerprint_of_arguments(part, stand_in, without=("alias",))))
            if isinstance(part, exp.Anonymous) and (known := scope.context.variables.get(f"{part.name.lower()}()")):
                return hash((known.digest, fingerprint_of_arguments(part, stand_in)))
            if trail := self._leaf(part, scope):
                marks.update(trail.marks)
                return trail.digest
            return None

        digest = scope.context.digests[id(node)] = fingerprint(node, stand_in)
        return Trail(frozenset(marks), digest)

    def condition(self, clause: exp.Expr | None, scope: Scope) -> list[Trail]:
        """What a WHERE or a HAVING adds to the rows."""
        if not clause:
            return []
        trails = sorted((self.value(term, scope) for term in terms(clause.this)), key=lambda trail: trail.digest)
        return [combined(trails, clause.key).used_as("filter").recast("read", "probe")]

    def _leaf(self, node: exp.Expr, scope: Scope) -> Trail | None:
        if isinstance(node, exp.Column | exp.Star) and node.is_star:
            return None if isinstance(node.parent, exp.Count) else self._star(node, scope).whole_row()
        if isinstance(node, exp.Column):
            if isinstance(node.this, exp.Identifier):
                trail = scope.resolve([plain_name(part) for part in node.parts])
                return trail.shifted(1) if node.args.get("join_mark") else trail
            return Trail(digest=fingerprint(node))
        if isinstance(node, exp.Parameter):
            return scope.context.variables.get("@" + plain_name(node)) or scope.context.variables.get(plain_name(node))
        if isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            return combined([self.query(node.this, scope).rows], "exists")
        if isinstance(node, exp.Query):
            relation = self.query(node, scope)
            values = [trail for _, trail in relation.fields] if len(relation.fields) == 1 and not relation.rests else []
            order = unwrapped(node).args.get("order")  # it shows in an array made of the rows
            return combined([relation.rows, *(values or [relation.whole_row()])], order and fingerprint(order))
        return None

    def _select(self, select: exp.Select, scope: Scope) -> Relation:
        arguments = select.args
        rows = self.read(arguments["from_"].this, scope) if arguments.get("from_") else []
        rows += self.read_joins(select, scope)
        scope.windows = {window.name.lower(): window for window in arguments.get("windows") or ()}
        sees_aliases = scope.context.dialect not in _WITHOUT_LATERAL_ALIASES
        output = self._projection(select, scope, sees_aliases)
        for clause in ("prewhere", "where"):
            rows += self.condition(arguments.get(clause), scope)
        scope.aliases = {item.alias.lower(): output.named[output_name(item, 0)] for item in aliased_items(select)}
        rows += self._grouping(select, output, scope)
        for clause in ("having", "qualify"):
            rows += self.condition(arguments.get(clause), scope)
        for clause in ("connect", "sample"):
            if arguments.get(clause):
                rows.append(self.value(arguments[clause], scope).used_as("filter"))
        rows += [Trail(digest=fingerprint(arguments[key])) for key in _OTHER_CLAUSES if arguments.get(key)]
        rows += [
            output.named[output_name(item, place)].used_as("filter")
            for place, item in enumerate(select.expressions)
            if isinstance(item.unalias(), _ROW_MULTIPLIERS)
        ]
        output = replace(output, rows=rows[0] if len(rows) == 1 else combined(rows), tables=scope.tables)
        output = self._limited(select, output, scope)
        ordering = [trail.digest for trail in self._ordering(select, output, scope)]
        values = [trail.digest for _, trail in output.fields]
        scope.context.outline.append(hash((output.rows.digest, output.contents().digest, *values, *ordering)))
        return output

    def _projection(self, select: exp.Select, scope: Scope, sees_aliases: bool) -> Relation:
        fields: list[Field] = []
        rests: list[Rest] = []
        in_order = True
        for place, item in enumerate(select.expressions):
            if isinstance(item, exp.Star | exp.Column | exp.Dot) and item.is_star:
                expanded = self._star(item, scope)
                rests += [replace(rest, place=rest.place + len(fields)) for rest in expanded.rests]
                fields += expanded.fields
                in_order &= expanded.in_order
            elif isinstance(item, exp.Columns) or isinstance(item.unalias(), exp.Columns):
                chosen = Trail(digest=hash((fingerprint(item), scope.everything().whole_row().digest)))
                rests.append(Rest((), chosen.doubting("Columns are chosen by a pattern."), place=len(fields)))
            elif isinstance(item, exp.Column) and plain_name(item).startswith(("{", "${")):
                filled = Trail(digest=fingerprint(item)).doubting(f"Columns come from {plain_name(item)}.")
                rests.append(Rest((), filled, place=len(fields)))
            elif isinstance(item, exp.Aliases):
                fields += [Field(plain_name(alias), self.value(item.this, scope)) for alias in item.aliases]
            else:
                fields.append(Field(output_name(item, place), self.value(item.unalias(), scope)))
                if sees_aliases and isinstance(item, exp.Alias):
                    scope.aliases[fields[-1].name] = fields[-1].trail
        if select.text("kind").upper() == "VALUE" and fields:  # the value's own fields are the columns
            rests.append(Rest((), fields[0].trail, place=1, unlikely=True))
        excluded = {plain_name(column) for column in select.args.get("exclude") or ()}
        return without(Relation(tuple(fields), tuple(rests), in_order=in_order), excluded)

    def _star(self, node: exp.Expr, scope: Scope) -> Relation:
        star = node if isinstance(node, exp.Star) else node.expression if isinstance(node, exp.Dot) else node.this
        if isinstance(node, exp.Column):
            path = [plain_name(part) for part in node.parts[:-1]]
            relation = scope.source(".".join(path)) or Relation(rests=(Rest((), scope.resolve(path)),))
        elif isinstance(node, exp.Dot):
            relation = Relation(rests=(Rest((), self.value(node.this, scope)),))
        else:
            relation = scope.everything()
        if pattern := star.args.get("ilike"):
            chosen = Trail(digest=hash((fingerprint(pattern), relation.whole_row().digest)))
            return Relation(rests=(Rest((), chosen.doubting("Columns are chosen by a pattern.")),))
        relation = without(relation, {plain_name(column) for column in star.args.get("except_") or ()})
        changed = {
            item.alias.lower(): Field(item.alias.lower(), self.value(item.unalias(), scope))
            for item in star.args.get("replace") or ()
        }
        renamed = {plain_name(item.this): item.alias.lower() for item in star.args.get("rename") or ()}
        for old, new in renamed.items():
            changed[old] = Field(new, changed[old].trail if old in changed else scope.among([relation], old) or Trail())
        if not changed:
            return relation
        fields = [changed.pop(each.name, each) for each in relation.fields]
        rests = tuple(replace(rest, dropped=rest.dropped.union(renamed)) for rest in relation.rests)
        return Relation((*fields, *changed.values()), rests, in_order=relation.in_order and not changed)

    def _grouping(self, select: exp.Select, output: Relation, scope: Scope) -> Iterator[Trail]:
        if group := select.args.get("group"):
            keys = [self._key(key, output, scope) for key in group.expressions]
            for kind in ("grouping_sets", "cube", "rollup"):
                keys += [self._key(key, output, scope) for key in group.args.get(kind) or ()]
            if group.args.get("all") and not keys:
                aggregates = {
                    output_name(item, place) for place, item in enumerate(select.expressions) if is_aggregate(item)
                }
                keys = [trail for name, trail in output.fields if name not in aggregates and trail.marks]
                keys += [rest.trail for rest in output.rests]
            yield combined(sorted(set(keys), key=lambda key: key.digest), "group").used_as("filter")
        elif any(is_aggregate(item) for item in select.expressions):
            yield Trail(digest=hash("one row"))
        if distinct := select.args.get("distinct"):
            if on := distinct.args.get("on"):
                keys = [
                    self._key(key, output, scope) for key in (on.expressions if isinstance(on, exp.Tuple) else [on])
                ]
                yield combined([*keys, *self._ordering(select, output, scope)], "distinct on").used_as("filter")
            else:
                yield output.contents()

    def _key(self, node: exp.Expr, output: Relation, scope: Scope) -> Trail:
        """A key to group or sort by, which may be the position of an output column."""
        if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
            return combined((self._key(key, output, scope) for key in node.expressions), node.key)
        if not (isinstance(node, exp.Literal) and node.is_int):
            return self.value(node, scope)
        position = min(max(int(node.name), 1), _MOST_COLUMNS)
        trail = output.renamed([""] * position).fields[position - 1].trail
        scope.context.digests[id(node)] = trail.digest
        return trail

    def _ordering(self, node: exp.Expr, output: Relation, scope: Scope) -> Iterator[Trail]:
        for ordered in node.args["order"].expressions if node.args.get("order") else ():
            key = ordered.this
            is_bare = isinstance(key, exp.Column) and not key.table
            trail = (is_bare and output.named.get(plain_name(key))) or self._key(key, output, scope)
            yield combined([trail], (bool(ordered.args.get("desc")), bool(ordered.args.get("nulls_first"))))

    def _limited(self, node: exp.Expr, output: Relation, scope: Scope) -> Relation:
        limits = [self.value(node.args[clause], scope) for clause in ("limit", "offset") if node.args.get(clause)]
        if not limits:
            return output
        if not isinstance(node, exp.Select):
            scope.add("", output)
        kept = combined([*limits, *self._ordering(node, output, scope)]).used_as("filter")
        return replace(output, rows=combined([output.rows, kept]))

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        parts: list[Relation] = []
        runs: list[tuple[tuple[str, bool, bool], list[Relation]]] = []
        for operation, branch in branches(node):
            if operation is None:
                parts = [self.query(branch, scope)]
                continue
            manner = (operation.key, bool(operation.args.get("distinct")), bool(operation.args.get("by_name")))
            if not runs or runs[-1][0] != manner:
                runs.append((manner, []))
            runs[-1][1].append(self.query(branch, scope))
        result = parts[0]
        for (kind, distinct, by_name), others in runs:
            both = stacked([result, *others], by_name=by_name)
            rows = [both.rows, both.contents()] if distinct or kind != "union" else [both.rows]
            if kind != "union":
                rows.append(combined(trail for _, trail in both.fields).used_as("filter"))
            result = replace(result if kind == "except" else both, rows=combined(rows, (kind, distinct)))
        return result


def _refers_to_itself(body: exp.Expr, name: str) -> bool:
    def reads_it(branch: exp.Expr) -> bool:
        return any(not table.db and table.name.lower() == name for table in branch.find_all(exp.Table))

    (_, anchor), *others = branches(body)
    return any(reads_it(branch) for _, branch in others) and not reads_it(anchor)
