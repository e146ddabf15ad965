import json
from datetime import UTC, datetime

import pytest

from citewell.core.errors import CitewellError
from citewell.lineage.declarations import ColumnFacts, ExposureFacts, MeasureFacts, Ref, TableFacts
from citewell.lineage.declared.reading import kind_of, read_declared
from citewell.lineage.declared.yaml_text import load_yaml


def read(kind, path, text):
    assert kind_of(path, text) == kind
    return read_declared(kind, path, text)


def properties(text):
    return read("properties", "models/schema.yml", text)


def terms_of(text):
    return {term.name: term for term in properties(text).terms}


SCHEMA = """\
version: 2
groups:
  - name: money
    owner: {email: money@example.com}
models:
  - name: Rides
    description: |
      One row for each ride.

    config: {group: money}
    columns:
      - name: Fare
        description: "{{ doc('Fare') }}"
        meta: {term: Ticket price, synonyms: [fare paid, TP]}
      - name: no

  - name: riders
    meta: {owner: Noor}
    columns: [{name: id}, {name: phone}]
    versions:
      - v: 1
      - v: 2
        columns:
          - {include: all, exclude: [phone]}
          - name: email
seeds:
  - name: zones
    config: {meta: {owner: [Ada, {name: Bo}]}}
snapshots:
  - name: docks_history
    relation: source('City', 'docks')
sources:
  - name: City
    meta: {owner: Platform}
    tables:
      - name: docks
  - name: app
    database: RAW
    schema: "{{ var('App_Schema') }}"
    tables:
      - {name: trips, identifier: '"Trips_V1"'}
exposures:
  - name: weekly
    label: Weekly rides
    type: notebook
    owner: {name: Ines, email: ines@example.com}
    depends_on: ["ref('fleet', 'riders', v=2)", 'source("app", "trips")', "metric('fares')"]
"""


def test_properties_give_tables_with_their_lines_owners_and_columns():
    declared = properties(SCHEMA)
    tables = {table.ref.name: table for table in declared.tables}
    columns = {"fare": "{{ doc('Fare') }}", "no": ""}
    assert tables["rides"] == TableFacts(
        Ref("model", "rides"),
        (6, 15),
        "model",
        "",
        "One row for each ride.",
        "money@example.com",
        columns,
        config={"group": "money"},
    )
    assert list(tables["riders_v1"].columns) == ["id", "phone"]
    assert (list(tables["riders_v2"].columns), tables["riders_v2"].owner) == (["id", "email"], "Noor")
    assert (tables["zones"].kind, tables["zones"].owner) == ("seed", "Ada, Bo")
    assert tables["docks_history"].parents == (Ref("source", "city.docks"),)
    assert (tables["city.docks"].relation, tables["city.docks"].owner) == ("city.docks", "Platform")
    assert tables["app.trips"].relation == "raw.{{ var('App_Schema') }}.trips_v1"
    reads = (Ref("model", "riders_v2", "fleet"), Ref("source", "app.trips"))
    assert declared.exposures == (
        ExposureFacts("weekly", (43, 47), reads, "Weekly rides", "notebook", "Ines", ("fares",)),
    )
    [term] = declared.terms
    assert (term.name, term.synonyms, term.targets, term.lines) == (
        "Ticket price",
        ("fare paid", "TP"),
        ("rides.fare",),
        (12, 14),
    )
    assert declared.problems == ()


def test_a_block_of_text_ends_at_its_last_word():
    text = "version: 2\nmodels:\n- name: café\n  description: >\n    Größe 🚲🚲🚲\n    two\n\n\n- name: b\n"
    assert [table.lines for table in properties(text).tables] == [(3, 6), (9, 9)]


@pytest.mark.parametrize(
    "broken", ["description: a: b", 'description: "open', "\tdescription: tab", "tags: [a, b", "description: *gone"]
)
def test_a_broken_entry_loses_only_itself(broken):
    declared = properties(f"version: 2\nmodels:\n  - name: a\n  - name: b\n    {broken}\n  - name: c\n")
    assert [(table.ref.name, table.lines) for table in declared.tables] == [("a", (3, 3)), ("c", (6, 6))]
    assert [problem[:7] for problem in declared.problems] == ["line 5:"]


def test_a_broken_source_table_leaves_the_others():
    text = "sources:\n- name: s\n  tables:\n  - name: a\n  - name: b\n    description: x: y\n  - name: c\n"
    assert [table.ref.name for table in properties(text).tables] == ["s.a", "s.c"]


def test_anchors_are_followed_and_nameless_entries_reported():
    declared = properties("shared: &base\n  columns: [{name: id}]\nmodels:\n- name: a\n  <<: *base\n- columns: []\n")
    assert [list(table.columns) for table in declared.tables] == [["id"]]
    assert declared.problems[0].startswith("line 6: an entry under 'models' has no name")


def test_metrics_in_the_old_form():
    terms = terms_of("""\
metrics:
  - name: paid_fares
    label: Paid fares
    model: ref('rides')
    calculation_method: sum
    expression: fare - coalesce(refund, 0)
    timestamp: ended_at
    filters:
      - {field: state, operator: '=', value: "'paid'"}
      - {field: is_test, operator: is, value: false}
  - {name: riders, model: "ref('rides')", type: count_distinct, sql: rider_id}
  - name: per_rider
    calculation_method: derived
    expression: "{{ metric('paid_fares') }} / {{ metric('riders') }}"
""")
    paid = terms["Paid fares"]
    assert (paid.synonyms, paid.targets, paid.lines) == (("paid_fares",), ("rides.fare", "rides.refund"), (2, 10))
    condition = "(state = 'paid') and (is_test is false)"
    assert paid.measure == MeasureFacts(Ref("model", "rides"), "sum(fare - coalesce(refund, 0))", "ended_at", condition)
    assert terms["riders"].measure.expression == "count(distinct rider_id)"
    assert terms["per_rider"].built_from == ("paid_fares", "riders")


def test_metricflow_metrics_and_measures():
    terms = terms_of("""\
semantic_models:
  - name: rides
    model: ref('rides')
    defaults: {agg_time_dimension: day}
    entities: [{name: ride, type: primary}, {name: rider, type: foreign}]
    dimensions:
      - {name: day, type: time, expr: "cast(ended_at as date)"}
      - {name: state, expr: ride_state}
    measures:
      - {name: fare, agg: sum}
      - {name: slow, agg: percentile, expr: minutes, agg_params: {percentile: 0.9}}
      - {name: bikes, agg: sum, non_additive_dimension: {name: day, window_choice: max}}
metrics:
  - name: paid
    type: simple
    type_params: {measure: {name: fare}}
    filter: "{{ Dimension('ride__state') }} = 'paid'"
  - name: local
    type: simple
    type_params: {measure: fare}
    filter: "{{ Dimension('rider__state') }} = 'Ohio'"
  - {name: tips, type: simple, type_params: {measure: tip_total}}
  - {name: share, type: ratio, type_params: {numerator: {name: tips}, denominator: paid}}
  - {name: rest, type: derived, type_params: {expr: a - tips, metrics: [{name: paid, alias: a}, tips]}}
  - {name: so_far, type: cumulative, type_params: {measure: fare}}
""")
    rides = Ref("model", "rides")
    assert terms["paid"].measure == MeasureFacts(rides, "sum(fare)", "ended_at", "ride_state = 'paid'")
    assert (terms["fare"].measure, terms["fare"].lines) == (MeasureFacts(rides, "sum(fare)", "ended_at"), (10, 10))
    assert terms["slow"].measure.expression == "percentile_cont(0.9) within group (order by minutes)"
    assert [terms[name].built_from for name in ("tips", "share", "rest", "so_far")] == [
        ("tip_total",),
        ("tips", "paid"),
        ("paid", "tips"),
        ("fare",),
    ]
    # One aggregate over one table cannot compute these, and a wrong number is worse than none.
    assert [terms[name].measure for name in ("local", "bikes", "so_far")] == [None] * 3
    assert terms["local"].targets == ("rides.fare",)


def test_metrics_under_a_model():
    terms = terms_of("""\
models:
  - name: rides
    semantic_model: {enabled: true}
    agg_time_dimension: day
    meta: {owner: Noor}
    columns:
      - {name: id, entity: {name: ride, type: primary}}
      - {name: ended_at, granularity: day, dimension: {type: time, name: day}}
      - {name: state, dimension: categorical}
    metrics:
      - {name: fares, type: simple, agg: average, expr: fare, filter: "{{ Dimension('ride__state') }} = 'paid'"}
      - {name: so_far, type: cumulative, input_metric: fares}
""")
    assert terms["fares"].measure == MeasureFacts(Ref("model", "rides"), "avg(fare)", "ended_at", "state = 'paid'")
    assert (terms["fares"].owner, terms["so_far"].built_from) == ("Noor", ("fares",))


def test_docs_blocks():
    text = "{% docs __overview__ %}Hi{% enddocs %}\n\n{%- docs Net_fare -%}\nFare less refunds.\n{% enddocs %}\n{# {% docs old %}x{% enddocs %} #}\n{% docs open %}"
    declared = read("docs", "docs.MD", text)
    assert declared.docs == {"net_fare": "Fare less refunds."}
    assert [(term.name, term.synonyms, term.lines) for term in declared.terms] == [("Net fare", ("Net_fare",), (3, 5))]
    assert declared.problems[0].startswith("line 7: the docs block 'open' is not closed")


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


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("dbt_project.yml", "name: fleet\nversion: 2\nmodels:\n  fleet: {}\n"),
        ("ci.yml", "version: 2\njobs:\n  build:\n    steps:\n      - name: test\n"),
        ("Chart.yaml", "name: app\nsources:\n  - https://example.com\n"),
        ("llm.yml", "models:\n  - name: small\n    provider: local\n"),
        ("alerts.yml", "groups:\n  - name: disk\n    rules: []\n"),
        ("exporter.yml", "metrics:\n  - name: up\n    type: gauge\n"),
        ("manifest.json", '{"name": "App", "icons": []}'),
        ("run_results.json", json.dumps(artifact("run-results", 6, results=[]))),
        (
            "tickets.jsonl",
            json.dumps({"id": "T-1", "title": "Bad event", "text": json.dumps(EVENTS[0]), "event": EVENTS[0]}),
        ),
        ("README.md", "Write `{% docs x %}` so:\n```\n{% docs x %}y{% enddocs %}\n```\n"),
        ("schema.txt", SCHEMA),
    ],
    ids=lambda value: value[:16],
)
def test_other_files_have_no_kind(path, text):
    assert kind_of(path, text) is None


def test_load_yaml_gives_typed_values():
    assert load_yaml("a: &x {n: 1, ok: true}\nb: {<<: *x}\n") == {"a": {"n": 1, "ok": True}, "b": {"n": 1, "ok": True}}
    assert load_yaml("") is None


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: c: d\n", "line 2: this is not valid YAML"),
        ("a: 1\nb: 2026-02-30\n", "line 2: a value cannot be read"),
        ("a: !!python/name:os.getcwd\n", "line 1: this is not valid YAML"),
        ("a: &a [*a]\n", "line 1: the alias"),
        ("[" * 100_000, "line 1: .* nest"),
        ("[" * 150 + "]" * 150, "line 1: the YAML is nested"),
        (ALIAS_BOMB, "aliases expand"),
    ],
    ids=range(7),
)
def test_load_yaml_names_what_is_wrong(text, message):
    with pytest.raises(CitewellError, match=message):
        load_yaml(text)
