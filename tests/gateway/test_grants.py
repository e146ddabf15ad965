"""Each user connects Atlassian, GitHub and Google once, and every live call then carries their own token."""

import asyncio
import json
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx2
import pytest
from mcp import MCPError
from mcp.types import InputRequiredResult

from citewell.app.login import gateway_with
from citewell.app.workspace import Workspace
from citewell.auth.http import trusted
from citewell.auth.sign_in import sign_in_for
from citewell.core.errors import DENIED
from citewell.core.sources import Asked
from citewell.mcp_clients.gateway_sources import gateway_sources
from tests.gateway.deployment import Deployment, bearer, call, connected, post
from tests.gateway.vendor_oauth import VendorOAuth
from tests.sources.fakes.drive import FakeDrive
from tests.sources.fakes.github import FakeGitHub
from tests.sources.fakes.jira import FakeJira
from tests.sources.test_tracker_write import LOG, YES, Person, writes
from tests.support.values import CITEWELL, eventually

ANA, BO = "ana@acme.example", "bo@acme.example"
TOOLS = {"atlassian": "atlassian_search_jira", "github": "github_search_pull_requests", "google": "drive_search_drive"}
SERVERS = {"atlassian": "atlassian", "github": "github", "drive": "google-drive", "tracker": "tracker-write"}
each_vendor = pytest.mark.parametrize("vendor", TOOLS)


class JiraWithGrants(FakeJira):
    def __init__(self):
        super().__init__()
        self.granted = {}

    def _signs_in(self, request, user):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self.granted.get(token) == user.email or super()._signs_in(request, user)


def fill(jira, github, drive):
    """In each, both may see the open lantern, and only Ana the saffron one."""
    for name in ("ana", "bo"):
        jira.add_user(name)
    jira.add_project("DQ", [("user", "ana"), ("user", "bo")])
    jira.add_issue("DQ", "An open lantern")
    jira.add_issue("DQ", "A saffron lantern", level=jira.add_level("Finance", [("user", "ana")]))
    github.add_repo("acme/shop", readers=["ana", "bo"]).pull_request("An open lantern", "It smokes.")
    github.add_repo("acme/pay", readers=["ana"]).pull_request("A saffron lantern", "It smokes.")
    drive.colleagues |= {ANA, BO}
    drive.add_doc("Open", "An open lantern", readers=[ANA, BO])
    drive.add_doc("Pay", "A saffron lantern", readers=[ANA])


@pytest.fixture(scope="module")
def company(provider, tmp_path_factory):
    root = tmp_path_factory.mktemp("grants")
    for email in (ANA, BO):
        provider.add_user(email, "acme")
    with ExitStack() as running:
        jira, github, drive = map(running.enter_context, (JiraWithGrants(), FakeGitHub(root / "git"), FakeDrive()))
        fill(jira, github, drive)
        admit = {
            "atlassian": lambda token, who: jira.granted.update({token: who}),
            "github": lambda token, who: github.tokens.update({token: who and who.partition("@")[0]}),
            "google": lambda token, who: drive.tokens.update({token: who and (who, {"drive.readonly"})}),
        }
        oauth = {vendor: running.enter_context(VendorOAuth(vendor, admit[vendor])) for vendor in TOOLS}
        connectors = {
            "jira": {**jira.settings(), "api_url": jira.url, "allow_writes": True},
            "code": {"type": "github", "url": github.origin, "token_env": "CODE", "repos": ["acme/shop", "acme/pay"]},
            "drive": drive.settings(),
        }
        # Atlassian's grant also names GitHub's connector, as it might when two tenants use one name.
        named = {"atlassian": ["jira", "code"], "github": ["code"], "google": ["drive"]}
        grants = {vendor: oauth[vendor].settings(*named[vendor]) for vendor in TOOLS}
        auth = {"grants": grants, "chat": {"url": "https://Chat.acme.example:443"}}
        deployment = running.enter_context(
            Deployment(
                root / "home", provider, connectors=connectors, auth=auth, gateway={"requests_per_minute": 60_000}
            )
        )
        deployment.environment |= {"JIRA_TOKEN": jira.token, "CODE": github.token, "DRIVE_KEY": drive.key}
        for each in oauth.values():
            deployment.environment |= each.environment
        servers = {name: deployment.serve(own) for name, own in SERVERS.items()}
        second = deployment.serve("tracker-write", "--audience", "tracker")
        for name, server in servers.items():
            deployment.register(name, url=server.url)
        deployment.gateway()
        yield SimpleNamespace(
            deployment=deployment,
            url=deployment.url,
            origin=deployment.url.removesuffix("/mcp"),
            oauth=oauth,
            services={"atlassian": jira, "github": github, "google": drive},
            tokens={email: deployment.token(email) for email in (ANA, BO)},
            servers=servers,
            second=second,
            root=root,
        )


@pytest.fixture(autouse=True)
def nobody_is_connected(company):
    for vendor, service in company.services.items():
        service.requests.clear()
        company.oauth[vendor].recover()
        for email in (ANA, BO):
            route(company, email, "DELETE", vendor).raise_for_status()


@pytest.fixture(scope="module")
def laptop(company, provider):
    async def as_the_browser(url):
        await asyncio.to_thread(lambda: httpx2.get(provider.follow(httpx2.get(url).headers["location"], ANA)))

    with closing(Workspace(home := company.root / "laptop", None, None)) as workspace:
        workspace.loop.run(workspace.login.in_browser(workspace.loop.run(sign_in_for(company.url)), as_the_browser))
    return home


def route(company, email, method, name, body=None, **options):
    url, headers = f"{company.origin}/connections/{name}".rstrip("/"), bearer(company.tokens.get(email))
    return httpx2.request(method, url, json=body, headers=headers, timeout=120, verify=trusted(), **options)


def connections(company, email):
    return {each["name"] for each in route(company, email, "GET", "").json()["connections"] if each["connected"]}


def allowed(company, vendor, starter, account):
    """What the browser brings back to the client."""
    url = route(company, starter, "POST", vendor, {"return_to": "http://127.0.0.1:1/back"}).json()["url"]
    onward = httpx2.get(company.oauth[vendor].decide(url, account), timeout=120).headers["location"]
    assert onward.startswith("http://127.0.0.1:1/back?")
    return dict(httpx2.URL(onward).params)


def connect(company, vendor, email):
    route(company, email, "PUT", vendor, allowed(company, vendor, email, email)).raise_for_status()


def connect_expired(company, vendor, email):
    (oauth := company.oauth[vendor]).lifetime = 0.1
    connect(company, vendor, email)
    oauth.outlive_last_token()
    oauth.lifetime, oauth.refreshes = 3600, 0


def search(company, vendor, email):
    return call(company.url, company.tokens[email], TOOLS[vendor], query="lantern")


def is_asked_to_confirm(company):
    log, forms = {"name": "tracker_log_work", "arguments": LOG[1]}, {"elicitation": {"form": {}}}
    return "inputRequests" in post(company.url, company.tokens[ANA], "tools/call", log, capabilities=forms).text


def seen(result):
    assert not result.get("isError"), result
    return set(re.findall(r"(open|saffron) lantern", str(result["structuredContent"]["hits"])))


def assert_denied(result, vendor):
    assert result["isError"] and DENIED in (text := result["content"][0]["text"]), result
    assert f"Run `citewell connect {vendor}`" in text


def sent_to(company, vendor):
    return {request.headers["Authorization"].removeprefix("Bearer ") for request in company.services[vendor].requests}


def connecting(company, laptop, vendor):
    """The command, and the address that it asks the user to open."""
    command = company.deployment.run(*CITEWELL, "connect", vendor, "--home", laptop)

    def address():
        assert command.process.poll() is None, command.log.read_text()
        return re.search(r"open (http\S+)\n", command.log.read_text())

    return command, eventually(address)[1]


def test_the_command_connects_lists_and_forgets(company, laptop, cli):
    command, url = connecting(company, laptop, "github")
    page = httpx2.get(company.oauth["github"].decide(url, ANA), follow_redirects=True, timeout=120)
    assert "return to the terminal" in page.text and command.process.wait(120) == 0
    assert command.log.read_text().endswith("atlassian: not connected\ngithub: connected\ngoogle: not connected\n")
    assert seen(search(company, "github", ANA)) == {"open", "saffron"}
    assert "github: not connected" in cli("connect", "github", "--forget", "--home", laptop).out
    assert_denied(search(company, "github", ANA), "github")
    for name in ("gitlab", "git/hub", ".."):
        ran = cli("connect", name, "--home", laptop)
        assert ran.code == 2 and "There are: atlassian, github, google." in ran.err


def test_the_command_tells_of_a_refusal_and_can_be_stopped(company, laptop):
    command, url = connecting(company, laptop, "google")
    httpx2.get(company.oauth["google"].decide(url, None), follow_redirects=True, timeout=120)
    assert command.process.wait(120) != 0
    assert "Access to your google account was not allowed." in command.log.read_text()
    assert connecting(company, laptop, "google")[0].stop(signal.SIGINT) == 130
    assert not connections(company, ANA)


@each_vendor
def test_each_user_is_denied_until_they_connect_and_then_sees_only_their_own(company, vendor):
    connect(company, vendor, ANA)
    assert_denied(search(company, vendor, BO), vendor)
    assert not sent_to(company, vendor) and not connections(company, BO)
    connect(company, vendor, BO)
    for email, words in ((ANA, {"open", "saffron"}), (BO, {"open"})):
        company.services[vendor].requests.clear()
        assert seen(search(company, vendor, email)) == words
        assert [company.oauth[vendor].accounts.get(token) for token in sent_to(company, vendor)] == [email]


@each_vendor
@pytest.mark.parametrize("start", [connect, connect_expired])
def test_a_revoked_grant_is_denied_with_advice_until_it_is_made_again(company, vendor, start):
    start(company, vendor, ANA)
    company.oauth[vendor].revoke(ANA)
    for _ in range(2):
        assert_denied(search(company, vendor, ANA), vendor)
    assert sent_to(company, vendor) <= set(company.oauth[vendor].issued)
    assert start is connect or not connections(company, ANA)
    connect(company, vendor, ANA)
    assert "saffron" in seen(search(company, vendor, ANA))


@each_vendor
def test_a_grant_is_refreshed_again_and_again(company, vendor):
    connect_expired(company, vendor, ANA)
    (oauth := company.oauth[vendor]).lifetime = 0.1
    assert "saffron" in seen(search(company, vendor, ANA))
    oauth.outlive_last_token()
    oauth.lifetime, before = 3600, oauth.refreshes
    assert "saffron" in seen(search(company, vendor, ANA)) and oauth.refreshes == before + 1 > 1


def test_a_token_service_that_is_down_is_a_failure_and_keeps_the_grant(company):
    connect_expired(company, "google", ANA)
    company.oauth["google"].go_down()
    text = search(company, "google", ANA)["content"][0]["text"]
    assert "Renewing your google connection failed" in text and DENIED not in text
    assert connections(company, ANA) == {"google"} and not sent_to(company, "google")


def test_no_token_can_be_read_in_the_home_or_a_log(company):
    for vendor in TOOLS:
        connect(company, vendor, ANA)
        assert seen(search(company, vendor, ANA))
    files = [path for path in (*company.deployment.home.iterdir(), *company.root.glob("*.log")) if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert {"citewell.db", "audit.jsonl"} <= {path.name for path in files}
    assert not [
        each for oauth in company.oauth.values() for each in (*oauth.issued, oauth.secret) if each.encode() in stored
    ]


def test_only_who_started_a_flow_can_finish_it_and_only_for_that_service(company):
    returned = allowed(company, "github", ANA, BO)  # Bo has opened Ana's link
    assert route(company, BO, "PUT", "github", returned).status_code == 403
    assert route(company, ANA, "PUT", "google", returned).status_code == 403
    assert route(company, None, "PUT", "github", returned).status_code == 401
    for wrong in ({}, {"state": "\ud800", "code": "\ud800"}, {**returned, "code": "another"}):
        assert route(company, ANA, "PUT", "github", content=json.dumps(wrong)).status_code == 403
    assert not connections(company, ANA) and not connections(company, BO)
    for name, state in (("github", "unknown"), ("google", returned["state"])):
        assert route(company, None, "GET", f"{name}/callback", params={"state": state}).status_code == 400


def test_the_browser_returns_only_to_the_users_machine_or_the_chat(company):
    def status(address):
        return route(company, ANA, "POST", "github", content=json.dumps({"return_to": address})).status_code

    good = ["http://localhost:8501/a", "http://[::1]:9/a", "https://chat.acme.example/auth/connected/github"]
    bad = [
        *(None, 7, "", "/back", "javascript:alert(1)", "https://[", "http://[1]/", "https://other.example/"),
        *("http://chat.acme.example/", "https://chat.acme.example.other.example/", "https://chat.acme.example:8/"),
        *("http://other.example\\@127.0.0.1/", "http://127.0.0.1@other.example/", "http://127.0.0.1.other.example/"),
        *("http://127.0.0.1/?", "http://127.0.0.1/#", "http://127.0.0.1/\n", "http://127.0.0.1/\ud800"),
        f"http://127.0.0.1/{'a' * 9000}",
    ]
    assert {each: status(each) for each in good + bad} == dict.fromkeys(good, 200) | dict.fromkeys(bad, 422)


def test_two_processes_that_need_a_refresh_at_once_make_one(company):
    connect_expired(company, "atlassian", ANA)
    (oauth := company.oauth["atlassian"]).fault(lambda request: time.sleep(1))  # so that the other meets the lock
    with ThreadPoolExecutor() as threads:
        found = [threads.submit(search, company, "atlassian", ANA) for _ in range(2)]
        assert is_asked_to_confirm(company)
    assert all("saffron" in seen(each.result()) for each in found)
    assert oauth.refreshes == 1 and len(sent_to(company, "atlassian")) == 1


@pytest.mark.anyio
async def test_a_write_is_confirmed_on_another_replica_by_its_own_user_and_never_sent_twice(company):
    jira, deployment = company.services["atlassian"], company.deployment
    for email in (ANA, BO):
        connect(company, "atlassian", email)

    async def log_work(email, **answered):
        async with connected(company.url, company.tokens[email], elicitation_callback=Person()) as client:
            return await client.session.call_tool("tracker_log_work", LOG[1], allow_input_required=True, **answered)

    asked = await log_work(ANA)
    answered = {"input_responses": dict.fromkeys(asked.input_requests, YES), "request_state": asked.request_state}
    deployment.register("tracker", url=company.second.url, audience="tracker")
    company.servers["tracker"].stop()
    eventually(lambda: is_asked_to_confirm(company))
    with pytest.RaisesGroup(pytest.RaisesExc(MCPError, match="requestState"), flatten_subgroups=True):
        await log_work(BO, **answered)
    assert not writes(jira)
    await asyncio.gather(log_work(ANA, **answered), log_work(ANA, **answered))
    assert isinstance(await log_work(ANA, **answered), InputRequiredResult)
    (write,) = writes(jira)
    assert write.user.email == ANA and write.status == 201


@pytest.mark.anyio
async def test_research_is_never_offered_a_write(company):
    token = company.tokens[ANA]
    assert "tracker_log_work" in post(company.url, token, "tools/list").text
    sources = await gateway_sources(gateway_with(company.url, token), Asked(), 120)
    assert {source.name for source in sources} == {"atlassian", "github", "drive"}
