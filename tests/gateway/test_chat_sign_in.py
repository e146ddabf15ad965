"""The chat with [auth], in Chromium: behind a proxy with a provider, with a team's tokens, and on a laptop."""

import re
from contextlib import closing
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect as open_websocket

from citewell import Citewell
from citewell.app.authentication import Authentication
from citewell.app.citations import from_gateway, is_open_to
from citewell.app.workspace import Workspace
from citewell.auth.team_tokens import create_token
from citewell.core.access import OWNER, principal_named
from citewell.core.answer import Answer
from tests.browser.conftest import PATIENCE_MS, window  # noqa: F401
from tests.gateway.deployment import Deployment
from tests.gateway.reverse_proxy import reverse_proxy
from tests.gateway.vendor_oauth import VendorOAuth
from tests.support.browser import CHROMIUM, QUIET, ask, exchanges, go
from tests.support.endpoint import unused_url
from tests.support.values import CITEWELL, eventually, passage

ANA, BO, ZED = "ana@acme.example", "bo@acme.example", "zed@zenith.example"
WORDS = {"acme": "saffron", "zenith": "juniper"}  # in what each tenant's finance group may read
QUESTION = "Who approves the bonus pool?"
HTML = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, as its event loop would stand in the way of other modules' own."""
    assert CHROMIUM, "Install Chromium, or name it in the variable CHROMIUM."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def fill(home, folder, word):
    for each in (home, folder):
        each.mkdir(parents=True)
    (home / "citewell.toml").write_text("[retrieval]\ngraph_hops = 0\n")
    (folder / "plan.md").write_text(f"# Bonus pool\n\nThe {word} committee approves the bonus pool each March.\n")
    (folder / f"{word}_report.sql").write_text("select id from orders")
    with Citewell(home) as citewell:
        citewell.ingest(folder, readers=["finance"], collection=word, wait=False)


@pytest.fixture(scope="module")
def company(provider, tmp_path_factory):
    root, port = tmp_path_factory.mktemp("chat"), httpx2.URL(unused_url()).port
    for user in ((ANA, "acme", ["finance"]), (BO, "acme"), (ZED, "zenith", ["finance"]), ("eve@example.com", "other")):
        provider.add_user(*user)
    for tenant, word in WORDS.items():
        fill(root / "door" / tenant, root / tenant, word)
    with reverse_proxy(port) as url, VendorOAuth("github") as github:
        chat = {"client_id": "citewell-chat", "client_secret_env": "CHAT_SECRET", "url": f"{url}/"}
        auth = {"chat": chat, "grants": {"github": github.settings("code")}}
        with Deployment(root / "door", provider, tenants={name: {"home": name} for name in WORDS}, auth=auth) as door:
            door.environment |= github.environment
            chat, search = door.start("ui", "--no-browser", "--port", port), door.serve("domain-search")
            door.register("search", url=search.url)
            door.gateway()
            assert chat.url == url
            yield SimpleNamespace(deployment=door, url=url, behind=f"http://127.0.0.1:{port}", root=root)


@pytest.fixture
def signed_in(company, window):  # noqa: F811
    def open_as(email, page="", **options):
        return sign_in(window(company.url + page, **options), email)

    return open_as


def sign_in(page, email):
    page.get_by_label("Email").fill(email)
    page.get_by_role("button", name="Sign in").click()
    return page


def in_another_tab(page, url):
    (tab := page.context.new_page()).goto(url)
    return tab


def assert_never_shows(page, word):
    expect(page.get_by_text(re.compile(word, re.I))).to_have_count(0)


def test_two_tenants_users_each_ask_open_and_browse_only_their_own(company, signed_in):
    pages = {(ANA, "acme"): signed_in(ANA), (ZED, "zenith"): signed_in(ZED)}
    asked = {who: ask(page, QUESTION) for who, page in pages.items()}
    addresses = {}
    for (email, tenant), page in pages.items():
        word, (other,) = WORDS[tenant], set(WORDS.values()) - {WORDS[tenant]}
        expect(asked[email, tenant].locator(".short")).to_contain_text(f"The {word} committee")
        expect(page.get_by_test_id("stSidebar")).to_contain_text(email)
        expect(page.get_by_role("button", name="JSON")).to_be_visible()
        for absent in (other, "evaluation"):
            assert_never_shows(page, absent)

        page.locator(".cite").first.click()
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Open the source").first.click()
        expect(opened.value.locator("mark")).to_contain_text(word)
        assert_never_shows(opened.value, "Download the file")
        addresses[tenant] = opened.value.url
        trace_id = httpx2.URL(opened.value.url).params["answer"]
        lines = [line for line in company.deployment.audit if line["trace_id"] == trace_id]
        assert {(line["user"], line["tenant"]) for line in lines} == {(email, tenant)}
        assert "tools/call" in {line["method"] for line in lines}

        go(page, "Sources")
        expect(page.get_by_text(f"Collections: {word} (2)")).to_be_visible()
        for absent in (other, "Read the folder"):
            assert_never_shows(page, absent)
        go(page, "Lineage")
        expect(page.locator(".node").filter(has_text=f"{word}_report")).to_be_visible()
        assert_never_shows(page, other)

    colleague = signed_in(BO, addresses["acme"].removeprefix(company.url))
    for page in (colleague, in_another_tab(pages[ZED, "zenith"], addresses["acme"])):
        expect(page.get_by_role("alert")).to_contain_text("conversation")
        assert "/document?" in page.url
        assert_never_shows(page, "saffron")
    for name, told in (("Lineage", "No tables are open to you"), ("Sources", "Questions go to search")):
        go(colleague, name)
        expect(colleague.get_by_text(told)).to_be_visible()
        assert_never_shows(colleague, "saffron")


def test_no_page_file_or_websocket_is_given_without_a_session(company, signed_in):
    page = signed_in(ANA)
    ask(page, QUESTION)
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    (cookie,) = (f"{each['name']}={each['value']}" for each in page.context.cookies() if "citewell" in each["name"])
    assert "citewell" not in page.evaluate("document.cookie")
    files = [download.value.url, f"{company.url}/", f"{company.url}/_stcore/host-config"]

    def statuses(**headers):
        try:
            stream = f"{company.url.replace('http', 'ws')}/_stcore/stream"
            with open_websocket(stream, additional_headers={"Origin": company.url, **headers}, open_timeout=120):
                upgraded = 200
        except InvalidStatus as refusal:
            upgraded = refusal.response.status_code
        return {upgraded, *(httpx2.get(url, headers=headers, timeout=120).status_code for url in files)}

    assert statuses(Cookie=cookie) == {200}
    assert statuses() == statuses(Cookie="citewell_session=wrong") == {403}
    assert statuses(Cookie=cookie, Origin="http://127.0.0.1:1") == {403}
    assert httpx2.post(f"{company.url}/auth/logout", headers={"Cookie": cookie}).status_code == 403
    assert httpx2.get(f"{company.url}/auth/nowhere").status_code == 404
    assert httpx2.get(f"{company.url}/auth/callback?state=x&code=x").status_code == 403
    assert httpx2.get(f"{company.behind}/healthz").status_code == 200
    sent_on = httpx2.get(f"{company.behind}/sources", headers=HTML).headers["location"]
    assert sent_on == f"{company.url}/auth/login?next=%2Fsources"
    httpx2.post(f"{company.url}/auth/logout", headers={"Cookie": cookie, "Origin": company.url}, timeout=120)
    assert statuses(Cookie=cookie) == {403}


def test_two_tabs_sign_in_at_once_and_are_led_nowhere_else(company, window):  # noqa: F811
    first = window(f"{company.url}/auth/login?next=@127.0.0.1:1/")
    second = in_another_tab(first, f"{company.url}/auth/account")
    expect(sign_in(first, BO).get_by_role("heading", name="What do you want to know?")).to_be_visible()
    assert first.url.startswith(company.url)
    expect(sign_in(second, BO).get_by_role("heading", name="Your account")).to_be_visible()


def test_someone_of_no_tenant_is_told_so(signed_in):
    expect(signed_in("eve@example.com").get_by_role("alert")).to_contain_text(re.compile("tenant|organisation"))


def test_the_account_page_connects_disconnects_and_ends_the_session_of_an_open_window(company, signed_in):
    chat = signed_in(ZED)
    expect(ask(chat, QUESTION).locator(".short")).to_contain_text("juniper")
    account = in_another_tab(chat, company.url)
    account.get_by_role("link", name="Account and connections").click()
    for decision, told in (("Deny", "Not connected"), ("Allow", "Connected")):
        account.get_by_role("link", name="Connect", exact=True).click()
        account.get_by_label("Account").fill(ZED)
        account.get_by_role("button", name=decision).click()
        expect(account.get_by_text(told, exact=True)).to_be_visible()
        expect(account.get_by_role("alert")).to_have_count(int(decision == "Deny"))
    account.get_by_role("button", name="Disconnect").click()
    expect(account.get_by_text("Not connected")).to_be_visible()

    chat.locator(".conversations .open").hover()
    chat.locator(".conversations .open").get_by_role("button", name="Delete").click()
    confirm = chat.get_by_role("dialog").get_by_role("button", name="Delete")
    expect(confirm).to_be_visible()
    account.get_by_role("button", name="Sign out").click()
    expect(account.get_by_text("You are signed out")).to_be_visible()
    confirm.click()
    expect(chat.get_by_role("dialog")).to_contain_text("Your sign-in has ended")
    chat.keyboard.press("Escape")
    ask(chat, "Asked too late?")
    expect(exchanges(chat)).to_have_count(0)
    expect(chat.get_by_role("alert")).to_contain_text("Your sign-in has ended")
    chat.reload()  # the provider still knows the browser
    expect(exchanges(chat)).to_have_count(1)
    expect(exchanges(chat)).to_contain_text("juniper")


def test_a_team_signs_in_with_tokens_until_one_is_revoked(window, tmp_path):  # noqa: F811
    with Deployment(tmp_path / "team", auth={}) as team, closing(Authentication(team.home)) as auth:
        chat, gateway = team.start("ui", "--no-browser", "--port", 0), team.gateway()
        token, text = create_token(auth.tokens, "ana", ["finance"], "default", "gateway", 1)
        page = window(f"{chat.url}/auth/account")
        for given, told in (("é", "That is not a token"), (f"{text}x", "refused"), (f" {text} ", "ana, in finance")):
            page.get_by_label("Your token").fill(given)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_text(told)).to_be_visible()
        page.get_by_role("link", name="Back to the chat").click()
        expect(ask(page, QUESTION)).to_contain_text("The gateway offers you nothing to search")
        assert not any(text.encode() in path.read_bytes() for path in team.home.glob("citewell.db*"))
        large = httpx2.post(f"{chat.url}/auth/login", data={"token": "x" * 9000}, headers={"Origin": chat.url})
        assert large.status_code == 400

        auth.tokens.revoke(token.id)
        page.get_by_role("button", name="Ask again").click()
        expect(page.get_by_text("The gateway refused the sign-in")).to_be_visible()
        page.reload()
        assert "/auth/login" in page.url
        gateway.stop()
        page.get_by_label("Your token").fill(text)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("Cannot reach the gateway")


def test_a_passage_from_a_server_with_another_home_is_not_taken_for_removed(company):
    with closing(Workspace(company.deployment.home / "acme", None, None)) as workspace:
        own = workspace.index.match_keywords(OWNER, ["committee"], 1)[0].evidence
        answer = Answer(question=QUESTION, status="not_found", nearest=(own, passage("Elsewhere")), trace_id="")
        kept = from_gateway(workspace, answer, shares_home=True).nearest
        assert [is_open_to(workspace, principal_named(BO), each) for each in kept] == [False, True]


def test_an_address_with_a_path_is_refused_at_the_start(home, cli):
    (home / "citewell.toml").write_text('[auth.chat]\nurl = "https://acme.example/chat"\n')
    ran = cli("ui", "--port", 0)
    assert ran.code == 2 and "auth.chat.url" in ran.err


def test_on_a_laptop_it_asks_through_the_gateway_and_shows_nothing_of_its_own_home(company, window, cli):  # noqa: F811
    fill(home := company.root / "laptop", company.root / "notes", "walnut")
    login = company.deployment.run(*CITEWELL, "login", company.deployment.url, "--home", home)
    chat = company.deployment.run(*CITEWELL, "ui", "--no-browser", "--port", 0, "--home", home)
    sign_in(window(eventually(lambda: re.search(r"open (http\S+)\n", login.log.read_text()))[1]), ANA)
    assert login.process.wait(120) == 0
    page = window(chat.url)
    expect(page.get_by_text("Questions go through")).to_be_visible()
    expect(page.get_by_role("heading", name="What do you want to know?")).to_be_visible()
    assert_never_shows(page, "walnut|documents indexed")
    expect(ask(page, QUESTION).locator(".short")).to_contain_text("The saffron committee")
    answered = page.url
    go(page, "Sources")
    expect(page.get_by_text("Questions go to the gateway's servers: search.")).to_be_visible()

    assert cli("logout", "--home", home).code == 0
    page.goto(answered)
    expect(page.locator(".short")).to_contain_text("The saffron committee")
    assert_never_shows(page, "no longer in the index|Open the source|Questions go through")
