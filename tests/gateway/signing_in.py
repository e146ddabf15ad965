"""Helps the tests of tokens: signs in as a user at a terminal would, and looks for tokens where none belong."""

import os
import re
import subprocess

import httpx2

from citewell.auth.http import trusted
from tests.support.values import CITEWELL


def get(url, **options):
    return httpx2.get(url, **{"verify": trusted(), "timeout": 120, **options})


def log_in(home, browse, *arguments, environment=None):
    """Runs `citewell login`. `browse` takes the provider's address, and gives the one that it redirects to."""
    command = [*CITEWELL, "login", *arguments, "--home", str(home)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, **pipes, text=True, env=os.environ | (environment or {})) as process:
        try:
            said = ""
            while not (link := re.search(r"open\s+(http\S+)", said)) and (line := process.stdout.readline()):
                said += line
            if link:
                get(browse(get(link[1]).headers["location"]))
            said += process.stdout.read()
            return process.wait(), said
        finally:
            process.kill()


def files_holding(folder, secrets):
    """Of a JWT, the signature is enough."""
    assert secrets
    parts = {secret.rpartition(".")[2].encode() for secret in secrets} - {b""}
    files = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    return [file.name for file, content in files.items() if any(part in content for part in parts)]
