import pytest

from citewell.lineage.declarations import MeasureFacts, Ref, TermFacts
from citewell.lineage.declared.reading import kind_of, read_declared


def read(path, text):
    assert kind_of(path, text) == "glossary"
    return read_declared("glossary", path, text)


def meanings(path, text):
    declared = read(path, text)
    assert declared.problems == ()
    return {term.name: term.definition for term in declared.terms}


TWO_TERMS = {"Dock": "Where a bike waits.", "Idle time": "Minutes unused."}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "words.yml",
            "version: 1\nterms:\n  - term: Dock\n    definition: Where a bike waits.\n  - name: Idle time\n    description: Minutes unused.\n",
        ),
        (
            "words.yml",
            "- term: Dock\n  meaning: Where a bike waits.\n- Term: Idle time\n  Definition: Minutes unused.\n",
        ),
        ("Glossary.YAML.gz", "Dock: Where a bike waits.\nIdle time: Minutes unused.\n"),
        ("terms.yml", "- Dock: Where a bike waits.\n- Idle time:\n    definition: Minutes unused.\n"),
        (
            "words.yml",
            "title: Ours\nglossary:\n  Dock: {definition: Where a bike waits.}\n  Idle time: Minutes unused.\n",
        ),
        (
            "glossary.yml",
            "Fleet:\n  Dock: Where a bike waits.\nUsage:\n  - term: Idle time\n    definition: Minutes unused.\n",
        ),
        (
            "glossary.yml",
            "categories:\n- name: Fleet\n  description: Bikes.\n  terms:\n  - {name: Dock, description: Where a bike waits.}\n---\nterm: Idle time\ndefinition: Minutes unused.\n",
        ),
        ("export.csv", "Term,Definition\nDock,Where a bike waits.\nIdle time,Minutes unused.\n"),
        (
            "export.csv",
            "Fleet words;\n;\nBusiness term;Description\nDock;Where a bike waits.\n;\nUsage;\nIdle time;Minutes unused.\n",
        ),
        ("export.TSV", "ID\tAcronym / Term\tMeaning\n1\tDock\tWhere a bike waits.\n2\tIdle time\tMinutes unused.\n"),
        ("definitions.csv", "name | description\nDock | Where a bike waits.\nIdle time | Minutes unused.\n"),
        ("glossary.csv", "Dock,Where a bike waits.\nIdle time,Minutes unused.\n"),
        ("glossary.csv", "Begriff;Definition\nDock;Where a bike waits.\nIdle time;Minutes unused.\n"),
        (
            "page.md",
            "# Fleet\n\n| Term | Definition |\n|---|---|\n| **Dock** | Where a [bike](b.md) waits. |\n| Idle time | Minutes unused. |\n",
        ),
        (
            "page.md",
            "# Fleet glossary\n\nNote: ask first.\n\n## D\n### Dock\nWhere a bike\nwaits.\n#### Example\nPier 4.\n## Usage\n### Idle time\nMinutes unused.\n## See also\n- Wiki: the rest\n",
        ),
        (
            "page.md",
            "# Fleet\n**Size**: large\n## Definitions\n**Dock**: Where a bike waits.\n**Idle time:** Minutes unused.\n## Next\n**Plan**: grow\n",
        ),
        (
            "page.md",
            "---\ntitle: Glossary\n---\n- Dock — Where a bike\n  waits.\n- Idle time - Minutes unused.\n\nThanks for reading.\n",
        ),
        ("glossary.md", "Dock\n: Where a bike waits.\n\nIdle time\n\n: Minutes unused.\n```\nCode: not a term\n```\n"),
        ("glossary.md", "**Dock**\n\nWhere a bike waits.\n\n**Idle time**\nMinutes unused.\n"),
        (
            "glossary.md",
            "## Fleet\nTerms of the fleet team.\n\n1. *Dock*: Where a bike waits.\n2. `Idle time` – Minutes unused.\n",
        ),
        ("glossary.md", "# Dock\nWhere a bike waits.\n# Idle time\n**Definition:** Minutes unused.\n"),
        (
            "glossary.yml",
            "-\xa0term:\xa0Dock\n  definition: Where a bike waits.\n- name: Usage\n  members:\n  - {term: Idle time, definition: Minutes unused.}\n",
        ),
    ],
    ids=range(22),
)
def test_the_ways_people_write_two_terms(path, text):
    assert meanings(path, text) == TWO_TERMS


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        (
            "glossary.yml",
            "Net fare:\n  definition: Less refunds.\n  acronym: NF\n  aka: [takings]\n  steward: Noor\n  metric:\n    measure: sum(net)\n    table: Mart.Rides\n    time_column: day\n    filter: paid\n",
            (1, 10),
        ),
        (
            "glossary.csv",
            'Term,Definition,Synonym(s),Owner,Table,Measure,Time column,Filter\nNet fare,Less refunds.,"NF\ntakings",Noor,mart.rides,sum(net),day,paid\n',
            (2, 3),
        ),
        (
            "glossary.md",
            "## Net fare (NF)\n\nLess refunds.\n\nAlso known as: takings\n- **Owner**: Noor\n- Columns: `mart.rides.net`\n- Measure: `sum(net)`\n- Time column: day\n- Filter: `paid`\n\n",
            (1, 10),
        ),
    ],
    ids=["yaml", "csv", "markdown"],
)
def test_every_field_in_every_format(path, text, lines):
    measure = MeasureFacts(Ref("relation", "mart.rides"), "sum(net)", "day", "paid")
    assert read(path, text).terms == (
        TermFacts("Net fare", lines, "Less refunds.", ("NF", "takings"), ("mart.rides.net",), "Noor", measure),
    )


def test_yaml_scalars_stay_as_written():
    terms = read("glossary.yml", "NO: Norway\nON: {definition: 1.10, aliases: [off, 007]}\nNULL: No value.\n").terms
    assert [(term.name, term.definition, term.synonyms) for term in terms] == [
        ("NO", "Norway", ()),
        ("ON", "1.10", ("off", "007")),
        ("NULL", "No value.", ()),
    ]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("glossary.yml", "Owner: Who answers.\nDock: A place.\nTable: Rows.\n"),
        ("glossary.md", "- **Owner**: Who answers.\n- **Dock**: A place.\n- **Table**: Rows.\n"),
        ("glossary.md", "**Owner**: Who answers.\n\n**Dock**: A place.\n\n**Table**: Rows.\n"),
    ],
)
def test_a_term_may_be_called_like_a_field(path, text):
    assert meanings(path, text) == {"Owner": "Who answers.", "Dock": "A place.", "Table": "Rows."}


@pytest.mark.parametrize(
    ("line", "name", "synonyms", "targets"),
    [
        (
            "**Data quality score (DQ score)**: In `dq.scores.value`, see `load.py`.",
            "Data quality score",
            ("DQ score",),
            ("dq.scores.value",),
        ),
        ("**RPB** (rides per bike): Daily.", "RPB", ("rides per bike",), ()),
        ("**RPB**: Rides per bike. Daily.", "RPB", ("Rides per bike",), ()),
        ("**Fare (net)**: Less refunds.", "Fare (net)", (), ()),
        ("**Revenue (recurring)**: Monthly.", "Revenue (recurring)", (), ()),
        ("**Rate (rare)**: Seldom.", "Rate (rare)", (), ()),
        ("**Dock**: A place. Also known as station or stand.", "Dock", ("station", "stand"), ()),
        (
            "- **Dock**: A place.\n  - Synonyms: station; stand\n  - Columns: docks.id and rides.dock_id.",
            "Dock",
            ("station", "stand"),
            ("docks.id", "rides.dock_id"),
        ),
    ],
)
def test_synonyms_and_targets_in_markdown(line, name, synonyms, targets):
    [term] = read("glossary.md", line).terms
    assert (term.name, term.synonyms, term.targets) == (name, synonyms, targets)


def test_a_data_dictionary_names_columns():
    as_csv = read("data_dictionary.csv", "table,column,type,description\nfct_rides,fare,int,Paid.\n")
    as_page = read(
        "Data Dictionary.md", "## fct_rides\n| Column | Type | Description |\n|-|-|-|\n| `fare` | int | Paid. |\n"
    )
    assert [(term.name, term.targets) for term in as_csv.terms + as_page.terms] == [("fare", ("fct_rides.fare",))] * 2


def test_a_formula_in_words_is_no_measure():
    [term] = read("glossary.yml", "Use:\n  table: rides\n  formula: the sum (in minutes) of all rides\n").terms
    assert (term.measure, term.targets) == (None, ("rides",))


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("glossary.yml", "Dock: Where a bike waits.\nFare: price: paid\nIdle time: Minutes unused.\n", 2),
        (
            "glossary.yml",
            "terms:\n\t- term: Fare\n    definition: Paid.\n  - Dock: Where a bike waits.\n  - Idle time: Minutes unused.\n",
            2,
        ),
        ("glossary.yml", "Dock: Old.\nDock: Where a bike waits.\nIdle time: Minutes unused.\n", 1),
        ("glossary.csv", 'term,definition\nDock,Where a bike waits.\nFare,"Open\nIdle time,Minutes unused.\n', 3),
        ("glossary.csv", "term,definition\nDock,Where a bike waits.\n,Nameless.\nIdle time,Minutes unused.\n", 3),
    ],
)
def test_a_bad_entry_is_reported_and_the_rest_kept(path, text, line):
    declared = read(path, text)
    assert {term.name: term.definition for term in declared.terms} == TWO_TERMS
    assert [problem.partition(":")[0] for problem in declared.problems] == [f"line {line}"]


def test_a_term_may_await_its_definition():
    assert meanings("glossary.yml", "- term: Dock\n- Owner: Who answers.\n") == {"Dock": "", "Owner": "Who answers."}


def test_unquoted_commas_stay_in_the_last_column():
    assert meanings("glossary.csv", "term,definition\nFare,Paid, up to 1,000\n") == {"Fare": "Paid, up to 1,000"}


def test_a_glossary_without_terms_says_so():
    assert "no terms were found" in read("glossary.md", "# Glossary\nComing soon.\n").problems[0]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("products.csv", "name,description\nBell,Rings.\n"),
        ("loans.csv", "loan_id,term,description,amount\n1,36,Car,900\n"),
        ("terms.csv", "term,starts,ends\nSpring,1,2\n"),
        ("payment_terms.csv", "name,description\nNet 30,Due in a month.\n"),
        ("search_terms.yml", "terms:\n  - bike\n  - dock\n"),
        ("api.yml", "swagger: '2.0'\ndefinitions:\n  Bike:\n    description: A bike.\n"),
        ("pipelines.yml", "definitions:\n  caches:\n    pip: the cache\n"),
        ("terms-of-service.md", "# Terms of service\n## Definitions\n**You**: the rider.\n"),
        ("terms.md", "# Terms and conditions\n## Payment\nYou pay.\n"),
        ("how-to-edit-the-glossary.md", "# How to edit the glossary\n## Steps\nOpen it.\n"),
        (
            "runbook.md",
            "# Runbook\n**Owner**: Noor\n## Glossary\nSee the wiki.\n## Flags\n| Name | Description |\n|-|-|\n| a | b |\n",
        ),
    ],
    ids=lambda value: value[:14],
)
def test_other_files_are_no_glossary(path, text):
    assert kind_of(path, text) is None
