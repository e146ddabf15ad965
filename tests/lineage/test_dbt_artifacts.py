import json

import pytest

from citewell.lineage.declarations import ExposureFacts, MeasureFacts, Ref, TableFacts
from tests.support.declared import read


def artifact(kind, version, **sections):
    metadata = {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}/v{version}.json",
        "adapter_type": "duckdb",
    }
    return {"metadata": metadata, **sections}


def manifest(version=12, sql_key="compiled_code"):
    parents = {"nodes": ["source.fleet.app.trips", "seed.geo.zones"]}
    rides = {
        "name": "rides",
        "relation_name": '"Db"."mart"."rides_v2"',
        sql_key: "select 1",
        "depends_on": parents,
        "group": "money",
    }
    on_rides = {"nodes": ["model.fleet.rides.v2"]}
    nodes = {
        "model.fleet.rides.v2": rides | {"columns": {"Fare": {"name": "Fare", "description": "Paid."}}},
        "test.fleet.unique_rides.1a": {"name": "unique_rides", "depends_on": on_rides},
        "model.fleet.inlined": {"name": "inlined", "schema": "mart", "config": {"materialized": "ephemeral"}},
    }
    semantic = {
        "name": "rides",
        "model": "ref('rides')",
        "depends_on": on_rides,
        "measures": [{"name": "fare", "agg": "sum"}],
    }
    tips = {"expr": "tip", "metric_aggregation_params": {"semantic_model": "rides", "agg": "max"}}
    return artifact(
        "manifest",
        version,
        nodes=nodes,
        sources={"source.fleet.app.trips": {"name": "trips", "database": None, "schema": "raw", "identifier": "t"}},
        exposures={
            "exposure.fleet.weekly": {
                "name": "weekly",
                "depends_on": on_rides,
                "owner": {"name": None, "email": "i@example.com"},
            }
        },
        groups={"group.fleet.money": {"name": "money", "owner": {"name": "Noor"}}},
        semantic_models={"semantic_model.fleet.rides": semantic},
        metrics={
            "metric.fleet.top": {
                "name": "top",
                "type": "simple",
                "type_params": tips,
                "filter": {"where_filters": [{"where_sql_template": "tip > 0"}]},
            }
        },
        docs={"doc.fleet.fare": {"name": "fare", "block_contents": "Paid."}},
    )


@pytest.mark.parametrize(("version", "sql_key"), [(4, "compiled_sql"), (12, "compiled_code")])
def test_manifest(version, sql_key):
    declared = read("manifest", "target/manifest.json.gz", json.dumps(manifest(version, sql_key)))
    rides, inlined, trips = declared.tables
    ref, parents = Ref("model", "rides_v2", "fleet"), (Ref("source", "app.trips"), Ref("model", "zones", "geo"))
    assert rides == TableFacts(
        ref, (1, 1), "model", "db.mart.rides_v2", "", "Noor", {"fare": "Paid."}, False, parents, "select 1", "duckdb"
    )
    assert (inlined.relation, trips.relation, trips.ref) == ("", "raw.t", parents[0])
    assert declared.exposures == (ExposureFacts("weekly", (1, 1), (ref,), owner="i@example.com"),)
    assert [term.measure for term in declared.terms] == [
        MeasureFacts(ref, "max(tip)", "", "tip > 0"),
        MeasureFacts(ref, "sum(fare)"),
    ]
    assert (declared.docs, declared.problems) == ({"fare": "Paid."}, ())


def test_an_indented_manifest_gives_the_lines_of_each_node():
    text = json.dumps(manifest(), indent=2, sort_keys=True)
    first, last = read("manifest", "m.json", text).tables[0].lines
    assert json.loads("{" + "\n".join(text.split("\n")[first - 1 : last]).rstrip(",") + "}").keys() == {
        "model.fleet.inlined"
    }


def test_a_cut_off_manifest_keeps_its_whole_nodes():
    text = json.dumps(manifest())
    declared = read("manifest", "manifest.json", text[: text.index("ephemeral")])
    assert [table.ref.name for table in declared.tables] == ["rides_v2"]
    assert declared.problems[0].startswith("line 1: the JSON is broken or cut off")
    assert read("manifest", "manifest.json", text[:45]).problems


def test_catalog():
    columns = {"B": {"name": "B", "index": 10, "comment": "Second."}, "A": {"name": "A", "index": 9, "comment": None}}
    about = {"database": "DB", "schema": "MART", "name": "RIDES", "comment": "Rides.", "owner": "LOADER"}
    text = json.dumps(artifact("catalog", 1, nodes={"model.fleet.rides": {"metadata": about, "columns": columns}}))
    [table] = read("catalog", "catalog.json", text).tables
    assert table == TableFacts(
        Ref("model", "rides", "fleet"),
        (1, 1),
        "model",
        "db.mart.rides",
        "Rides.",
        "LOADER",
        {"a": "", "b": "Second."},
        True,
    )
    assert list(table.columns) == ["a", "b"]
