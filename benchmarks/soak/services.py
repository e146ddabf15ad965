"""A team's home, and the real processes that share it."""

import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from threading import Event

from benchmarks.soak.company import Company
from benchmarks.soak.users import Outcome
from benchmarks.speed.rows import CITEWELL, timed
from citewell import Citewell
from citewell.app.authentication import Authentication
from citewell.auth.team_tokens import create_token
from citewell.core.errors import one_line


def set_up(company: Company, users: Sequence[str]) -> tuple[dict[str, str], int]:
    """Gives each user's token, and the gateway's port."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    company.home.mkdir()
    (company.home / "citewell.toml").write_text(f'[auth]\n[gateway]\nurl = "http://127.0.0.1:{port}/mcp"\n')
    with Citewell(company.home) as citewell:
        for user in users:
            citewell.ingest(company.write_pages(user), readers=[user], wait=False)
        citewell.ingest()
    with closing(Authentication(company.home)) as auth:
        return {user: create_token(auth.tokens, user, [], "default", "gateway", 7)[1] for user in users}, port


def register(company: Company, url: str) -> None:
    (company.home / "registry.toml").write_text(f'[servers.search]\nurl = "{url}"\ntenants = ["*"]\n')


@contextmanager
def serving(company: Company, *arguments: str) -> Iterator[tuple[int, str]]:
    """Gives the process's id and its address."""
    log, command = company.folder / f"{arguments[0]}.log", [*CITEWELL, *arguments, "--home", str(company.home)]
    with log.open("w") as stream, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stream) as process:
        try:
            while not (url := re.search(r"http://\S+/mcp", log.read_text())):
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            yield process.pid, url[0]
        finally:
            process.terminate()
            for line in log.read_text().splitlines()[1:]:
                print(f"{arguments[0]} said: {line}", file=sys.stderr)


def keep_ingesting(company: Company, pause_seconds: float, stop: Event) -> list[Outcome]:
    outcomes: list[Outcome] = []
    command = [*CITEWELL, "ingest", str(company.news), "--home", str(company.home)]
    while not stop.wait(pause_seconds):
        page = company.write_news(len(outcomes))
        seconds, ended = timed(lambda: subprocess.run(command, capture_output=True, text=True))
        if ended.returncode or "skip" in ended.stderr:
            outcomes.append(Outcome("error", seconds, one_line(ended.stderr)))
        else:
            outcomes.append(Outcome("ok", seconds, ""))
            company.announce(page)
    return outcomes
