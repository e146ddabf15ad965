import gzip
import json

import pytest

from citewell import CitewellError
from citewell.app.citations import is_open_to
from citewell.core.access import OWNER
from citewell.lineage.citing import hit
from tests.support.lineage import event, feeds
from tests.support.repository import SHOP


def test_what_cannot_be_parsed_is_never_no_dependencies(citewell, load):
    load(
        {
            "lone.sql": "create table lone_table as select 1 as a",
            "dynamic.sql": "execute immediate 'insert into x select * from ' || 'lone_table'",
        }
    )
    assert [item["table"] for item in citewell.lineage("lone_table", direction="downstream")["unresolved"]] == [
        "dynamic"
    ]
    assert "could not be followed" in citewell.get("table://lone_table").text
    assert "is unknown" in citewell.get("table://dynamic").text


def test_a_broken_model_keeps_its_refs_and_a_missing_one_is_listed(citewell, load):
    load({**SHOP, "models/bad.sql": "select {% if from {{ ref('orders') }} join {{ ref('nowhere') }}"})
    view = citewell.lineage("bad", depth=1)
    assert feeds(view) == {("orders", "bad"), ("nowhere", "bad")}
    assert {item["table"] for item in view["unresolved"]} == {"bad", "nowhere"}


def test_sql_that_cannot_be_read_is_unresolved(citewell, load):
    assert len(load({"broken.sql": bytes(200)}).failed) == 1
    assert "not text" in citewell.lineage("broken")["unresolved"][0]["reason"]


def test_records_too_large_for_lineage_are_still_documents(load, monkeypatch):
    for module in ("intake", "file_versions"):
        monkeypatch.setattr(f"citewell.lineage.{module}.LARGEST_FILE", 100)
    report = load({"corpus.jsonl.gz": gzip.compress(json.dumps({"id": "a", "text": "word " * 100}).encode())})
    assert (report.added, report.failed) == (1, [])


def test_a_fault_in_lineage_is_an_error_there_and_leaves_search_working(citewell, load, monkeypatch):
    monkeypatch.setattr("citewell.lineage.assembly.pass_through_stars", lambda _: 1 / 0)
    assert "ZeroDivisionError" in load(SHOP).failed[0].reason
    with pytest.raises(CitewellError, match="Lineage could not be built"):
        citewell.lineage("orders")
    found = citewell.search("stg_orders")
    assert found.hits and "Glossary terms and lineage were not searched" in found.problems[0] in found.notes
    assert citewell.ask("What does churn mean?").status == "partial"


def test_a_fault_in_lineage_is_not_an_unknown_table_or_term(citewell, load, monkeypatch):
    monkeypatch.setattr("citewell.lineage.assembly.pass_through_stars", lambda _: 1 / 0)
    load(SHOP)
    for reference in ("table://orders", "glossary://sales"):
        with pytest.raises(CitewellError, match="Lineage could not be built"):
            citewell.get(reference)
    cited = hit("table://orders", "file:///orders.sql", "orders", "orders.sql", "orders is a dbt model.")
    assert not is_open_to(citewell._workspace, OWNER, cited)


def cut_manifest():
    nodes = {
        "model.p.orders": {"name": "orders", "compiled_code": "select 1 as id"},
        "model.p.totals": {"name": "totals", "compiled_code": "LOST", "depends_on": {"nodes": ["model.p.orders"]}},
    }
    about = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}
    return json.dumps({"metadata": about, "nodes": nodes}).partition("LOST")[0]


def cut_events():
    first, cut, last = (
        json.dumps(event(job, [f"db {table}"], [f"db {job}"]))
        for job, table in (("early", "people"), ("export", "orders"), ("late", "people"))
    )
    return "\n".join([first, cut[:-20], last])


BROKEN_EXPOSURE = """\
exposures:
  - name: board
    depends_on: ["ref('orders')"]
    description: Sales: daily
  - name: staff
    depends_on: ["ref('people')"]
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("manifest.json", cut_manifest()),
        ("events.ndjson", cut_events()),
        ("models/exposures.yml", BROKEN_EXPOSURE),
        ("models/twin/revenue.sql", "select id from {{ ref('orders') }}"),
    ],
    ids=["manifest", "events", "exposure", "twin"],
)
def test_what_was_lost_of_a_file_may_read_the_tables_that_it_names(citewell, load, name, text):
    own = ("people", "revenue") if name == "manifest.json" else ("orders", "people", "revenue")
    models = {f"models/{model}.sql": "select 1 as id" for model in own}
    load({"dbt_project.yml": "name: p", **models, name: text})
    (lost,) = citewell.lineage("orders", direction="downstream")["unresolved"]
    assert lost["path"].endswith(name)
    assert "could not be followed" in citewell.get("table://orders").text
    assert citewell.lineage("people", direction="downstream")["unresolved"] == []


def test_a_missing_model_that_only_a_dashboard_reads_is_cited_there(citewell, load):
    load({**SHOP, "models/e.yml": "exposures:\n  - {name: board, depends_on: [\"ref('gone')\"]}"})
    (missing,) = citewell.lineage("gone")["unresolved"]
    assert missing["path"].endswith("e.yml")
    assert citewell.get("table://gone").uri.endswith("e.yml#L2")


@pytest.mark.parametrize("ending", ["jsonl", "ndjson"])
def test_run_events_may_be_larger_than_other_files(citewell, load, monkeypatch, ending):
    monkeypatch.setattr("citewell.lineage.file_versions.LARGEST_FILE", 100)
    load({f"events.{ending}": [event("export", ["db orders"], ["db ledger"])]})
    assert feeds(citewell.lineage()) == {("orders", "ledger")}
