"""A fake Jira with a few people and projects, connected to the `company` home."""

import re
from contextlib import contextmanager

import pytest

from citewell.connectors.credentials import Credential
from tests.sources.fakes.jira import FakeJira
from tests.sources.fakes.jira_state import ADMIN
from tests.sources.fakes.service import Reply
from tests.sources.home import OwnTokens

READERS = (("user", "ana"), ("group", "analysts"))


class JiraFixtures:
    """For a class of tests: `jira` is each deployment in turn."""

    @pytest.fixture(params=["cloud", "data-center"])
    def jira(self, request, company, monkeypatch):
        with connected(company, monkeypatch, request.param == "cloud") as fake:
            yield fake


only_cloud = pytest.mark.parametrize("jira", ["cloud"], indirect=True)
only_data_center = pytest.mark.parametrize("jira", ["data-center"], indirect=True)


@contextmanager
def connected(company, monkeypatch, is_cloud):
    """Ana and Bo may browse DQ and OPS, which are synced. Only Cy may browse HR, which is not."""
    with FakeJira(is_cloud) as jira:
        jira.add_user("ana", display="Ana Ruiz", zone="America/Los_Angeles")
        jira.add_user("bo", groups=["analysts"])
        jira.add_user("cy")
        jira.add_project("DQ", READERS)
        jira.add_project("OPS", READERS)
        jira.add_project("HR", [("user", "cy")])
        monkeypatch.setenv("JIRA_TOKEN", jira.token)
        company.connect("jira", **jira.settings(), projects=["DQ", "OPS"])
        yield jira


def as_user(jira, name):
    """The options of a live call with this person's own token."""
    user = jira.users[name]
    credential = Credential(user.token, user.email if jira.is_cloud else "")
    return {"reader": user.email, "credentials": OwnTokens({user.email: credential})}


def is_listing(request):
    return request.method == "POST" and request.path.endswith(("/search", "/search/jql"))


def is_fetch(request):
    return bool(re.search(r"/issue/[^/]+$|/attachment/(content/)?\d", request.path))


class JiraStage:
    name = "jira"
    is_listing = staticmethod(is_listing)
    is_fetch = staticmethod(is_fetch)

    def __init__(self, fake):
        self.fake = fake
        self._issues = {}

    def add(self, key, text):
        self._issues[key] = self.fake.add_issue("DQ", f"About {key}", text)

    def edit(self, key, text):
        self.fake.edit(self._issues[key], description=text)

    def move(self, key):
        self.fake.move(self._issues[key], "OPS")

    def delete(self, key):
        self.fake.delete(self._issues[key])

    def restrict(self, key):
        if self.fake.is_cloud:
            self._issues[key].level = self.fake.add_level("Ana alone", [("user", "ana")])
        else:
            self.fake.projects["DQ"].browse.remove(("group", "analysts"))

    def leave_group(self):
        self.fake.groups["analysts"].remove("bo")

    def expire_token(self):
        self.fake.expired.add(ADMIN)

    def renew_token(self):
        self.fake.expired.clear()

    def throttled(self, seconds):
        return Reply(429, {"message": "Rate limit exceeded."}, {"Retry-After": seconds})
