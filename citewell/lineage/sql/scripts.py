"""Follows a script statement by statement, remembering what each one leaves in a table or a variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from citewell.lineage.sql.parsing import Parsed, Statement, opening_words
from citewell.lineage.sql.relations import Field, Relation, Rest, Trail, combined, listed, stacked, table_relation
from citewell.lineage.sql.salvage import salvage
from citewell.lineage.sql.scopes import Context
from citewell.lineage.sql.tokens import spelling
from citewell.lineage.sql.writes import Write, writes_of

_ALTERNATIVES = ("else", "elseif", "elsif", "when", "exception")
_NOT_FOLLOWED = "The statement could not be followed, so its columns are not known and tables may be missing."


@dataclass(frozen=True)
class Step:
    statement: Statement
    context: Context
    writes: tuple[Write, ...] = ()
    names: tuple[str, ...] = ()  # of the tables it reads, temporary ones too
    reads: tuple[str, ...] = ()  # the real tables behind those
    problem: str = ""

    @property
    def target(self) -> str | None:
        return self.writes[0].target if self.writes else None


@dataclass
class Follower:
    schemas: Mapping[str, Sequence[str]]
    renamed: Mapping[str, str] = field(default_factory=dict)  # tables that are to get the digests of another name
    sightings: set[tuple[str, str]] = field(default_factory=set)
    contents: dict[str, Relation] = field(default_factory=dict)  # what the script has put into each table
    created: set[str] = field(default_factory=set)
    temporary: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each with the real tables behind it
    variables: dict[str, Trail] = field(default_factory=dict)
    in_alternative: bool = False  # as in an ELSE, where a table may keep what the other branch gave it

    def follow_all(self, script: Parsed) -> list[Step]:
        return [self._follow(statement) for statement in script.statements]

    def _follow(self, statement: Statement) -> Step:
        context = self._context(statement)
        problem = statement.problem
        writes: list[Write] = []
        if statement.tree is not None:
            try:
                writes = writes_of(statement.tree, context)
                if context.guessed:
                    context = self._context(statement)
                    writes = writes_of(statement.tree, context)
            except NotImplementedError as error:
                problem = f"cannot follow {error}: {opening_words(statement.tokens)}"
            except Exception:  # a tree too deep, or of a shape that no valid statement has
                problem = f"could not follow {opening_words(statement.tokens)}"
        names = tuple(dict.fromkeys(name for _, name in sorted(context.reads)))
        if problem:
            writes, names = self._salvaged(statement)
        reads = tuple(dict.fromkeys(table for name in names for table in self._behind(name)))
        for name in (*statement.defines, *(name for write in writes for name in write.assigns)):
            value = Trail(digest=hash((name, self._text_digest(statement, names))))
            doubt = f"Variable {name} is computed from {listed(reads)}, which is not followed." if reads else ""
            self.variables[name] = value.doubting(doubt) if doubt else value
        if statement.role == "control" and (word := statement.tokens[0].key) in (*_ALTERNATIVES, "end"):
            self.in_alternative = word != "end"
        writes = [self._remember(write, reads) for write in writes]
        return Step(statement, context, tuple(writes), names, reads, problem)

    def table(self, name: str) -> Relation:
        contents = self.contents.get(name)
        if contents and name in self.temporary:
            return contents
        columns = self.schemas.get(name)
        if contents and name in self.created and not contents.rests:
            columns = list(contents.named)
        elif contents and columns:
            columns = list(
                dict.fromkeys([*map(str.lower, columns), *contents.named] if name in self.created else columns)
            )
        relation = table_relation(name, columns, self.renamed.get(name, name))
        return _with_digests_of(contents, relation) if contents else relation

    def _context(self, statement: Statement) -> Context:
        return Context(statement.dialect, self.table, self.variables, self.sightings)

    def _behind(self, name: str) -> tuple[str, ...]:
        return self.temporary.get(name, () if name.startswith("#") else (name,))

    def _salvaged(self, statement: Statement) -> tuple[list[Write], tuple[str, ...]]:
        found = salvage(statement.tokens)
        unknown = Trail(digest=self._text_digest(statement, found.reads)).doubting(_NOT_FOLLOWED)
        rows = combined([unknown, *(self.table(name).rows for name in found.reads)])
        write = Write(found.target, found.verb, Relation(rests=(Rest((), unknown),), rows=rows), found.temporary)
        return [write] if found.target or found.reads else [], found.reads

    def _text_digest(self, statement: Statement, reads: Sequence[str]) -> int:
        """For a statement that is not resolved: its words, and everything that they might stand for."""
        mentioned = {key for token in statement.tokens for key in (token.key, f"{token.key}()")}
        inputs = [trail for name, trail in self.variables.items() if name in mentioned]
        inputs += [trail for table in map(self.table, reads) for trail in (table.rows, table.whole_row())]
        return combined(inputs, spelling(statement.tokens)).digest

    def _remember(self, write: Write, reads: tuple[str, ...]) -> Write:
        if (name := write.target) is None:
            return write
        earlier = self.contents.get(name)
        may_keep = (write.keeps_existing and (earlier or name in self.schemas)) or (earlier and self.in_alternative)
        if write.verb == "create" and not may_keep:
            earlier = None
            self.created.add(name)
            self.temporary.pop(name, None)
        first = replace(write.relation, rows=write.relation.rows.shifted(hash(write.verb) * (write.verb != "create")))
        self.contents[name] = _after(write, earlier) if earlier else first
        if write.temporary or name in self.temporary or name.startswith(("#", "@")):
            self.temporary[name] = tuple(dict.fromkeys(self.temporary.get(name, ()) + reads))
            return replace(write, temporary=True)
        return write


def _after(write: Write, earlier: Relation) -> Relation:
    """What a table holds once a statement has added to it or changed it."""
    merged = stacked([earlier, write.relation], by_name=True)
    if write.verb != "update":
        return replace(merged, rows=combined([merged.rows], write.verb))
    which = write.relation.rows.digest  # an update keeps the rows, and decides which of them get new values
    fields = (
        Field(name, trail.shifted(which) if name in write.relation.named else earlier.named[name])
        for name, trail in merged.fields
    )
    return replace(earlier, fields=tuple(fields), rows=Trail(merged.rows.marks, earlier.rows.digest))


def _with_digests_of(contents: Relation, table: Relation) -> Relation:
    """A real table is an origin in its own right, yet changes with whatever the script has put into it."""
    known = [Field(name, table.column(name) or Trail()) for name in (contents.named if table.rests else table.named)]
    fields = tuple(Field(name, trail.shifted((contents.column(name) or Trail()).digest)) for name, trail in known)
    unnamed = hash(tuple(rest.trail.digest for rest in contents.rests))
    rests = tuple(replace(rest, trail=rest.trail.shifted(unnamed)) for rest in table.rests)
    return Relation(fields, rests, table.rows.shifted(contents.rows.digest), table.tables, not (fields and rests))
