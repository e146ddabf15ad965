"""A home that is connected to the fake GitHub, and the contract's stages on it."""

import re

import pytest

from tests.sources.contract import ANA, BO, CY
from tests.sources.fakes.github import FakeGitHub


@pytest.fixture
def github(company, tmp_path, monkeypatch):
    with FakeGitHub(tmp_path / "github") as fake:
        monkeypatch.setenv("FAKE_GITHUB_TOKEN", fake.token)
        company.connect("github", type="github", url=fake.origin, token_env="FAKE_GITHUB_TOKEN", repos=["acme/shop"])
        company.identify({ANA: ["github:ana"], BO: ["github:bo"], CY: ["github:cy"]})
        yield fake


@pytest.fixture
def repo(github):
    return github.add_repo("acme/shop", readers=("ana", "bo"))


def calls(fake, pattern):
    return [request for request in fake.requests if re.search(pattern, request.path)]


class FileStage:
    name = "github"

    def __init__(self, fake, repo):
        self.fake, self.repo = fake, repo
        self._tokens = dict(fake.tokens)

    def add(self, key, text):
        self.repo.commit({f"notes/{key}.md": text})

    edit = add

    def move(self, key):
        text = self.repo.blob(self.repo.files()[f"notes/{key}.md"]["sha"])
        self.repo.commit({f"notes/{key}.md": None, f"archive/{key}.md": text})

    def delete(self, key):
        self.repo.commit({f"notes/{key}.md": None})

    def restrict(self, key):
        self.leave_group()

    def leave_group(self):
        del self.repo.access["bo"]

    def expire_token(self):
        self.fake.tokens.clear()

    def renew_token(self):
        self.fake.tokens |= self._tokens

    def throttled(self, seconds):
        return self.fake.limited(seconds)

    def is_fetch(self, request):
        return bool(re.search(r"/blobs/|/tarball/|/(?:issues|pulls)/\d", request.path))

    def is_listing(self, request):
        return bool(re.search(r"/shop(?:/git/trees/\w+|/issues)?$", request.path))
