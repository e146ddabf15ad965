"""A graph as a copy of the store: its types, the stamp that says how far it has come, and how it catches up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeVar
from uuid import uuid4

from citewell.core.errors import GraphUnavailableError
from citewell.stores.database import meta
from citewell.stores.engine import Database

Result = TypeVar("Result")
Node = tuple[str, str]  # a label and a key
Edge = tuple[str, Node, Node, int]  # a type, two ends, and the id of its readers


class FixableGraphError(GraphUnavailableError):
    """The cause goes to whoever searches, and `fix` to whoever runs the service."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.fix = fix


class Session(Protocol):
    def query(self, cypher: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Every row, or an error."""

    def write(self, cypher: str, parameters: Mapping[str, Any]) -> None: ...

    def load(self, edges: Sequence[Edge]) -> None:
        """Adds edges and their nodes, which must all be new."""

    def types(self) -> set[str]: ...

    def define(self, script: str) -> None:
        """Runs ArcadeDB's SQL, as Cypher cannot make or drop a type."""


class Engine(Protocol):
    def read(self, copy: "Copy", work: Callable[[Session], Result]) -> Result: ...

    def refresh(self, copy: "Copy", wait_seconds: float) -> None:
        """On a server, it waits that long for another process's refresh."""


@dataclass(frozen=True)
class Schema:
    stamp: str
    nodes: Mapping[str, tuple[str, str]]  # each label's unique property, and its type
    edges: Sequence[str]

    @property
    def types(self) -> list[str]:
        return [*self.edges, *self.nodes]

    def afresh(self) -> str:
        statements = [f"DROP TYPE `{name}` IF EXISTS UNSAFE" for name in self.types]
        for label, (key, kind) in self.nodes.items():
            statements.append(f"CREATE VERTEX TYPE `{label}`")
            statements.append(f"CREATE PROPERTY `{label}`.{key} {kind}")
            statements.append(f"CREATE INDEX ON `{label}` ({key}) UNIQUE")
        return "; ".join([*statements, *(f"CREATE EDGE TYPE `{kind}`" for kind in self.edges)])


@dataclass(frozen=True)
class Stamp:
    store: str
    at: tuple[int, ...]  # the store's counters when a refresh last ended; empty until a build has
    refresher: str = ""  # set while one is under way, and left behind by one that was killed


class Copy(ABC):
    schema: ClassVar[Schema]
    counters: ClassVar[tuple[str, ...]]
    # Whether it is mended in place, and is safe to read meanwhile. If not, it is loaded afresh.
    may_lag: ClassVar[bool]

    def __init__(self, database: Database, engine: Engine) -> None:
        self._database = database
        self._engine = engine

    @abstractmethod
    def _fill(self, session: Session) -> None: ...

    def refresh(self, wait_seconds: float = 30) -> None:
        self._engine.refresh(self, wait_seconds)

    def wanted(self) -> Stamp:
        with self._database.read() as connection:
            return Stamp(meta(connection, "store_id"), tuple(meta(connection, key) for key in self.counters))

    def held(self, session: Session) -> Stamp | None:
        cypher = f"MATCH (s:{self.schema.stamp}) RETURN s.store AS store, s.at AS at, s.refresher AS refresher"
        stamps = (
            Stamp(row["store"], tuple(map(int, row["at"].split())), row["refresher"])
            for row in session.query(cypher, {})
        )
        return next(stamps, None)

    def require_usable(self, session: Session) -> None:
        held, wanted = self.held(session), self.wanted()
        if held is None:
            cause = "the graph has not been built yet"
        elif held.store != wanted.store:
            cause = "the graph server holds the graph of another index"
        elif not held.at:
            cause = "the graph is still being built"
        elif not self.may_lag and held != wanted:
            cause = "the lineage graph is behind the index"
        else:
            return
        raise FixableGraphError(
            cause, "Run `citewell worker`. Both URLs of [graph] must name one database, which no other index uses."
        )

    def catch_up(self, session: Session, on_change: Callable[[], None] = lambda: None) -> None:
        """`on_change` comes before the stamp, so that no refresh can be killed between them and count as done."""
        held, wanted, label = self.held(session), self.wanted(), self.schema.stamp
        if held == wanted:
            return
        if held is None:
            self._claim_types(session)
        # A copy that is ahead was made before the store was restored from a backup.
        kept = held.at if held and self.may_lag and held.store == wanted.store and held.at <= wanted.at else ()
        mine = {"store": wanted.store, "refresher": uuid4().hex}
        begin = f"MERGE (s:{label}) SET s.store = $store, s.at = $at, s.refresher = $refresher"
        session.write(begin, {**mine, "at": _written(kept)})
        if not kept:
            session.define(self.schema.afresh())
        self._fill(session)
        on_change()
        # A refresher that lost its lock, as when the store restarted, must not vouch for its successor's work.
        end = f"MATCH (s:{label} {{store: $store, refresher: $refresher}}) SET s.at = $at, s.refresher = ''"
        session.write(end, {**mine, "at": _written(wanted.at)})

    def _claim_types(self, session: Session) -> None:
        """The stamp's type is made first and never dropped, so without it the others are someone else's."""
        if self.schema.stamp in (types := session.types()):
            return
        if taken := sorted(types.intersection(self.schema.types)):
            cause = f"the graph's database has a type {taken[0]} that Citewell did not make"
            raise FixableGraphError(cause, "Give Citewell a database of its own.")
        session.define(f"CREATE VERTEX TYPE {self.schema.stamp}")


def _written(counters: Sequence[int]) -> str:
    return " ".join(map(str, counters))


def keys_by_label(edges: Sequence[Edge]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for label, key in dict.fromkeys(end for edge in edges for end in edge[1:3]):
        keys.setdefault(label, []).append(key)
    return keys
