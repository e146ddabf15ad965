import json
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitResult

from citewell import Citewell
from citewell.app.demo import prepare_demo
from citewell.core.access import OWNER
from tests.support.repository import SHOP

QUESTION = "Why did net revenue drop last Tuesday, which job changed it, and what else does that job touch?"
THURSDAY = datetime(2026, 3, 12, 9, tzinfo=UTC)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    demo = prepare_demo(tmp_path_factory.mktemp("sample"))
    with Citewell(demo.home) as citewell:
        citewell.ingest(demo.folder, wait=False)
        yield citewell


def told(answer):
    return "\n".join(claim.text for claim in answer.claims)


def test_the_answer_names_drop_commit_diff_ticket_rule_job_and_impact(sample):
    answer = sample.ask(QUESTION, now=THURSDAY)
    story = (
        "the glossary term Net revenue",
        "Tuesday 10 March 2026 (UTC)",
        "Measured: Net revenue was 38,107.97",
        "8.0% below",
        "added filter status <> 'refunded'",
        "its own effect was not measured",
        "+ where status <> 'refunded'",
        'From "DATA-412',
        "(FIN-7) > The rule",
        "must be excluded from net revenue",
        "nightly_core_build",
        "2 tables: customer_ltv (1 hop, owner Caspar Lindo), fct_daily_revenue",
        "Morning Trading (dashboard",
        "RefreshForecast.bas reads fct_daily_revenue",
        "cannot reach",
        "changed only formatting",
    )
    places = [told(answer).find(words) for words in story]
    assert -1 not in places
    assert places == sorted(places)
    assert (answer.status, answer.removed) == ("answered", ())
    assert answer.rounds > 1
    assert [(c["table"], c["job"], c["date"], c["tickets"]) for c in answer.changes] == [
        ("fct_orders", "nightly_core_build", "2026-03-09", ["DATA-412"]),
        ("stg_orders", "nightly_core_build", "2026-03-09", ["DATA-414"]),
    ]
    assert [(table["table"], table["hops"]) for table in answer.impact] == [
        ("customer_ltv", 1),
        ("fct_daily_revenue", 1),
    ]
    assert "DATA-413" not in answer.model_dump_json()
    evidence = {item.id: item for item in answer.evidence}
    assert all(c.quote in evidence[c.evidence_id].text for claim in answer.claims for c in claim.citations)
    assert all(Path(urlsplit(item.uri).path).exists() for item in answer.evidence)
    assert all(sample.get(item.document_id).text for item in answer.evidence if item.source != "live-sql")


def test_the_quoted_sql_runs_again(sample, cli):
    measured = next(
        claim.text for claim in sample.ask(QUESTION, now=THURSDAY).claims if claim.text.startswith("Measured")
    )
    rows = dict(cli("sql", measured.partition("\n")[2], "--home", sample.status()["home"], "--json").json["rows"])
    assert round(rows["2026-03-10"], 2) == 38107.97


def test_a_real_dip_is_not_laid_to_a_commit(sample):
    answer = sample.ask("Why did net revenue drop on 14 October 2025?")
    assert (answer.status, answer.changes) == ("answered", ())
    assert all(words in told(answer) for words in ("% below", "No code change", "card processor"))


def test_the_time_zone_decides_which_day_yesterday_was(sample):
    late = datetime(2026, 3, 10, 23, tzinfo=UTC)
    question = "Why did fct_daily_revenue change yesterday?"
    assert "Monday 9 March 2026 (UTC)" in told(sample.ask(question, now=late))
    assert "Tuesday 10 March 2026 (Asia/Tokyo)" in told(sample.ask(question, now=late, time_zone="Asia/Tokyo"))


def test_what_depends_on_a_table_comes_from_lineage(sample):
    claim, macro = sample.ask("What depends on stg_orders?").claims
    assert "RefreshForecast.bas reads fct_daily_revenue" in macro.text
    assert "4 tables" in claim.text
    assert "fct_daily_revenue (2 hops" in claim.text
    assert "finance_export.py" in told(sample.ask("What depends on fct_daily_revenue?"))


def test_the_samples_workbook_gives_the_cell_that_calculates_a_factor(sample):
    answer = sample.ask("Where is the adjustment factor calculated?")
    assert answer.evidence[0].uri.endswith("revenue-forecast.xlsx") and "Assumptions!B" in answer.claims[0].text


def test_a_follow_up_asks_about_the_same_change(sample):
    history = [
        {"role": "user", "content": "Why did net revenue drop on 10 March 2026?"},
        {"role": "assistant", "content": "A filter was added."},
    ]
    answer = sample.ask("Which job changed it?", history=history)
    assert "nightly_core_build" in told(answer)
    assert "Dev Halloran" in told(sample.ask("Who made that change?", history=history))


def test_a_model_that_replies_nonsense_loses_no_finding(sample, endpoint):
    endpoint.script |= {role: ["not JSON"] for role in ("plan", "write", "review")}
    with Citewell(sample.status()["home"], model="m", base_url=endpoint.url) as with_model:
        answer = with_model.ask(QUESTION, now=THURSDAY)
    assert answer.changes[0]["tickets"] == ["DATA-412"]
    assert all(words in told(answer) for words in ("8.0% below", "must be excluded", "customer_ltv"))


def test_an_impossible_date_is_a_failure_and_not_nothing_found(sample):
    answer = sample.ask("Why did fct_orders change on 31 February 2026?")
    assert answer.status == "partial"
    assert "Cannot read 'on 31 February 2026' as a date" in answer.gaps[0]


@pytest.mark.anyio
async def test_the_server_offers_tools_resources_and_a_prompt(sample):
    async with Client(sample._workspace.server("lineage-graph", OWNER)) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        lineage = await client.call_tool("query_lineage", {"table": "fct_orders", "direction": "upstream", "depth": 1})
        changes = await client.call_tool("find_changes", {"metric": "AOV", "date": "2026-03-10"})
        term = await client.read_resource("glossary://net%20rev")
        table = await client.read_resource("table://fct_orders")
        prompt = await client.get_prompt("explain_metric_change", {"metric": "AOV", "date": "last Tuesday"})
        with pytest.raises(MCPError, match="No table 'nothing'"):
            await client.read_resource("table://nothing")
    assert set(tools) == {"query_lineage", "find_changes"}
    assert set(tools["find_changes"].input_schema["properties"]) == {"metric", "date"}
    assert lineage.structured_content["edges"] == [{"from": "stg_orders", "to": "fct_orders", "kind": "feeds"}]
    assert changes.structured_content["changes"][0]["table"] == "fct_orders"
    assert "fct_daily_revenue.net_revenue" in term.contents[0].text
    assert "net_amount: Goods less discounts" in table.contents[0].text
    assert "find_changes" in prompt.messages[0].content.text


@pytest.mark.anyio
async def test_a_name_that_fits_several_tables_is_asked_about_if_the_client_can_be_asked(citewell, write):
    citewell.ingest(
        write({"s.sql": "create table eu.sales as select a from x; create table us.sales as select a from y"}),
        wait=False,
    )
    asked = []

    async def choose(context, parameters):
        asked.append(parameters.requested_schema["properties"]["table"]["enum"])
        return ElicitResult(action="accept", content={"table": "us.sales"})

    server = citewell._workspace.server("lineage-graph", OWNER)
    async with Client(server, elicitation_callback=choose) as client:
        chosen = await client.call_tool("query_lineage", {"table": "sales"})
        changes = await client.call_tool("find_changes", {"metric": "sales", "date": "2026-03-10"})
    async with Client(server) as client:
        refused = await client.call_tool("query_lineage", {"table": "sales"})
    assert asked == [["eu.sales", "us.sales"]] * 2
    assert chosen.structured_content["edges"] == [{"from": "y", "to": "us.sales", "kind": "feeds"}]
    assert "the table us.sales," in changes.structured_content["points"][0]["quote"]
    assert refused.is_error
    assert "Name one: eu.sales, us.sales" in refused.content[0].text


def test_a_configured_source_may_bear_the_name_of_a_newer_server(home, write):
    (home / "citewell.toml").write_text(f"[sources.lineage-graph]\ncommand = {json.dumps(['true'])}\ntool = 'find'\n")
    with Citewell(home) as citewell:
        citewell.ingest(write(SHOP), wait=False)
        assert citewell.status()["sources"] == ["domain-search", "code", "lineage-graph"]


def test_a_model_may_write_its_own_sql_under_the_guard(sample, endpoint):
    def ask(sql):
        search = {"question": 1, "tool": "run_readonly_sql", "input": sql}
        endpoint.script["plan"] = [{"questions": [], "searches": [search]}]
        with Citewell(sample.status()["home"], model="m", base_url=endpoint.url) as with_model:
            return with_model.ask("How many subscriptions are in the shop's table?")

    def write(request):
        cited = [{"passage": request.label_of("| 48000 |"), "quote": "| 48000 |"}] if "48000" in request.prompt else []
        return {"claims": [{"question": 1, "text": "subscriptions: 48000", "citations": cited}] * bool(cited)}

    endpoint.script["write"] = [write]
    refused = ask("delete from raw.subscriptions")
    assert [source.outcome for source in refused.sources if source.name == "live-sql"] == ["failed"]
    answer = ask("select count(*) as subscriptions from raw.subscriptions")
    assert (told(answer), answer.evidence[0].source) == ("subscriptions: 48000", "live-sql")


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (
            "Where does fct_orders.net_amount come from?",
            "computed from stg_orders.discount_amount, stg_orders.goods_amount",
        ),
        ("What breaks if we drop stg_refunds?", "1 table: fct_refunds"),
        ("Who owns customer_ltv?", "Caspar Lindo"),
        ("Which job builds fct_orders?", "nightly_core_build"),
    ],
)
def test_other_questions_that_lineage_answers(sample, question, words):
    answer = sample.ask(question)
    assert (answer.status, len(answer.claims)) == ("answered", 1)
    assert words in told(answer)


@pytest.mark.parametrize(
    "question",
    [
        "What drove the drop in takings on 10 March?",
        "Which PR caused the net revenue slump last Tuesday?",
        "Net revenue started falling on Tuesday, any idea?",
        "Who modified fct_orders this week?",
    ],
)
def test_other_wordings_find_the_commit(sample, question):
    assert sample.ask(question, now=THURSDAY).changes[0]["tickets"] == ["DATA-412"]


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Who owns that table?", "The owner of fct_orders is Dev Halloran"),
        ("Which job changed it?", "nightly_core_build"),
        ("What else does that job touch?", "customer_ltv"),
        ("Why was that change made?", "DATA-412"),
        ("Which dashboards are affected?", "Morning Trading"),
        ("Show me the diff", "+ where status <> 'refunded'"),
        ("When does that job run?", "02:15"),
        ("What about 14 October 2025?", "Tuesday 14 October 2025"),
    ],
)
def test_a_follow_up_is_about_the_investigation(sample, question, words):
    first = "Why did net revenue drop on 10 March 2026?"
    history = [{"role": "user", "content": first}, {"role": "assistant", "content": told(sample.ask(first))}]
    assert words in told(sample.ask(question, history=history, now=THURSDAY))
