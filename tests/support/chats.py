"""Homes for the chat's tests."""

import json
import sys
import time
from pathlib import Path

from tests.support.repository import PROJECT

HANDBOOK_SERVER = [sys.executable, str(Path(__file__).with_name("handbook_server.py"))]
REFUNDS, QUOTE = "How long do refunds take?", "Refunds take five working days."
FREEZE = "When does the release freeze start?"
# A column of the same name in two tables, so that lineage asks which is meant.
TWO_TOTALS = {
    "dbt_project.yml": PROJECT,
    "models/eu_sales.sql": "select day, sum(amount) as turnover from raw.eu group by 1\n",
    "models/us_sales.sql": "select day, sum(amount) as turnover from raw.us group by 1\n",
}
WHY_TURNOVER = "Why did turnover drop on 10 March 2026?"


def handbook(tool, name="handbook", more=""):
    return f'[sources.{name}]\ncommand = {json.dumps(HANDBOOK_SERVER)}\ntool = "{tool}"\n{more}\n'


def one_right_and_one_wrong(request):
    cited = [{"passage": request.label_of(QUOTE), "quote": QUOTE}]
    return {"claims": [{"question": 1, "text": text, "citations": cited} for text in (QUOTE, "Refunds take 9 days.")]}


def two_totals(repository):
    """Gives the commit to each table."""
    repository.commit("2026-01-05", "Start", TWO_TOTALS)
    edit = ("group by", "where amount > 5 group by")
    return {
        table: repository.commit("2026-03-09", "Leave out small orders", {f"models/{table}.sql": edit})
        for table in ("eu_sales", "us_sales")
    }


def wide_project(repository, children=299):
    """One table, and 299 below it."""
    parents = ["hub" if n < 120 else f"report_{n % 120}" for n in range(children)]
    models = {f"models/report_{n}.sql": f"select id from {{{{ ref('{p}') }}}}\n" for n, p in enumerate(parents)}
    repository.commit("2026-01-05", "Start", {**models, "models/hub.sql": "select id from raw.events\n"})
    repository.commit("2026-03-09", "Skip tests", {"models/hub.sql": ("events", "events where id > 0")})


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
