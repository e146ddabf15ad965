"""One account on an ArcadeDB server, whose URL is read from the environment when it is first needed."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx
from arcadedb_driver import ArcadeDBDatabase, ArcadeDBError, ArcadeDBServer, basic_auth

from citewell.core.batches import batches
from citewell.stores.graph.copies import Edge, FixableGraphError, keys_by_label

_FORM = "http(s)://USER:PASSWORD@HOST:PORT/DATABASE"
_CONNECT_SECONDS = 2
_LOADED_AT_ONCE = 2_000


class _RollBackError(Exception):
    """The driver rolls a transaction back when its block raises."""


class Account:
    """A session in which every statement is a request and a transaction of its own."""

    def __init__(self, variable: str, timeout_seconds: float) -> None:
        self._variable = variable
        self._timeout = httpx.Timeout(timeout_seconds, connect=_CONNECT_SECONDS)
        self._opening = threading.Lock()
        self._opened: tuple[ArcadeDBServer, str] | None = None

    def query(self, cypher: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        with self._database() as database:
            reply = database.query(language="cypher", command=cypher, params=dict(parameters), limit=-1)
            if reply.truncated:  # with no limit asked for, the server should refuse a result rather than cut it
                raise ArcadeDBError(413)
        return reply.result

    def write(self, cypher: str, parameters: Mapping[str, Any]) -> None:
        with self._database() as database:
            database.command(language="cypher", command=cypher, params=dict(parameters))

    def load(self, edges: Sequence[Edge]) -> None:
        for label, keys in keys_by_label(edges).items():
            for part in batches(keys, _LOADED_AT_ONCE):
                self.write(f"UNWIND $keys AS key CREATE (:`{label}` {{key: key}})", {"keys": part})
        alike: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
        for kind, source, target, acl in edges:
            alike.setdefault((kind, source[0], target[0]), []).append({"a": source[1], "b": target[1], "acl": acl})
        for (kind, start, end), rows in alike.items():
            cypher = (
                f"UNWIND $rows AS row MATCH (a:`{start}` {{key: row.a}}) MATCH (b:`{end}` {{key: row.b}}) "
                f"CREATE (a)-[:`{kind}` {{acl: row.acl}}]->(b)"
            )
            for some in batches(rows, _LOADED_AT_ONCE):
                self.write(cypher, {"rows": some})

    def types(self) -> set[str]:
        with self._database() as database:
            reply = database.query(language="sql", command="SELECT name FROM schema:types", limit=-1)
        return {row["name"] for row in reply.result}

    def define(self, script: str) -> None:
        with self._database() as database:
            database.command(language="sqlscript", command=script)

    def may_run(self, cypher: str, commit: bool = False) -> bool:
        """Tries it, in a transaction that is rolled back unless `commit`."""
        with self._database() as database:
            try:
                with suppress(_RollBackError), database.transaction() as transaction:
                    transaction.command(language="cypher", command=cypher)
                    if not commit:
                        raise _RollBackError
            except ArcadeDBError as error:
                if error.status == 403:
                    return False
                raise
        return True

    def close(self) -> None:
        with self._opening:
            if self._opened:
                self._opened[0].close()
            self._opened = None

    @contextmanager
    def _database(self) -> Iterator[ArcadeDBDatabase]:
        try:
            with self._opening:
                server, name = self._opened = self._opened or self._open()
            yield server.db(name)
        except FixableGraphError:
            raise
        except Exception as error:  # the driver lets through whatever a reply of the wrong shape raises
            raise FixableGraphError(*self._explained(error)) from error

    def _open(self) -> tuple[ArcadeDBServer, str]:
        if not (url := os.environ.get(self._variable, "").strip()):
            raise FixableGraphError(f"{self._variable} is not set", f"Set it to {_FORM}.")
        with suppress(ValueError):  # whose message can quote a part of the password
            address = urlsplit(url)
            name = re.fullmatch(r"/([\w.-]+)/?", address.path, re.ASCII)
            has_host = address.scheme in ("http", "https") and address.hostname and address.port != 0
            if has_host and name and address.username and address.password and not (address.query or address.fragment):
                origin = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
                auth = basic_auth(unquote(address.username), unquote(address.password))
                server = ArcadeDBServer(base_url=origin, auth=auth, timeout=self._timeout)
                server.raw.get_httpx_client()  # or threads that start together would each make one
                return server, name[1]
        raise FixableGraphError(
            f"{self._variable} does not hold the URL of a database",
            f"Write it as {_FORM}, with any of / ? # @ % in the password percent-encoded.",
        )

    def _explained(self, error: Exception) -> tuple[str, str]:
        """The cause and the fix. Anyone who searches may read the cause, so it names no address or account."""
        variable = self._variable
        reach = f"Check that it runs, at the address in {variable}."
        if isinstance(error, httpx.TimeoutException):
            return "the graph server did not answer in time", reach
        if isinstance(error, httpx.ConnectError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
            return "the graph server's certificate is not trusted", "Check its host name, and set SSL_CERT_FILE."
        if isinstance(error, httpx.TransportError):
            return "the graph server cannot be reached", reach
        if not isinstance(error, ArcadeDBError) or not (error.exception or error.status == 413 or error.status > 499):
            return f"the server in {variable} did not answer as ArcadeDB does", "Check its address and its version."
        if error.status == 401 or (error.exception or "").endswith("ServerSecurityException"):
            return f"the graph server refused the user or password in {variable}", "Correct them."
        if error.status == 403:  # only root is told that a database is missing
            cause = f"the database in {variable} does not exist, or its account lacks a permission"
            return cause, "Create the database and both accounts as docs/graph-server.md shows."
        if error.status == 404:
            return f"the database in {variable} does not exist", "Create it as docs/graph-server.md shows."
        if error.status == 413:
            return "a result was over the graph server's limit", "Raise arcadedb.server.httpQueryMaxResultRows."
        return f"the graph server failed with status {error.status}", "See its log."
