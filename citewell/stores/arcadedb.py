"""Embedded ArcadeDB. One process at a time can open a database, so each use locks, opens and closes."""

import os
import shutil
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from citewell.core.errors import CitewellError, GraphUnavailableError, one_line

_JVM_OPTIONS = (
    "-Xrs",  # or SIGTERM crashes the process and prints a report on stdout
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Darcadedb.txWalFlush=1",
    "-Darcadedb.polyglotEngineEnabled=false",
    f"-Djava.util.logging.config.file={Path(__file__).with_name('arcadedb-log.properties')}",
)
Result = TypeVar("Result")
Node = tuple[str, str]  # a label and a key
_LOADED_AT_ONCE = 20_000
_LOCK_SECONDS = 30
_starting = threading.Lock()


class OutdatedCopyError(GraphUnavailableError):
    """The copy must be built again from nothing."""


class Session:
    def __init__(self, database: Any) -> None:
        self._database = database

    def query(self, cypher: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        return list(self._database.query("opencypher", cypher, dict(parameters)).to_list())

    def write(self, cypher: str, parameters: Mapping[str, Any]) -> None:
        with self._database.transaction():
            self._database.command("opencypher", cypher, dict(parameters))

    def load(self, edges: Sequence[tuple[str, Node, Node, Mapping[str, int]]]) -> None:
        """Adds edges, each a type, two ends and properties, and their nodes, which must all be new."""
        keys: dict[str, dict[str, None]] = defaultdict(dict)
        by_type = defaultdict(list)
        for kind, source, target, properties in edges:
            keys[source[0]][source[1]] = keys[target[0]][target[1]] = None
            by_type[kind].append((source, target, properties))
        with self._database.graph_batch(use_wal=True, parallel_flush=False) as batch:
            ids: dict[Node, str] = {}
            for label, names in keys.items():
                for part in _parts(list(names)):
                    created = batch.create_vertices(label, [{"key": key} for key in part])
                    ids.update(zip(((label, key) for key in part), created, strict=True))
            for kind, rows in by_type.items():
                for some in _parts(rows):
                    batch.new_edges([ids[r[0]] for r in some], kind, [ids[r[1]] for r in some], [r[2] for r in some])


def _parts(items: list[Result]) -> Iterator[list[Result]]:
    return (items[start : start + _LOADED_AT_ONCE] for start in range(0, len(items), _LOADED_AT_ONCE))


class EmbeddedArcadeDb:
    def __init__(self, folder: Path, schema: str) -> None:
        self.folder = folder
        self._schema = schema
        self._in_use = threading.Lock()

    def on_current_copy(self, catch_up: Callable[[Session], None], work: Callable[[Session], Result]) -> Result:
        try:
            with self.session() as session:
                catch_up(session)
                return work(session)
        except GraphUnavailableError as error:
            if isinstance(error.__cause__, Timeout):
                raise
        # The copy is damaged or outdated, or belongs to another index.
        with self.session(fresh=True) as session:
            catch_up(session)
            return work(session)

    @contextmanager
    def session(self, fresh: bool = False) -> Iterator[Session]:
        """Opens the database; an absent one, or any one if `fresh`, is created empty."""
        engine = start_engine()  # before the lock, which other processes would wait on meanwhile
        try:
            with self._in_use, FileLock(f"{self.folder}.lock", timeout=_LOCK_SECONDS):
                if fresh and self.folder.exists():
                    shutil.rmtree(self.folder)
                is_new = not self.folder.exists()
                self.folder.mkdir(mode=0o700, exist_ok=True)
                path = str(self.folder / "database")
                database = engine.create_database(path) if is_new else engine.open_database(path)
                try:
                    if is_new:
                        database.command("sqlscript", self._schema)
                    yield Session(database)
                finally:
                    database.close()
        except CitewellError:
            raise
        except Exception as error:  # Java's exceptions share no narrower Python base
            raise GraphUnavailableError(f"the graph engine failed: {one_line(error, 200)}") from error


def start_engine() -> Any:
    try:
        import arcadedb_embedded
        import jpype
        from arcadedb_embedded.jvm import start_jvm
    except ImportError as error:
        raise GraphUnavailableError("arcadedb-embedded is not installed on this platform") from error
    with _starting:
        if not jpype.isJVMStarted():
            try:
                with _without_incubator_warning():
                    start_jvm(heap_size="512m", jvm_args=list(_JVM_OPTIONS))
            except Exception as error:
                raise GraphUnavailableError(f"the graph engine did not start: {one_line(error, 200)}") from error
            # At exit the JVM would wait for the thread that started it.
            jpype.java.lang.Thread.detach()
    return arcadedb_embedded


@contextmanager
def _without_incubator_warning() -> Iterator[None]:
    """The JVM prints one line at start that no option turns off. All else is passed on."""
    with tempfile.TemporaryFile() as captured:
        sys.stderr.flush()
        original = os.dup(2)
        os.dup2(captured.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            captured.seek(0)
            os.write(2, b"".join(line for line in captured if b"Using incubator modules" not in line))
