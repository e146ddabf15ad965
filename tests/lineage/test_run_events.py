import json
from datetime import UTC, datetime

import pytest

from citewell.lineage.declarations import ColumnFacts
from tests.support.declared import read


def dataset(name, namespace="postgres://db", **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def event(state, time, run="r1", **parts):
    job = {"namespace": "nightly", "name": "Load.Rides", "facets": {"ownership": {"owners": [{"name": "team:fleet"}]}}}
    return {"eventType": state, "eventTime": f"2026-03-02T{time}", "run": {"runId": run}, "job": job, **parts}


EVENTS = [
    event("COMPLETE", "10:30:00.123456789Z", outputs=[dataset("Mart.Rides")]),
    event("START", "11:00:00+01:00", inputs=[dataset("raw.trips")]),
    event("FAIL", "12:00:00", run="r2"),
]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, EVENTS)),
        json.dumps(EVENTS),
        json.dumps(EVENTS, indent=2),
        json.dumps({"events": EVENTS}),
        "\n".join(json.dumps(one, indent=2) for one in EVENTS),
    ],
    ids=["lines", "array", "indented array", "listing", "indented objects"],
)
def test_the_events_of_a_run_are_merged_by_time(text):
    declared = read("openlineage", "events.JSON", text)
    done, failed = declared.runs
    assert (done.job, done.state, done.inputs, done.outputs, done.owner) == (
        "Load.Rides",
        "complete",
        ("raw.trips",),
        ("mart.rides",),
        "fleet",
    )
    assert (done.time, failed.time) == (
        datetime(2026, 3, 2, 10, 30, 0, 123456, UTC),
        datetime(2026, 3, 2, 12, tzinfo=UTC),
    )
    cited = "\n".join(text.split("\n")[done.lines[0] - 1 : done.lines[1]])
    assert "raw.trips" in cited and "Mart.Rides" in cited
    assert (failed.state, declared.problems) == ("fail", ())


@pytest.mark.parametrize(
    "bad",
    ['{"eventTime": "2026', '{"inputs": [', "Traceback: oops", "42 rows", '{"job": 3}', "[" * 5000 + "x"],
    ids=range(6),
)
def test_one_bad_line_loses_only_itself(bad):
    declared = read("openlineage", "events.ndjson", "\n".join([json.dumps(EVENTS[0]), bad, json.dumps(EVENTS[2])]))
    assert [(run.run_id, run.lines) for run in declared.runs] == [("r1", (1, 1)), ("r2", (3, 3))]
    assert [problem[:7] for problem in declared.problems] == ["line 2:"]


def test_column_lineage_and_the_names_of_files():
    def use(field, *kinds):
        steps = [dict(zip(("type", "subtype"), kind.split(), strict=True)) for kind in kinds]
        return {"namespace": "s3://lake", "name": "trips", "field": field, "transformations": steps}

    fields = {
        "Total": {
            "inputFields": [
                use("fare", "DIRECT AGGREGATION"),
                use("old"),
                use("flag", "INDIRECT CONDITIONAL"),
                use("state", "INDIRECT FILTER"),
            ]
        }
    }
    lineage = {"fields": fields, "dataset": [use("id", "INDIRECT JOIN", "INDIRECT WINDOW")]}
    linked = dataset(
        "trips",
        "s3://lake",
        symlinks={"identifiers": [{"namespace": "hive://h", "name": "raw.trips", "type": "TABLE"}]},
    )
    inputs = [linked, dataset("/in/zones.csv", "file"), dataset("rates/2026", "gs://bucket")]
    job_event = {
        "eventTime": "2026-03-02T10:00:00Z",
        "job": {"namespace": "n", "name": "j"},
        "inputs": inputs,
        "outputs": [dataset("out", columnLineage=lineage)],
    }
    [run] = read("openlineage", "job.json", json.dumps(job_event)).runs
    assert (run.run_id, run.state, run.inputs) == (
        "",
        "",
        ("raw.trips", "file:///in/zones.csv", "gs://bucket/rates/2026"),
    )
    expected = [
        ("fare", "total", "value"),
        ("old", "total", "value"),
        ("flag", "total", "value"),
        ("state", "", "filter"),
        ("id", "", "join"),
        ("id", "", "filter"),
    ]
    assert run.columns == tuple(
        ColumnFacts("raw.trips", source, "out", target, kind) for source, target, kind in expected
    )
