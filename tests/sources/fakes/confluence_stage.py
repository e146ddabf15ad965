"""Fixtures that connect a home to a fake Confluence, with the space DATA for Ana and, through a group, Bo."""

import re

import pytest

from tests.sources.contract import ANA, BO, CY
from tests.sources.fakes.confluence_cloud import FakeConfluenceCloud
from tests.sources.fakes.confluence_data_center import FakeConfluenceDataCenter
from tests.sources.fakes.service import Reply


def _connected(kind, company, monkeypatch):
    with kind() as fake:
        fake.add_user(ANA, "Ana Ruiz")
        fake.add_user(CY)
        fake.add_group("analysts", [BO])
        fake.add_space("DATA", "Data Platform", [ANA, "analysts"])
        monkeypatch.setenv("CONFLUENCE_TOKEN", fake.token)
        company.connect("wiki", **fake.settings(), token_env="CONFLUENCE_TOKEN")
        yield fake


class OnBoth:
    @pytest.fixture(params=[FakeConfluenceCloud, FakeConfluenceDataCenter], ids=["cloud", "data-center"])
    def wiki(self, request, company, monkeypatch):
        yield from _connected(request.param, company, monkeypatch)


class OnCloud:
    @pytest.fixture
    def wiki(self, company, monkeypatch):
        yield from _connected(FakeConfluenceCloud, company, monkeypatch)


class OnDataCenter:
    @pytest.fixture
    def wiki(self, company, monkeypatch):
        yield from _connected(FakeConfluenceDataCenter, company, monkeypatch)


def ending(*ends):
    return lambda request: request.path.endswith(ends)


class ConfluenceStage:
    name = "wiki"
    is_listing = staticmethod(ending("/pages", "/content/scan"))

    def __init__(self, fake):
        self.fake = fake
        self.pages = {}

    def add(self, key, text):
        self.pages[key] = self.fake.add_page("DATA", f"Page {key}", f"<p>{text}</p>")

    def edit(self, key, text):
        self.fake.edit(self.pages[key], body=f"<p>{text}</p>")

    def move(self, key):
        self.fake.add_space("FIN", readers=[ANA, "analysts"])
        self.fake.move(self.pages[key], space="FIN")

    def delete(self, key):
        self.pages[key].status = "trashed"

    def restrict(self, key):
        self.fake.restrict(self.pages[key], [ANA])

    def leave_group(self):
        self.fake.groups["analysts"] = []

    def expire_token(self):
        self.fake.expired.add(self.fake.token)

    def renew_token(self):
        self.fake.expired.clear()

    def throttled(self, seconds):
        if isinstance(self.fake, FakeConfluenceCloud):
            return Reply(429, {"message": "Rate limit exceeded"}, {"Retry-After": seconds})
        return Reply(403, b"Slow down", {"Retry-After": seconds, "X-RateLimit-Remaining": 0})

    @staticmethod
    def is_fetch(request):
        return bool(re.search("body|download", f"{request.path} {request.query}"))
