"""Syncing Confluence: what every connector must do, what changes unnoticed, and the service's traps."""

import math
import tomllib

import pytest

from citewell.connectors.atlassian.confluence import Confluence
from citewell.core.errors import UsageError
from tests.sources.contract import ANA, BO, ConnectorContract, fill, kept
from tests.sources.fakes.confluence import error
from tests.sources.fakes.confluence_stage import ConfluenceStage, OnBoth, OnCloud, OnDataCenter, ending
from tests.sources.fakes.confluence_state import BOT
from tests.sources.fakes.service import Reply

is_search = ending("/search")


class TestContract(OnBoth, ConnectorContract):
    @pytest.fixture
    def stage(self, wiki):
        return ConfluenceStage(wiki)


class TestChanges(OnBoth):
    def test_comments_labels_and_attachments_are_followed_though_the_page_keeps_its_version(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        company.synced()
        comment = wiki.add_comment(page, "<p>walrus</p>")
        file = wiki.add_attachment(page, "notes.txt", b"heron")
        company.synced()
        assert company.finds("walrus", BO) and company.finds("heron", BO)
        wiki.edit(comment, body="<p>otter</p>")
        wiki.edit(file, data=b"egret")
        company.synced()
        assert [word for word in ("walrus", "heron", "otter", "egret") if company.finds(word)] == ["otter", "egret"]
        page.labels = ["finance"]
        company.synced()
        assert company.passages("lantern")[0].tags == company.passages("egret")[0].tags == ("finance",)
        wiki.delete(comment)
        wiki.delete(file)
        company.synced()
        assert company.finds("lantern") and not company.finds("otter") and not company.finds("egret")
        assert page.version == 1

    def test_what_search_does_not_know_is_asked_for_and_not_fetched_again(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>", labels=["finance"])
        wiki.add_comment(page, "<p>otter</p>", parent=wiki.add_comment(page, "<p>walrus</p>"))
        wiki.add_attachment(page, "notes.txt", b"heron")
        company.synced()
        for content in wiki.contents.values():
            content.is_indexed = False
        wiki.requests.clear()
        assert company.synced().unchanged == 2
        assert not any(map(ConfluenceStage.is_fetch, wiki.requests))

    def test_a_quiet_run_makes_no_request_for_any_one_page(self, company, wiki):
        pages = [wiki.add_page("DATA", f"Page {number}", "<p>lantern</p>") for number in range(5)]
        wiki.move(pages[1], parent=pages[0])
        wiki.add_comment(pages[1], "<p>walrus</p>")
        company.synced()
        wiki.requests.clear()
        assert company.synced().unchanged == 5
        assert not [request.path for request in wiki.requests if any(page.id in request.path for page in pages)]

    def test_a_trashed_page_takes_its_attachments_along_and_comes_back_when_restored(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        wiki.lingering = [page, wiki.add_attachment(page, "notes.txt", b"heron")]
        company.synced()
        page.status = "trashed"
        assert company.synced().removed == 2
        page.status = "current"
        company.synced()
        assert company.finds("lantern", BO) and company.finds("heron", BO)

    def test_a_moved_page_is_cited_at_its_new_address(self, company, wiki):
        wiki.add_space("FIN", readers=[ANA])
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        company.synced()
        wiki.move(page, space="FIN")
        company.synced()
        (passage,) = company.passages("lantern")
        assert passage.uri == wiki.page_url(page) and "FIN" in passage.projects and not company.finds("lantern", BO)

    def test_an_archived_space_stays_and_is_marked(self, company, wiki):
        wiki.add_attachment(wiki.add_page("DATA", "Refunds", "<p>lantern</p>"), "notes.txt", b"heron")
        company.synced()
        wiki.spaces["DATA"].status = "archived"
        company.synced()
        assert "archived" in company.passages("lantern")[0].tags and "archived" in company.passages("heron")[0].tags


class TestSpaces(OnBoth):
    def test_personal_spaces_are_read_only_when_named_and_odd_keys_are_quoted(self, company, wiki):
        for key, word in (("DATA", "lantern"), ("~ana", "walrus"), ("IF", "heron")):
            wiki.add_space(key)
            wiki.add_page(key, "Notes", f"<p>{word}</p>")
        company.synced()
        assert [company.finds(word) for word in ("lantern", "walrus", "heron")] == [True, False, True]
        company.connect("wiki", spaces=["~ana", "data"])
        company.synced()
        assert [company.finds(word) for word in ("lantern", "walrus", "heron")] == [True, True, False]

    def test_a_named_space_that_is_hidden_is_kept_for_the_owner_while_others_go_on(self, company, wiki):
        wiki.add_space("FIN", readers=[ANA])
        wiki.add_page("FIN", "Budget", "<p>walrus</p>")
        company.connect("wiki", spaces=["FIN", "DATA"])
        company.synced()
        wiki.spaces["FIN"].readers.remove(BOT)
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        (failure,) = company.sync().failed
        assert "FIN is missing, or hidden" in failure.reason
        assert company.finds("walrus") and not company.finds("walrus", ANA) and company.finds("lantern", ANA)


class TestTraps(OnBoth):
    def test_a_token_that_expires_with_no_sign_deletes_nothing(self, company, wiki):
        fill(stage := ConfluenceStage(wiki), 6)
        company.synced()
        wiki.flags_bad_tokens = False
        wiki.fault(lambda _: stage.expire_token(), stage.is_listing, after=1)
        assert "anonymous" in company.sync().failed[0].reason
        assert kept(company, 6, BO) == list(range(6))

    @pytest.mark.parametrize("reply", [Reply(503, b"down"), Reply(200, {"size": 0})])
    def test_a_search_that_fails_deletes_no_attachment(self, company, wiki, reply):
        wiki.add_attachment(wiki.add_page("DATA", "Refunds", "<p>lantern</p>"), "notes.txt", b"heron")
        company.synced()
        wiki.fault(reply, is_search, times=math.inf)
        assert company.sync().failed and company.finds("heron", BO)

    def test_a_search_that_names_no_containers_is_not_relied_on(self, company, wiki):
        wiki.add_attachment(wiki.add_page("DATA", "Refunds", "<p>lantern</p>"), "notes.txt", b"heron")
        wiki.fault(lambda request: request.lists.update(expand=["content.metadata.labels"]), is_search, times=math.inf)
        company.synced()
        assert company.finds("heron", BO)

    def test_pages_too_large_for_the_gateway_are_asked_for_in_smaller_ones(self, company, wiki):
        fill(ConfluenceStage(wiki), 5)
        large = wiki.fault(Reply(504, b"timeout"), lambda r: is_search(r) and int(r.query["limit"]) > 20, times=99)
        company.synced()
        assert large.fired and kept(company, 5) == list(range(5))


class TestCloud(OnCloud):
    def test_an_archived_page_stays_and_is_marked(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        company.synced()
        page.status = "archived"
        company.synced()
        assert company.passages("lantern", BO)[0].tags == ("archived", "outdated")

    def test_the_url_needs_no_wiki_and_links_stay_on_the_site_when_calls_go_to_a_gateway(self, company, wiki):
        fill(ConfluenceStage(wiki), 6)
        wiki.prefix = "/ex/confluence/7c1e/wiki"
        company.connect("wiki", url="https://wiki.acme.example", api_url=f"{wiki.origin}/ex/confluence/7c1e")
        company.synced()
        assert kept(company, 6, BO) == list(range(6))
        assert company.passages("keeper5x")[0].uri.startswith("https://wiki.acme.example/wiki/spaces/DATA/pages/")

    def test_a_token_sent_without_its_email_is_reported(self, company, wiki):
        company.connect("wiki", email=None)
        assert "did not accept the token" in company.sync().failed[0].reason


class TestDataCenter(OnDataCenter):
    def test_a_next_link_with_no_rows_and_a_stray_400_do_not_end_a_list(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        for number in range(7):
            wiki.add_attachment(page, f"notes{number}.txt", f"heron {number}".encode())
        empty = Reply(200, {"results": [], "_links": {"next": "/rest/api/search?start=1"}})
        faults = [wiki.fault(empty, is_search), wiki.fault(error(400, "Bad request"), is_search, after=2)]
        company.synced()
        assert all(fault.fired for fault in faults) and len(company.passages("heron")) == 7

    def test_a_deletion_between_two_requests_hides_no_other_row(self, company, wiki):
        posts = [wiki.add_page("DATA", f"Week {n}", f"<p>lantern keeper{n}x</p>", type="blogpost") for n in range(9)]
        company.synced()
        wiki.fault(lambda _: wiki.delete(posts[0]), ending("/content"), after=1)
        company.synced()
        assert kept(company, 9) == list(range(1, 9))

    def test_a_list_that_goes_in_a_circle_is_a_failure(self, company, wiki):
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        wiki.fault(Reply(200, {"results": [], "_links": {"next": "/rest/api/search?start=0"}}), is_search, times=99)
        assert "same page twice" in company.sync().failed[0].reason

    def test_a_url_without_its_context_path_says_so(self, company, wiki):
        wiki.fault(Reply(404, b"<html>Not Found</html>"), lambda request: request.path.startswith("/rest"))
        company.connect("wiki", url=wiki.origin)
        assert "context path" in company.sync().failed[0].reason


class TestSettings(OnCloud):
    def test_the_example_is_valid_with_and_without_its_optional_keys(self):
        for text, spaces in ((Confluence.example, []), (Confluence.example.replace("\n# ", "\n"), ["DATA", "FIN"])):
            settings = Confluence.settings_type.model_validate(tomllib.loads(text)["connectors"]["confluence"])
            assert settings.is_cloud and settings.spaces == spaces

    @pytest.mark.parametrize(
        ("keys", "advice"),
        [
            ({"spaces": ["Data Platform"]}, "space's key"),
            ({"spaces": ["DATA,FIN"]}, "space's key"),
            ({"spaces": "DATA"}, "spaces: .*list"),
            ({"space": ["DATA"]}, "spaces"),
            ({"email": None, "deployment": "cloud"}, "set email"),
        ],
    )
    def test_a_bad_setting_is_named_before_any_call(self, company, wiki, keys, advice):
        company.connect("wiki", **keys)
        with pytest.raises(UsageError, match=advice):
            company.sync()
        assert not wiki.requests
