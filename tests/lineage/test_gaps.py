import gzip
import json

import pytest

from citewell import CitewellError
from tests.support.lineage import feeds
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
    assert citewell.search("stg_orders").hits
