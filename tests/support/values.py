import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from citewell.core.evidence import Evidence, evidence_id

CITEWELL = [sys.executable, "-m", "citewell"]


def passage(text, title="Page", **fields):
    key = evidence_id(title, "1", "line 1", text)
    return Evidence(
        id=key, source="test", document_id=title, uri="file:///page", title=title, locator="line 1", text=text, **fields
    )


def names(found):
    """The file names, or record ids, of a search's hits or an answer's evidence."""
    return [Path(item.document_id).name for item in (found.hits if hasattr(found, "hits") else found.evidence)]


def said(answer):
    return "\n".join(claim.text for claim in answer.claims)


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged


@contextmanager
def running(command, until):
    """A process, with the first line of its stderr that holds `until`."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line for line in process.stderr if until in line)
        finally:
            process.kill()


def eventually(condition, seconds=120):
    """Waits for what another thread or process brings about, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
