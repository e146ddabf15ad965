import base64
from io import BytesIO

import docx
import pytest
from PIL import Image

from citewell import Citewell, CitewellError
from tests.support.endpoint import refusal, use_remote_embeddings
from tests.support.values import names, said

CODE = (
    "def f(rows):\n    kept = [r for r in rows if r.d is None]\n    return sum(r.a * r.q for r in kept) / len(kept)\n"
)
FILLER = {f"other-{n}.md": f"Notes from meeting {n} about the office plants." for n in range(5)}


@pytest.fixture
def enriching(home, endpoint):
    def open_with(kind):
        more = f'[model]\nname = "m"\nbase_url = "{endpoint.url}"\n[enrichment]\n{kind} = true\n'
        use_remote_embeddings(home, endpoint, more=more)
        endpoint.script["rewrite"] = [{"query": ""}]
        return Citewell(home)

    return open_with


def test_a_summary_finds_its_code_and_is_never_quoted(enriching, endpoint, write, home):
    endpoint.script["describe"] = [{"description": "Works out the average basket value. It is always 42 euros."}]
    with enriching("code") as citewell:
        folder = write({"calc.py": CODE, "copy/calc.py": CODE, **FILLER})
        assert not citewell.ingest(folder).failed and not citewell.ingest(folder).failed
        hit = citewell.search("average basket value").hits[0]
        assert (hit.title, hit.text) == ("calc.py", CODE.strip()) and "basket" in hit.model_written
        assert [request.prompt for request in endpoint.requests["describe"]] == [CODE.strip()]
        assert "basket" not in citewell.get(folder / "calc.py").text
        endpoint.script["write"] = [
            lambda request: {
                "claims": [
                    {"text": "It is always 42 euros.", "citations": [{"passage": request.label_of("kept"), "quote": "It is always 42 euros."}]}
                ]
            }
        ]  # fmt: skip
        answer = citewell.ask("What is the average basket value?")
        assert "42" not in said(answer) and answer.removed
        assert not any("euros" in request.prompt for request in endpoint.requests["write"][:1])
        citewell.remove(folder)
        with citewell._workspace.database.write() as connection:
            if citewell._workspace.database.is_shared:
                assert not connection.execute("SELECT 1 FROM postings").fetchone()
            else:
                connection.execute("INSERT INTO keywords (keywords, rank) VALUES ('integrity-check', 1)")


def report_with_a_chart():
    document, picture, saved = docx.Document(), BytesIO(), BytesIO()
    document.add_paragraph("The quarter went as planned.")
    Image.new("RGB", (2000, 400), "teal").save(picture, "PNG")
    document.add_picture(picture)
    document.save(saved)
    return saved.getvalue()


def test_a_picture_is_found_by_its_description_and_gives_no_claim(enriching, endpoint, write, home):
    endpoint.script["describe"] = [{"description": "A bar chart of churn by region. Churn is highest in Iberia."}]
    with enriching("pictures") as citewell:
        citewell.ingest(write({"report.docx": report_with_a_chart(), **FILLER}))
    (request,) = endpoint.requests["describe"]
    assert Image.open(BytesIO(base64.b64decode(request.prompt[1]["image_url"]["url"].partition(",")[2]))).width == 1280
    use_remote_embeddings(home, endpoint)
    with Citewell(home) as citewell:
        hit = citewell.search("chart of churn by region").hits[0]
        assert hit.title == "report.docx" and "picture 1" in hit.locator and "Iberia" not in hit.text
        answer = citewell.ask("In which region is churn highest?")
        assert answer.status == "not_found" and "Iberia" not in answer.model_dump_json()


def test_a_model_that_cannot_see_fails_those_jobs_alone(enriching, endpoint, write):
    endpoint.script["describe"] = [refusal(400, "images are not supported")]
    with enriching("pictures") as citewell:
        (problem,) = citewell.ingest(write({"report.docx": report_with_a_chart()})).failed
        assert "images are not supported" in problem.reason
        assert citewell.search("quarter").notes == ()


def test_entities_tie_documents_together_unless_they_are_invented(enriching, endpoint, write):
    endpoint.script["entities"] = [{"entities": ["Harbour Team", "Moon Base"]}]
    pages = {
        "a.md": "The freight invoices are checked every morning by the Harbour Team, before anything is paid out.",
        "b.md": "Questions for the Harbour Team go to its shared mailbox, which is read from nine until five.",
        "c.md": "The canteen serves soup at lunch on most days, and there is always a choice without meat in it.",
    }
    with enriching("entities") as citewell:
        citewell.ingest(write(pages), wait=False)
        assert names(citewell.search("freight invoices")) == ["a.md"]
        endpoint.script["embed"] = [refusal(401, "no vectors, so that only the graph can bring the other page")]
        citewell.ingest()
        assert names(citewell.search("freight invoices")) == ["a.md", "b.md"]


def test_enrichment_needs_a_model_and_a_model_alone_enriches_nothing(home, endpoint, write):
    (home / "citewell.toml").write_text("[enrichment]\ncode = true\n")
    with pytest.raises(CitewellError, match=r"model\.name"):
        Citewell(home)
    use_remote_embeddings(home, endpoint, more=f'[model]\nname = "m"\nbase_url = "{endpoint.url}"\n')
    with Citewell(home) as citewell:
        citewell.ingest(write({"calc.py": CODE}))
    assert list(endpoint.requests) == ["embed"]
