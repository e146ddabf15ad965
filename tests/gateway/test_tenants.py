"""Two tenants and three users, who ask the same things at once and get only their own."""

import asyncio
import json
import random
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx2
import pytest

from citewell import Citewell
from citewell.app.chat import Chat
from citewell.app.demo import prepare_demo
from citewell.app.login import gateway_with
from citewell.app.workspace import Workspace
from citewell.auth.sign_in import sign_in_for
from citewell.core.access import principal_named
from citewell.core.conversation import Narrowing
from citewell.core.errors import NoConversationError
from tests.gateway.deployment import Deployment, call, connected, post
from tests.support.chats import HANDBOOK_SERVER
from tests.support.values import eventually, said

# Both tenants have a group called finance.
USERS = {
    "ana": ("ana@acme.example", "acme", ["finance"]),
    "bo": ("bo@acme.example", "acme", []),
    "zed": ("zed@zenith.example", "zenith", ["finance"]),
}
# Each word stands in one place: its text, title, tag, table and database.
WORDS = {("acme", "*"): "walnut", ("acme", "finance"): "saffron", ("zenith", "finance"): "juniper"}
SEES = {"ana": {"walnut", "saffron"}, "bo": {"walnut"}, "zed": {"juniper"}}
DRAWN = ("left", "right")  # tenants whose permissions are drawn at random
QUESTION = "What is the bonus pool called?"
CALLS = {
    "search_search_domain": {"query": QUESTION},
    "search_list_filters": {},
    "search_get_document": {"document": "finance/plan.md"},
    "code_search_code": {"pattern": "orders"},
    "lineage_query_lineage": {"table": "orders"},
    "sql_describe_schema": {},
}
SERVERS = {"search": "domain-search", "code": "code", "lineage": "lineage-graph", "sql": "live-sql"}


def words_in(value):
    return {word for word in WORDS.values() if word in str(value).lower()}


def fill(root, tenant):
    (home := root / "door" / tenant).mkdir(parents=True)
    settings = "[retrieval]\ngraph_hops = 0\n" * (tenant == "zenith")
    for (own, readers), word in WORDS.items():
        if own == tenant:
            (folder := root / tenant / readers.replace("*", "everyone")).mkdir(parents=True)
            text = f"The bonus pool is called {word.title()} Reserve."
            (folder / "plan.md").write_text(f"---\ntags: [{word}]\n---\n# The {word} bonus\n\n{text}\n")
            (folder / f"{word}_report.sql").write_text(f"select id as {word}_id from orders")
            with closing(sqlite3.connect(home / f"{word}.db")) as database:
                database.execute(f"CREATE TABLE {word}_ledger (id)")
            settings += f'[databases.{word}]\npath = "{word}.db"\nreaders = ["{readers}"]\n'
            with Citewell(home) as citewell:
                citewell.ingest(folder, readers=[readers], collection=word)
    (home / "citewell.toml").write_text(settings)


@pytest.fixture(scope="module")
def company(provider, tmp_path_factory):
    root = tmp_path_factory.mktemp("company")
    demo = prepare_demo(root)
    with Citewell(demo.home) as citewell:
        citewell.ingest(demo.folder, wait=False)
    tenants = {"acme": {"home": "acme"}, "zenith": {"home": "zenith"}, "sample": {"home": str(demo.home)}}
    tenants |= {tenant: {"home": tenant} for tenant in DRAWN}
    for tenant in ("acme", "zenith"):
        fill(root, tenant)
    for user in (*USERS.values(), ("sam@sample.example", "sample", [])):
        provider.add_user(*user)
    with Deployment(root / "door", provider, tenants=tenants, gateway={"requests_per_minute": 6000}) as deployment:
        servers = {name: deployment.serve(own) for name, own in SERVERS.items()}
        for name, server in servers.items():
            deployment.register(name, url=server.url, owner="Data platform")
        urls = [deployment.gateway().url, deployment.gateway(is_replica=True).url]
        tokens = {name: deployment.token(email) for name, (email, *_) in USERS.items()}
        yield SimpleNamespace(deployment=deployment, servers=servers, urls=urls, tokens=tokens, root=root)


@pytest.fixture(scope="module")
def laptops(company, provider):
    """Each user's own empty home, signed in through the provider."""

    def signed_in(email):
        async def as_the_browser(url):
            def visit():
                httpx2.get(provider.follow(httpx2.get(url).headers["location"], email))

            await asyncio.to_thread(visit)

        with closing(Workspace(home := company.root / email, None, None)) as workspace:
            sign_in = workspace.loop.run(sign_in_for(company.urls[0]))
            assert workspace.loop.run(workspace.login.in_browser(sign_in, as_the_browser))["user"] == email
        return home

    return {"sam": signed_in("sam@sample.example")} | {name: signed_in(email) for name, (email, *_) in USERS.items()}


@pytest.mark.anyio
async def test_the_same_calls_at_once_give_each_their_own_text_titles_tables_and_counts(company):
    async def everything(user, url):
        async with connected(url, company.tokens[user]) as client:
            results = await asyncio.gather(*(client.call_tool(*each) for each in CALLS.items()))
            table = await client.read_resource("lineage+table://orders")
            return user, dict(zip(CALLS, results, strict=True)) | {"tools": await client.list_tools(), "table": table}

    # The second round meets whatever the first has left in a cache.
    for _ in range(2):
        for user, got in await asyncio.gather(*(everything(user, url) for user in USERS for url in company.urls)):
            document = got.pop("search_get_document")
            assert (document.is_error, words_in(document)) == (user == "bo", SEES[user] - {"walnut"})
            assert {name: words_in(result) for name, result in got.items()} == dict.fromkeys(got, SEES[user])
            assert got["search_list_filters"].structured_content["collections"] == dict.fromkeys(SEES[user], 2)


def test_a_name_in_one_tenant_opens_nothing_in_another(company, provider):
    def found(token):
        return call(company.urls[0], token, "search_search_domain", query=QUESTION)

    email, tokens = "eve@example.com", {}
    for tenant in ("other", "acme", "zenith"):
        provider.add_user(email, tenant, ["finance"])
        tokens[tenant] = company.deployment.token(email)
    assert words_in(found(tokens["zenith"])) == {"juniper"}
    assert "is of another tenant" in found(tokens["acme"])["content"][0]["text"]  # which she has left since
    assert post(company.urls[0], tokens["other"], "tools/list").status_code == 403


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(4))
async def test_whatever_the_permissions_each_user_finds_exactly_what_they_may_read(company, provider, seed):
    """Each seed draws new readers and groups for the same files and users, so a stale cache would show."""
    chance, groups = random.Random(seed), ["red", "green", "blue"]
    users = {
        (f"user{n}@{tenant}.example", tenant): chance.sample(groups, chance.randint(0, 2))
        for n in range(3)
        for tenant in DRAWN
    }
    readers = {}
    for tenant in DRAWN:
        with Citewell(company.deployment.home / tenant) as citewell:
            for number in range(8):
                (folder := company.root / "drawn" / (mark := f"mark{tenant}{number}")).mkdir(
                    parents=True, exist_ok=True
                )
                (folder / f"{mark}.sql").write_text(f"select lantern as {mark} from lamps")
                named = chance.sample([*groups, *(email for email, _ in users)], chance.randint(1, 3))
                readers[tenant, mark] = named if number else ["*"]
                citewell.ingest(folder, readers=readers[tenant, mark], tags=[mark], wait=False)

    async def finds(email, tenant):
        provider.add_user(email, tenant, users[email, tenant])
        calls = {
            "search_search_domain": {"query": "lantern", "limit": 50},
            "search_list_filters": {},
            "code_search_code": {"pattern": "lantern", "limit": 50},
            "lineage_query_lineage": {"table": "lamps"},
        }
        async with connected(chance.choice(company.urls), company.deployment.token(email)) as client:
            results = await asyncio.gather(*(client.call_tool(*each) for each in calls.items()))
        names = {"*", email, *users[email, tenant]}
        allowed = {mark for (own, mark), named in readers.items() if own == tenant and names.intersection(named)}
        assert [set(re.findall(r"mark[a-z]+\d", str(result))) for result in results] == [allowed] * len(calls)
        return len(allowed)

    assert len(set(await asyncio.gather(*(finds(*user) for user in users)))) > 1


def test_a_hidden_document_looks_like_a_missing_one(company):
    hidden, missing = (
        call(company.urls[0], company.tokens["bo"], "search_get_document", document=f"{folder}/plan.md")["content"]
        for folder in ("finance", "nowhere")
    )
    assert json.dumps(hidden).replace("finance", "nowhere") == json.dumps(missing)


def test_the_same_question_at_once_gives_each_their_own_answer_under_its_trace_id(company, laptops):
    def ask(user):
        with Citewell(laptops[user]) as citewell:
            return citewell.ask(QUESTION)

    with ThreadPoolExecutor() as threads:
        answers = dict(zip(USERS, threads.map(ask, USERS), strict=True))
    for user, answer in answers.items():
        assert words_in(said(answer)) and words_in(answer.model_dump_json()) <= SEES[user]
        lines = [line for line in company.deployment.audit if line["trace_id"] == answer.trace_id]
        assert {(line["user"], line["tenant"]) for line in lines} == {USERS[user][:2]}
        assert sum(line["method"] == "tools/call" for line in lines) == answer.usage.tool_calls > 0


def test_conversations_and_traces_are_their_users_own(company):
    homes = {tenant: Workspace(company.deployment.home / tenant, None, None) for tenant in ("acme", "zenith")}
    runs = {tenant: {} for tenant in homes}
    chats = {
        user: Chat(
            homes[tenant],
            principal_named(",".join([email, *groups])),
            runs[tenant],
            gateway_with(company.urls[0], company.tokens[user]),
        )
        for user, (email, tenant, groups) in USERS.items()
    }
    asked = {user: chat.ask(None, QUESTION, Narrowing()) for user, chat in chats.items()}
    for user, chat in chats.items():
        eventually(lambda: chat.exchange(asked[user].id).state != "working")  # noqa: B023
        assert set() < words_in(chat.exchange(asked[user].id).answer) <= SEES[user]
        assert [each.id for each in chat.conversations()] == [asked[user].conversation]
        assert eventually(lambda: chat.trace(asked[user].id))  # noqa: B023
        for other in set(chats.values()) - {chat}:
            assert other.trace(asked[user].id) is None
            with pytest.raises(NoConversationError):
                other.exchange(asked[user].id)
    narrowed = chats["ana"].ask(None, QUESTION, Narrowing(collections=("walnut",), sources=("search",)))
    assert words_in(eventually(lambda: chats["ana"].exchange(narrowed.id).answer)) == {"walnut"}
    for workspace in homes.values():
        workspace.close()
    for stored in company.deployment.home.rglob("citewell.db*"):
        assert not any(token.encode() in stored.read_bytes() for token in company.tokens.values())


def test_the_demo_question_is_answered_through_the_gateway(company, laptops):
    question = "Why did net revenue drop last Tuesday, which job changed it, and what else does that job touch?"
    with Citewell(laptops["sam"]) as citewell:
        answer = citewell.ask(question, now=datetime(2026, 3, 12, 9, tzinfo=UTC))
    assert (answer.status, answer.changes[0]["table"]) == ("answered", "fct_orders")
    assert all(words in said(answer) for words in ("8.0% below", "DATA-412", "FIN-7", "nightly_core_build", "(UTC)"))


def test_signed_in_commands_go_through_the_gateway_and_refuse_another_reader(company, laptops, cli, tmp_path):
    assert words_in(cli("search", QUESTION, "--json", "--home", laptops["bo"]).out) == {"walnut"}
    (questions := tmp_path / "questions.txt").write_text(QUESTION)
    batch = ["batch", questions, "--out", tmp_path / "answers.jsonl"]
    for command in (["ask", QUESTION], ["search", QUESTION], batch, ["ui"]):
        ran = cli(*command, "--as", "ana@acme.example,finance", "--home", laptops["bo"])
        assert ran.code == 2 and "--as is refused" in ran.err
    assert cli(*batch, "--home", laptops["bo"]).code == 0
    assert words_in((tmp_path / "answers.jsonl").read_text()) == {"walnut"}


def test_a_server_that_is_registered_is_searched_with_no_change_to_the_agents(company, laptops):
    results = {"items": "data.pages", "text": "content.body", "uri": "https://handbook.example/{slug}"}
    source = {"tool": "find_pages", "arguments": {"terms": "{query}", "top": 5}, "results": results}
    company.deployment.register("handbook", command=HANDBOOK_SERVER, shared=True, tenants=["zenith"], source=source)
    eventually(lambda: "handbook_find_pages" in post(company.urls[0], company.tokens["zed"], "tools/list").text)
    with Citewell(laptops["zed"]) as zed, Citewell(laptops["bo"]) as bo:
        assert "18 December" in said(zed.ask("When does the release freeze start?"))
        assert "handbook" not in bo.ask("When does the release freeze start?").model_dump_json()


def test_doctor_checks_the_provider_the_registry_and_a_sign_in(company, laptops, cli):
    company.deployment.register("handbook", tenants=["zenith", "zenit"])
    told = cli("doctor", "auth", "registry", "--home", company.deployment.home).out
    assert "publishes 1 signing key" in told and "is for the tenant 'zenit', and there is none" in told
    assert "offers bo@acme.example 4 servers" in cli("doctor", "login", "--home", laptops["bo"]).out


def test_with_a_server_down_the_answer_is_partial_and_names_it(company, laptops):
    company.servers["search"].stop()
    with Citewell(laptops["bo"]) as citewell:
        answer = citewell.ask(QUESTION)
    assert answer.status == "partial" and "search could not be searched" in answer.gaps[0]
    assert "Its owner is Data platform" in answer.gaps[0]
