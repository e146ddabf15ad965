"""The HTML report of an evaluation."""

import pytest
from lxml import html

from citewell.core.answer import Judgement
from citewell.evals.cases import ChangeCase, ClaimCase
from citewell.evals.records import Record, Rejected
from tests.support.saved_runs import answer, asked, hits, passage, save

DAYS = passage("days.md", "Refunds take five days.")


@pytest.fixture
def report(cli, tmp_path):
    def written(*records, options=(), **header):
        path = tmp_path / "reports" / "report.html"
        ran = cli("eval", save(tmp_path / "run.jsonl", *records, **header), "--html", path, *options)
        assert f"The report is in {path}" in ran.err
        return html.fromstring(path.read_text("utf-8"))

    return written


def failures(page):
    return [case.text_content() for case in page.find_class("case")]


def test_scores_are_plotted_where_they_lie(report):
    records = [asked(str(n), answer(DAYS, usage={"seconds": n}) if n else answer()) for n in range(4)]
    page = report(*records, options=["--fail-under", "0.9"])
    (row,) = page.xpath("//tr[td[1] = 'passed']")
    start, _, end = map(float, row.xpath(".//line[@class = 'grid']/@x1"))
    assert (float(row.xpath(".//circle/@cx")[0]) - start) / (end - start) == 0.75
    assert len(page.xpath("//figure[figcaption = 'Seconds for an answer']//rect")) == 4
    assert [alert.text for alert in page.find_class("alert")] == ["passed is 0.75, under 0.9."]


def test_each_failure_has_its_evidence_and_leaks_come_first(report):
    removed = Rejected(text="It is nine.", reason="9 is not there.", evidence=(passage("b.md", "It is ten."),))
    page = report(
        asked("fine", answer(DAYS)),
        asked("short", answer(DAYS), hits("near.md"), rejected=(removed,), facts=[["manager"]]),
        asked("leaky", answer(nearest=(passage("pay.md", "Pay is high."),)), forbidden_documents=["pay.md"]),
    )
    leaky, short = failures(page)
    assert "Leak: shows the document pay.md" in leaky and "Pay is high." in leaky
    for words in ("Does not say: manager", DAYS.text, DAYS.uri, "9 is not there.", "It is ten.", "Page near.md"):
        assert words in short


def test_an_unexpected_conflict_shows_its_values(report):
    sides = [{"value": value, "claim": DAYS.text, "evidence_id": DAYS.id, "updated": None} for value in ("5", "9")]
    given = answer(DAYS, status="conflicting", conflicts=[{"question": "Why?", "sides": sides}])
    assert "5 against 9" in failures(report(asked("a", given)))[0]


def test_failed_claims_and_changes_have_theirs(report):
    case = ClaimCase(id="1", claim="It is five.", evidence=("It is six.",), supported=False)
    record = Record(case=case, judgement=Judgement(verdict="supported", score=0.9, reason="It follows."))
    assert "It is six." in failures(report(record, kind="claims"))[0]
    given = answer(DAYS, changes=[{"commit": "b" * 40, "table": "people", "summary": "added a column"}])
    record = Record(case=ChangeCase(id="1", question="Why?", commit="a" * 7), answer=given)
    assert "bbbbbbbb to people: added a column" in failures(report(record, kind="changes"))[0]


def test_markup_in_cases_and_documents_stays_text(report, tmp_path):
    markup = '</pre><script>a</script><img src="x.png"><a href="x">{{ 1 + 1 }}</a>'
    given = answer(passage(markup, markup), gaps=(markup,))
    before = save(tmp_path / "before.jsonl", asked(markup, answer(), question=markup, reader=markup))
    record = asked(markup, given, question=markup, tags=[markup], reader=markup, facts=[[f"no {markup}"]])
    page = report(record, settings={markup: markup}, options=["--compare", before])
    assert not page.xpath("//script | //img | //a | //*[@src or @href]")
    assert page.xpath("//pre/text()") == [markup]
    assert "Compared with an earlier run" in page.xpath("//h2/text()")
