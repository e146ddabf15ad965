"""Who may read what was synced from Confluence."""

import math

from tests.sources.contract import ANA, BO, CY, PEOPLE
from tests.sources.fakes.confluence import error
from tests.sources.fakes.confluence_stage import OnBoth, OnCloud, OnDataCenter, ending
from tests.sources.fakes.confluence_state import BOT
from tests.sources.fakes.service import Reply

is_restriction = ending("/byOperation/read")


def readers(company, word):
    return company.readers_of(word, *PEOPLE)


class TestReaders(OnBoth):
    def test_an_open_page_is_for_the_space_and_a_child_only_for_its_restricted_parents_readers(self, company, wiki):
        wiki.add_page("DATA", "Open", "<p>lantern</p>")
        parent = wiki.add_page("DATA", "Salaries", "<p>walrus</p>", restricted_to=[ANA])
        child = wiki.add_page("DATA", "Bands", "<p>heron</p>", parent=parent)
        wiki.add_comment(child, "<p>otter</p>")
        wiki.add_attachment(child, "bands.txt", b"egret")
        company.synced()
        assert readers(company, "lantern") == [ANA, BO]
        assert [readers(company, word) for word in ("walrus", "heron", "otter", "egret")] == [[ANA]] * 4

    def test_every_level_must_admit_a_reader(self, company, wiki):
        top = wiki.add_page("DATA", "Top", "<p>lantern</p>", restricted_to=["analysts", ANA, CY])
        middle = wiki.add_page("DATA", "Middle", parent=top)
        wiki.add_page("DATA", "Low", "<p>heron</p>", parent=middle, restricted_to=[BO, CY])
        wiki.add_page("DATA", "News", "<p>walrus</p>", type="blogpost", restricted_to=[ANA])
        company.synced()
        assert [readers(company, word) for word in ("lantern", "heron", "walrus")] == [[ANA, BO], [BO], [ANA]]

    def test_moving_a_page_beneath_a_restricted_one_closes_all_beneath_it_in_the_next_run(self, company, wiki):
        vault = wiki.add_page("DATA", "Vault", restricted_to=[ANA])
        parent = wiki.add_page("DATA", "Plans")
        wiki.add_attachment(wiki.add_page("DATA", "Plan", "<p>heron</p>", parent=parent), "plan.txt", b"egret")
        company.synced()
        assert readers(company, "heron") == readers(company, "egret") == [ANA, BO]
        wiki.move(parent, parent=vault)
        assert not company.synced().connectors[0].readers_refreshed
        assert readers(company, "heron") == readers(company, "egret") == [ANA]

    def test_long_restrictions_and_groups_are_read_to_their_ends(self, company, wiki):
        crowd = [f"person{number}@acme.example" for number in range(9)]
        wiki.add_group("analysts", [*crowd, BO])
        wiki.add_page("DATA", "One", "<p>lantern</p>", restricted_to=[*crowd, ANA])
        wiki.add_page("DATA", "Two", "<p>heron</p>", restricted_to=[*(f"team {n}/x" for n in range(5)), "analysts"])
        company.synced()
        assert readers(company, "lantern") == [ANA] and readers(company, "heron") == [BO]

    def test_a_restriction_to_a_group_that_cannot_be_listed_admits_nobody(self, company, wiki):
        wiki.add_page("DATA", "Board", "<p>lantern</p>", restricted_to=["vanished"])
        company.connect("wiki", readers_if_unknown=[ANA])
        assert "wiki:group:vanished" in " ".join(company.synced().connectors[0].notes)
        assert readers(company, "lantern") == []

    def test_an_ancestor_whose_restriction_cannot_be_read_leaves_readers_unknown(self, company, wiki):
        wiki.add_page("DATA", "Child", "<p>lantern</p>", parent=wiki.add_page("DATA", "Draft", status="draft"))
        company.synced()
        assert company.finds("lantern") and readers(company, "lantern") == []
        company.connect("wiki", readers_if_unknown=[ANA, CY])
        company.synced()
        assert readers(company, "lantern") == [ANA]

    def test_an_outage_or_an_odd_reply_never_lifts_a_restriction(self, company, wiki):
        wiki.add_page("DATA", "Salaries", "<p>lantern</p>", restricted_to=[ANA])
        company.connect("wiki", readers_if_unknown=[BO])
        company.synced()
        for reply in (Reply(500, b"oops"), Reply(200, {"operation": "read", "restrictions": {}})):
            wiki.fault(reply, is_restriction, times=math.inf)
            assert company.sync(refresh_readers=True).failed and readers(company, "lantern") == [ANA]
            wiki.recover()

    def test_a_page_that_moves_to_a_closed_space_in_mid_run_is_not_stored_with_the_old_readers(self, company, wiki):
        wiki.add_space("FIN", readers=[ANA])
        page = wiki.add_page("DATA", "Budget", "<p>lantern</p>")
        company.connect("wiki", spaces=["FIN", "DATA"])
        wiki.fault(lambda _: wiki.move(page, space="FIN"), is_restriction)
        assert company.sync().failed and not company.finds("lantern")
        company.synced()
        assert readers(company, "lantern") == [ANA]

    def test_a_space_is_public_only_if_an_anonymous_visitor_can_open_it(self, company, wiki):
        wiki.add_space("HELP", allows_anonymous=True)
        wiki.add_page("HELP", "Welcome", "<p>lantern</p>")
        wiki.add_page("HELP", "Drafts", "<p>heron</p>", restricted_to=[ANA])
        wiki.add_page("DATA", "Refunds", "<p>walrus</p>")
        company.synced()
        assert readers(company, "lantern") == []
        wiki.allows_anonymous = True
        company.synced(refresh_readers=True)
        assert [readers(company, word) for word in ("lantern", "heron", "walrus")] == [[*PEOPLE], [ANA], [ANA, BO]]

    def test_neither_a_sign_in_page_nor_a_proxy_that_signs_in_makes_a_space_public(self, company, wiki):
        def sign_in(request):
            request.headers["Authorization"] = wiki.header(wiki.users[BOT])

        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        to_sign_in = Reply(302, headers={"Location": "/login.action"})
        for act in (sign_in, to_sign_in, Reply(200, b"<html>Sign in</html>"), Reply(429, b"Blocked")):
            fault = wiki.fault(act, lambda request: "Authorization" not in request.headers, times=math.inf)
            company.synced(refresh_readers=True)
            assert fault.fired and readers(company, "lantern") == [ANA, BO]
            wiki.recover()

    def test_an_account_that_hides_its_email_is_matched_through_identities(self, company, wiki):
        wiki.users[BO].hides_email = True
        wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        company.synced()
        assert readers(company, "lantern") == [ANA]
        company.identify({BO: [f"wiki:{wiki.users[BO].id}"], CY: ["wiki:group:analysts"]})
        company.synced()
        assert readers(company, "lantern") == [ANA, BO, CY]


class TestCloud(OnCloud):
    def test_folders_and_other_ancestors_restrict_and_their_moves_are_noticed(self, company, wiki):
        vault = wiki.add_page("DATA", "Vault", type="folder", restricted_to=[ANA])
        top = parent = wiki.add_page("DATA", "Top", type="folder")
        for kind in ("page", "whiteboard", "database", "folder", "folder"):
            parent = wiki.add_page("DATA", f"A {kind}", type=kind, parent=parent)
        wiki.add_page("DATA", "Deep", "<p>lantern</p>", parent=parent)
        company.synced()
        assert readers(company, "lantern") == [ANA, BO]
        wiki.move(top, parent=vault)
        company.synced()
        assert readers(company, "lantern") == [ANA]

    def test_ancestors_that_are_refused_leave_readers_unknown(self, company, wiki):
        wiki.add_page("DATA", "Deep", "<p>lantern</p>", parent=wiki.add_page("DATA", "Top", type="folder"))
        wiki.fault(error(401, "Unauthorized; scope does not match"), ending("/ancestors"), times=math.inf)
        company.synced()
        assert company.finds("lantern") and readers(company, "lantern") == []

    def test_only_roles_that_may_view_give_access(self, company, wiki):
        wiki.add_space("FIN", roles={ANA: "viewer", "analysts": "viewer", CY: "none"})
        wiki.add_page("FIN", "Budget", "<p>lantern</p>")
        assert not company.synced().connectors[0].notes
        assert readers(company, "lantern") == [ANA, BO]

    def test_all_licensed_users_are_those_whom_the_operator_names(self, company, wiki):
        wiki.add_space("FIN", roles={"all-licensed-users": "viewer"})
        wiki.add_page("FIN", "Budget", "<p>lantern</p>")
        assert "wiki:group:all-licensed-users" in " ".join(company.synced().connectors[0].notes)
        assert readers(company, "lantern") == []
        company.identify({CY: ["wiki:group:all-licensed-users"]})
        company.synced()
        assert readers(company, "lantern") == [CY]


class TestDataCenter(OnDataCenter):
    def test_the_500_that_a_non_administrator_gets_means_unknown_readers(self, company, wiki, waits):
        wiki.is_admin = False
        wiki.add_page("DATA", "Open", "<p>lantern</p>")
        wiki.add_page("DATA", "Salaries", "<p>heron</p>", restricted_to=[ANA])
        company.connect("wiki", readers_if_unknown=[ANA, CY])
        company.synced()
        assert readers(company, "lantern") == [ANA, CY] and readers(company, "heron") == [ANA]
        assert sum(waits) < 4

    def test_a_passing_500_or_an_outage_does_not(self, company, wiki):
        wiki.add_page("DATA", "Open", "<p>lantern</p>")
        company.connect("wiki", readers_if_unknown=[CY])
        wiki.fault(error(500, ""), ending("/permissions"))
        company.synced()
        assert readers(company, "lantern") == [ANA, BO]
        wiki.fault(error(500, ""), ending("/permissions", "/space/DATA"), times=math.inf)
        assert company.sync(refresh_readers=True).failed and readers(company, "lantern") == [ANA, BO]

    def test_an_old_version_is_read_in_its_own_ways(self, company, wiki):
        wiki.is_old = True
        wiki.add_page("DATA", "Open", "<p>lantern</p>")
        company.synced()
        assert readers(company, "lantern") == [ANA, BO]
        wiki.is_admin = False
        company.synced(refresh_readers=True)
        assert company.finds("lantern") and readers(company, "lantern") == []
