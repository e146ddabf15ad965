"""What each kind of statement puts into which table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from citewell.lineage.sql.fingerprints import fingerprint, unwrapped
from citewell.lineage.sql.queries import Resolver
from citewell.lineage.sql.relations import Field, Relation, Trail, combined, stacked
from citewell.lineage.sql.scopes import Context, Scope, plain_name, table_name
from citewell.lineage.sql.values import Verb

_SELECTS_INTO_VARIABLES = ("oracle", "snowflake", "mysql", "bigquery")

_resolver = Resolver()


@dataclass(frozen=True)
class Write:
    target: str | None
    verb: Verb
    relation: Relation  # only the columns that it sets
    temporary: bool = False
    keeps_existing: bool = False  # CREATE IF NOT EXISTS
    assigns: tuple[str, ...] = ()  # the variables of a SELECT INTO


def writes_of(tree: exp.Expr, context: Context) -> list[Write]:
    """Raises NotImplementedError for a statement that may move data in a way that is not understood."""
    root = Scope(context)
    if isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        relation = _resolver.query(tree, root)
        into = next(filter(None, (select.args.get("into") for select in tree.find_all(exp.Select))), None)
        if into and (
            not into.this or context.dialect in _SELECTS_INTO_VARIABLES or table_name(into.this) in context.variables
        ):
            receivers = [plain_name(each) for each in into.expressions or [into.this]]
            return [Write(None, "select", relation, assigns=tuple(receivers))]
        if not into:
            return [Write(None, "select", relation)]
        return [Write(table_name(into.this), "create", relation, bool(into.args.get("temporary")))]
    scope = _resolver.with_ctes(tree, root)
    match tree:
        case exp.Create():
            return [_create(tree, scope)]
        case exp.Insert():
            return [_insert(tree, scope)]
        case exp.MultitableInserts():
            return list(_inserts(tree, scope))
        case exp.Merge():
            return [_merge(tree, scope)]
        case exp.Update() | exp.Delete():
            return [_change(tree, scope)]
        case exp.Alter():
            return list(_alter(tree, scope))
        case exp.TruncateTable():
            return [Write(table_name(table), "delete", Relation()) for table in tree.expressions]
        case exp.Cache():
            query = tree.expression
            return [Write(table_name(tree.this), "create", _resolver.query(query, scope), True)] if query else []
        case exp.Copy() if not tree.args.get("kind") or isinstance(tree.this, exp.Query):
            return [Write(None, "select", _resolver.query(_table_of(tree.this), scope))]
        case exp.Copy() if table_name(tree.this).startswith("@") or not isinstance(
            _table_of(tree.this).this, exp.Identifier
        ):
            return [Write(None, "select", _resolver.query(tree.args["files"][0], scope))]
        case exp.Copy() | exp.LoadData():
            loaded = Trail(digest=fingerprint(tree)).doubting(
                "Rows are loaded from files, whose sources are not known."
            )
            return [Write(table_name(tree.this), "insert", Relation(rows=loaded))]
    raise NotImplementedError("this kind of statement")


def _table_of(target: exp.Expr) -> exp.Expr:
    table: exp.Expr = target.this if isinstance(target, exp.Schema) else target
    return table


def _listed_columns(target: exp.Expr | None) -> list[str]:
    if isinstance(target, exp.Table) and target.args.get("alias"):
        return [plain_name(column) for column in target.args["alias"].columns]
    items = target.expressions if isinstance(target, exp.Schema | exp.Tuple) else []
    return [plain_name(item) for item in items if isinstance(item, exp.Identifier | exp.ColumnDef | exp.Column)]


def _create(create: exp.Create, scope: Scope) -> Write:
    names = _listed_columns(create.this)
    properties = create.args["properties"].expressions if create.args.get("properties") else []
    models = [each for each in (*properties, *create.this.expressions) if isinstance(each, exp.LikeProperty)]
    if create.expression:
        relation = _resolver.query(create.expression, scope).renamed(names)
    elif original := create.args.get("clone") or next(iter(models), None):
        relation = _resolver.query(original.this, scope)
    else:
        partitions = [each.this for each in properties if isinstance(each, exp.PartitionedByProperty)]
        definitions = [item for part in (create.this, *partitions) for item in part.expressions]
        fields = {plain_name(item): item for item in definitions if isinstance(item, exp.ColumnDef | exp.Identifier)}
        relation = Relation(tuple(Field(name, Trail(digest=fingerprint(item))) for name, item in fields.items()))
    temporary = any(isinstance(each, exp.TemporaryProperty | exp.VolatileProperty) for each in properties)
    return Write(table_name(create.this), "create", relation, temporary, bool(create.args.get("exists")))


def _insert(insert: exp.Insert, scope: Scope) -> Write:
    source = insert.expression or insert.args.get("source")
    relation = _resolver.query(source, scope) if source else Relation()
    if isinstance(insert.this, exp.Directory):
        return Write(None, "select", relation)
    target = table_name(insert.this)
    if not insert.args.get("by_name"):
        partition = _table_of(insert.this).args.get("partition") or insert.args.get("partition")
        fixed = (
            [plain_name(item.this) for item in partition.expressions if isinstance(item, exp.EQ)] if partition else []
        )
        has_names = not (source and isinstance(unwrapped(source), exp.Values))
        relation = _placed(relation, _listed_columns(insert.this), target, scope, fixed, has_names=has_names)
    if (conflict := insert.args.get("conflict")) and conflict.expressions:
        relation = _upserted(relation, conflict, _table_of(insert.this), scope)
    manner = [insert.args.get(key) or False for key in ("overwrite", "conflict", "where", "alternative", "ignore")]
    manner.append(_table_of(insert.this).args.get("partition") or False)
    return Write(target, "insert", replace(relation, rows=relation.rows.shifted(fingerprint(manner))))


def _upserted(inserted: Relation, conflict: exp.Expr, table: exp.Expr, outer: Scope) -> Relation:
    """With what ON CONFLICT or ON DUPLICATE KEY assigns."""
    offered = outer.inner()
    offered.add("excluded", inserted)
    scope = offered.inner()
    _open_target(table, scope)
    updated = Relation(tuple(_assignments(conflict.expressions, scope)))
    return stacked([inserted, updated], by_name=True)


def _placed(
    relation: Relation,
    names: list[str],
    target: str,
    scope: Scope,
    fixed: Sequence[str] = (),
    *,
    has_names: bool = True,
) -> Relation:
    """The inserted values under the names of the columns that they land in."""
    table = scope.context.table(target)
    if not names and not table.rests:
        names = [name for name, _ in table.fields if name not in fixed]
    if names:
        return relation.renamed(names if relation.rests else names[: len(relation.fields)])
    order = hash((*(trail.digest for _, trail in relation.fields), *(rest.place for rest in relation.rests)))
    if not has_names and not any(trail.marks for _, trail in relation.fields):
        return Relation(rows=relation.rows.shifted(order))
    fields = tuple(Field(name, trail.shifted(place)) for place, (name, trail) in enumerate(relation.fields))
    doubt = f"Values go into {target} by position, and its columns are not known; the query's own names are assumed."
    return replace(relation, fields=fields, rows=relation.rows.doubting(doubt))


def _inserts(statement: exp.MultitableInserts, scope: Scope) -> Iterator[Write]:
    rows = _resolver.read(exp.Subquery(this=statement.args["source"].copy()), scope)
    source = scope.sources[0].relation
    conditions: list[Trail] = []
    for branch in statement.expressions:
        insert = branch.this if isinstance(branch, exp.ConditionalInsert) else branch
        if isinstance(branch, exp.ConditionalInsert) and branch.expression:
            conditions.append(_resolver.value(branch.expression, scope).used_as("filter"))
        target = table_name(insert.this)
        relation = _resolver.query(insert.expression, scope) if insert.expression else source
        relation = _placed(relation, _listed_columns(insert.this), target, scope)
        follows_others = statement.text("kind").lower() == "first" or branch.args.get("else_")
        deciding = conditions if follows_others else conditions[-1:]
        yield Write(target, "insert", replace(relation, rows=combined([relation.rows, *rows, *deciding])))


def _open_target(table: exp.Expr, scope: Scope) -> str:
    """Makes the columns of the table being changed visible, without counting it as read."""
    name = table_name(table)
    scope.add(table.alias.lower() or name, scope.context.table(name))
    return name


def _assignments(items: Sequence[exp.Expr], scope: Scope) -> Iterator[Field]:
    for item in items:
        left, right = item.this, item.expression
        if not isinstance(left, exp.Tuple):
            yield Field(plain_name(left), _resolver.value(right, scope))
        elif isinstance(right, exp.Tuple):
            values = (_resolver.value(value, scope) for value in right.expressions)
            yield from map(Field, _listed_columns(left), values)
        else:
            relation = _resolver.query(right, scope).renamed(_listed_columns(left))
            yield from (Field(name, combined([trail, relation.rows])) for name, trail in relation.fields)


def _merge(merge: exp.Merge, scope: Scope) -> Write:
    target = _open_target(_table_of(merge.this), scope)
    rows = _resolver.read(merge.args["using"], scope)
    existing, incoming = scope.sources[0].relation, scope.sources[1].relation
    keys = [_resolver.value(merge.args["on"], scope)] if merge.args.get("on") else []
    for column in merge.args.get("using_cond") or ():
        keys += [scope.among([side], plain_name(column)) or Trail() for side in (existing, incoming)]
    rows.append(combined(keys).used_as("join"))
    only_incoming = replace(scope, sources=scope.sources[1:])
    parts: list[Relation] = []
    for when in merge.args["whens"].expressions:
        action = when.args["then"]
        visible = only_incoming if isinstance(action, exp.Insert) else scope
        conditions = [when.args.get("condition"), action.args.get("where")]
        manner = (when.args.get("matched"), when.args.get("source"), action.key)
        rows.append(combined((_resolver.value(each, visible) for each in conditions if each), manner).used_as("filter"))
        if isinstance(action, exp.Insert) and action.expression:
            values = [Field(plain_name(each), _resolver.value(each, visible)) for each in action.expression.expressions]
            parts.append(_placed(Relation(tuple(values)), _listed_columns(action.this), target, scope))
        elif isinstance(action, exp.Update) and action.expressions and not action.expressions[0].is_star:
            parts.append(Relation(tuple(_assignments(action.expressions, scope))))
        elif isinstance(action, exp.Insert | exp.Update):
            parts.append(incoming)
    names = dict.fromkeys(name for part in parts for name, _ in part.fields)
    fields = tuple(Field(name, combined(filter(None, (part.column(name) for part in parts)))) for name in names)
    rests = next((part.rests for part in parts if part.rests), ())
    return Write(target, "merge", Relation(fields, rests, combined([*rows, *(part.rows for part in parts)])))


def _change(statement: exp.Update | exp.Delete, scope: Scope) -> Write:
    """An UPDATE or a DELETE. Its target may be an alias that the FROM clause explains."""
    arguments = statement.args
    named = (arguments.get("tables") or [statement.this])[0]
    others = [arguments["from_"].this] if arguments.get("from_") else list(arguments.get("using") or ())
    if arguments.get("tables") and statement.this:
        others.insert(0, statement.this)
    tables = [table for other in others for table in (other, *(join.this for join in other.args.get("joins") or ()))]
    target = table_name(named)
    same = [
        each for each in tables if isinstance(each, exp.Table) and target == (each.alias.lower() or table_name(each))
    ]
    rows = []
    if same and not named.alias:
        target = table_name(same[0])
    else:
        _open_target(named, scope)
        rows = _resolver.read_joins(named, scope)
    if target in scope.ctes:
        raise NotImplementedError("a change made through a CTE")
    rows += [trail for other in others for trail in _resolver.read(other, scope)]
    if same and not named.alias:
        reads = scope.context.reads
        reads.remove(next(read for read in reads if read[1] == target))
    rows += _resolver.condition(arguments.get("where"), scope)
    rows += [
        _resolver.value(arguments[key], scope).used_as("filter") for key in ("order", "limit") if arguments.get(key)
    ]
    if isinstance(statement, exp.Delete):
        return Write(target, "delete", Relation(rows=combined(rows)))
    return Write(target, "update", Relation(tuple(_assignments(statement.expressions, scope)), rows=combined(rows)))


def _alter(alter: exp.Alter, scope: Scope) -> Iterator[Write]:
    name = table_name(alter.this)
    for action in alter.args.get("actions") or ():
        if isinstance(action, exp.AlterRename | exp.SwapTable):
            other = table_name(action.this)
            if isinstance(action, exp.AlterRename) and "." not in other and "." in name:
                other = f"{name.rpartition('.')[0]}.{other}"
            yield Write(other, "create", _resolver.query(alter.this, scope))
            if isinstance(action, exp.SwapTable):
                yield Write(name, "create", _resolver.query(action.this, scope))
        elif isinstance(action, exp.RenameColumn):
            old = scope.context.table(name).column(plain_name(action.this)) or Trail()
            yield Write(name, "update", Relation((Field(plain_name(action.args["to"]), old),)))
        elif isinstance(action, exp.Query):
            yield Write(name, "create", _resolver.query(action, scope))
        elif added := [
            Field(plain_name(each), Trail(digest=fingerprint(each))) for each in action.find_all(exp.ColumnDef)
        ]:
            yield Write(name, "update", Relation(tuple(added)))
