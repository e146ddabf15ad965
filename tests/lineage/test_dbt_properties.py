import pytest

from citewell.lineage.declarations import ExposureFacts, Ref, TableFacts
from tests.support.declared import properties, read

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


def test_docs_blocks():
    text = "{% docs __overview__ %}Hi{% enddocs %}\n\n{%- docs Net_fare -%}\nFare less refunds.\n{% enddocs %}\n{# {% docs old %}x{% enddocs %} #}\n{% docs open %}"
    declared = read("docs", "docs.MD", text)
    assert declared.docs == {"net_fare": "Fare less refunds."}
    assert [(term.name, term.synonyms, term.lines) for term in declared.terms] == [("Net fare", ("Net_fare",), (3, 5))]
    assert declared.problems[0].startswith("line 7: the docs block 'open' is not closed")
