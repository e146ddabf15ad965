"""A real ArcadeDB server on loopback, run in a child process from the jars and the Java runtime of the wheel."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import httpx
from arcadedb_driver import ArcadeDBServer, basic_auth

PASSWORDS = {"ROOT_PASSWORD": "r00t-s3cret", "WRITER_PASSWORD": "wr1ter/s3cret@#", "READER_PASSWORD": "re4der-s3cret"}
WRITER, READER = "GRAPH_URL", "GRAPH_READER_URL"
GRAPH_SETTINGS = f'[graph]\nurl_env = "{WRITER}"\nreader_url_env = "{READER}"\n'
_GUIDE = Path(__file__).parents[2] / "docs" / "graph-server.md"


@dataclass(frozen=True)
class GraphDatabase:
    server: "ArcadeDb"
    name: str

    def url(self, role):
        """Of the "writer" or the "reader"."""
        password = quote(PASSWORDS[f"{role.upper()}_PASSWORD"], safe="")
        return f"http://{self.name}-{role}:{password}@127.0.0.1:{self.server.port}/{self.name}"

    @property
    def environment(self):
        """For a home whose citewell.toml has GRAPH_SETTINGS."""
        return {WRITER: self.url("writer"), READER: self.url("reader")}

    def run(self, command, language="cypher"):
        with self.server.as_root() as root:
            return root.db(self.name).command(language=language, command=command).result

    def empty(self):
        """As when the server's disk was lost and the database was made again."""
        with self.server.as_root() as root:
            root.drop_database(self.name)
            root.create_database(self.name)


class ArcadeDb:
    def __init__(self, folder, settings):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"
        self._process = None
        self._settings = {
            "server.rootPath": folder,
            "server.rootPassword": PASSWORDS["ROOT_PASSWORD"],
            "server.httpIncomingHost": "127.0.0.1",
            "server.httpIncomingPort": self.port,
            "server.mode": "production",
            "polyglotEngineEnabled": "false",
            **settings,
        }

    @property
    def is_running(self):
        return self._process.poll() is None

    def as_root(self):
        auth = basic_auth("root", PASSWORDS["ROOT_PASSWORD"])
        return ArcadeDBServer(base_url=self.address, auth=auth, timeout=httpx.Timeout(60))

    def new_database(self):
        """With both accounts, by the guide's own commands."""
        [commands] = re.findall(r"```sh\n(.*?)```", _GUIDE.read_text(), re.DOTALL)
        name = f"g{uuid.uuid4().hex[:12]}"
        environment = {"PATH": os.environ["PATH"], "SERVER": self.address, "DATABASE": name, **PASSWORDS}
        assert shutil.which("curl"), "The guide's commands need curl."
        ended = subprocess.run(["sh", "-ec", commands], env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return GraphDatabase(self, name)

    def start(self):
        """On the same port and data each time."""
        wheel = Path(find_spec("arcadedb_embedded").origin).parent
        command = [wheel / "jre" / "bin" / "java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        command += [f"-Darcadedb.{key}={value}" for key, value in self._settings.items()]
        command += ["-cp", wheel / "jars" / "*", "com.arcadedb.server.ArcadeDBServer"]
        with (log := self.folder / "output").open("w") as output:
            self._process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 120
        with self.as_root() as root:
            while self.is_running and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if root.ready():
                        return
                time.sleep(0.1)
        raise AssertionError(f"ArcadeDB did not start:\n{log.read_text()}")

    def stop(self):
        """As in a crash."""
        if self._process:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def hanging(self):
        """Connections are accepted, and nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


@contextmanager
def scratch_arcadedb(settings=None):
    """`settings` are the server's, without their `arcadedb.` prefix."""
    with tempfile.TemporaryDirectory(prefix="arcadedb") as folder:
        server = ArcadeDb(Path(folder), settings or {})
        try:
            server.start()
            yield server
        finally:
            server.stop()
