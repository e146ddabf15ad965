"""Embedded ArcadeDB. One process at a time can open a database, so each use locks, opens and closes."""

import os
import shutil
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from citewell.core.batches import batches
from citewell.core.errors import CitewellError, GraphUnavailableError, one_line
from citewell.stores.graph.copies import Copy, Edge, Node, Result, Session, keys_by_label

_JVM_OPTIONS = (
    "-Xrs",  # or SIGTERM crashes the process and prints a report on stdout
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Darcadedb.txWalFlush=1",
    "-Darcadedb.polyglotEngineEnabled=false",
    f"-Djava.util.logging.config.file={Path(__file__).with_name('arcadedb-log.properties')}",
)
_LOADED_AT_ONCE = 20_000
_LOCK_SECONDS = 30
_SEAL = "seal"
_DATA_FILES = (".bucket", ".umtidx", ".dict")
_starting = threading.Lock()


class _Session:
    def __init__(self, database: Any) -> None:
        self._database = database

    def query(self, cypher: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        return list(self._database.query("opencypher", cypher, dict(parameters)).to_list())

    def write(self, cypher: str, parameters: Mapping[str, Any]) -> None:
        with self._database.transaction():
            self._database.command("opencypher", cypher, dict(parameters))

    def load(self, edges: Sequence[Edge]) -> None:
        with self._database.graph_batch(use_wal=True, parallel_flush=False) as batch:
            ids: dict[Node, str] = {}
            for label, keys in keys_by_label(edges).items():
                for part in batches(keys, _LOADED_AT_ONCE):
                    created = batch.create_vertices(label, [{"key": key} for key in part])
                    ids.update(zip(((label, key) for key in part), created, strict=True))
            for kind in {edge[0] for edge in edges}:
                for some in batches([edge for edge in edges if edge[0] == kind], _LOADED_AT_ONCE):
                    acls = [{"acl": edge[3]} for edge in some]
                    batch.new_edges([ids[edge[1]] for edge in some], kind, [ids[edge[2]] for edge in some], acls)

    def types(self) -> set[str]:
        return {row["name"] for row in self._database.query("sql", "SELECT name FROM schema:types").to_list()}

    def define(self, script: str) -> None:
        self._database.command("sqlscript", script)


class EmbeddedArcadeDb:
    """Holds one copy, which catches up whenever it is read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._in_use = threading.Lock()

    def read(self, copy: Copy, work: Callable[[Session], Result]) -> Result:
        try:
            with self._session() as session:
                copy.catch_up(session)
                return work(session)
        except GraphUnavailableError as error:
            if isinstance(error.__cause__, Timeout):
                raise
        with self._session(fresh=True) as session:  # the copy is damaged, or an earlier release made it
            copy.catch_up(session)
            return work(session)

    def refresh(self, copy: Copy, wait_seconds: float) -> None:
        self.read(copy, lambda _: None)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One wait for both locks, or each thread would add its own to that of those behind it."""
        end, lock = time.monotonic() + _LOCK_SECONDS, f"{self.folder}.lock"
        if not self._in_use.acquire(timeout=_LOCK_SECONDS):
            raise Timeout(lock)
        try:
            with FileLock(lock, timeout=max(0, end - time.monotonic())):
                yield
        finally:
            self._in_use.release()

    @contextmanager
    def _session(self, fresh: bool = False) -> Iterator[Session]:
        """Opens the database; an absent one, or any one if `fresh`, is created empty."""
        engine = start_engine()  # before the lock, which other processes would wait on meanwhile
        try:
            with self._turn():
                if self.folder.is_file():
                    self.folder.unlink()
                if self.folder.exists() and (fresh or not self._is_as_left()):
                    shutil.rmtree(self.folder)
                is_new = not self.folder.exists()
                self.folder.mkdir(mode=0o700, exist_ok=True)
                path = str(self.folder / "database")
                database = engine.create_database(path) if is_new else engine.open_database(path)
                try:
                    yield _Session(database)
                finally:
                    database.close()
                (self.folder / _SEAL).write_text(self._listing())
        except CitewellError:
            raise
        except Timeout as error:
            raise GraphUnavailableError(f"others were using the graph for over {_LOCK_SECONDS} s") from error
        except Exception as error:  # Java's exceptions share no narrower Python base
            raise GraphUnavailableError(f"the graph engine failed: {one_line(error, 200)}") from error

    def _is_as_left(self) -> bool:
        """ArcadeDB reads a file that has been emptied or overwritten as one with no ties."""
        try:
            return (self.folder / _SEAL).read_bytes() == self._listing().encode()
        except OSError:
            return False

    def _listing(self) -> str:
        """Only of what a query leaves alone, so that a killed search costs no rebuild."""
        files = sorted(path for path in (self.folder / "database").iterdir() if path.suffix in _DATA_FILES)
        schema = zlib.crc32((self.folder / "database" / "schema.json").read_bytes())
        return repr([schema, *((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files)])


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
