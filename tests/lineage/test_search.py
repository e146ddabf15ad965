from tests.support.repository import PROJECT

GLOSSARY = "term,acronym,definition,columns\nData quality score,DQ score,The share of a table's rows that pass every check.,cust_dim.quality\n"


def test_a_search_uses_synonyms_and_brings_upstream_tables_and_definitions(citewell, write):
    pages = {
        f"wiki/{n}.md": f"# Note {n}\n\nThe loyalty segment of a customer is discussed at meeting {n}."
        for n in range(30)
    }
    models = {
        "models/cust_dim.sql": "select id, segment as loyalty_segment, passed / checks as quality from {{ ref('mid') }}",
        "models/mid.sql": "select * from {{ ref('base') }}",
        "models/base.sql": "select 1 as id, 'x' as segment, 2 as passed, 3 as checks",
    }
    citewell.ingest(
        write(
            {
                "dbt_project.yml": PROJECT,
                **models,
                **pages,
                "glossary.csv": GLOSSARY,
                "wiki/q.md": "# Alerts\n\nA data quality score under 0.9 pages the on-call.",
            }
        ),
        wait=False,
    )
    titles = [hit.title for hit in citewell.search("DQ score on cust_dim", k=8).hits]
    assert {"Alerts", "Data quality score", "cust_dim.sql"} <= set(titles)
    hits = citewell.search("loyalty_segment", k=60).hits
    assert {"base.sql", "Data quality score"} <= {hit.title for hit in hits}
    definition = next(hit for hit in hits if hit.title == "Data quality score")
    assert definition.uri.endswith("glossary.csv#L2")
    assert citewell.get(definition.document_id).text == definition.text
    assert "pass every check" in citewell.ask("What is the DQ score?").claims[0].text


def test_a_hidden_glossary_adds_nothing_to_a_search(citewell, write):
    folder = write({"cust_dim.sql": "select quality from feed", "private/glossary.csv": GLOSSARY})
    citewell.ingest(folder, wait=False)
    citewell.ingest(folder / "private", readers=["hr"], wait=False)
    assert len(citewell.search("DQ score on cust_dim").hits) == 3
    assert [hit.title for hit in citewell.search("DQ score on cust_dim", reader="bob").hits] == ["cust_dim.sql"]
