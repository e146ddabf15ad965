"""A fake GitHub Enterprise Server: signing in, repositories, their readers and their git data."""

import base64
import re
import subprocess
import time
from urllib.parse import urlencode

import jwt

from tests.sources.fakes.github_repo import FakeRepo
from tests.sources.fakes.github_search import SearchRoutes
from tests.sources.fakes.github_shapes import Shapes, urls
from tests.sources.fakes.github_threads import ThreadRoutes
from tests.sources.fakes.openapi import Spec
from tests.sources.fakes.service import FakeService, Reply, route

SYNCER, APP = "citewell-sync", "citewell[bot]"
_NEEDS = {"Issues": "/issues", "Pull requests": "/pulls", "Contents": "/(?:commits|git|contents|tarball|compare)"}


class _GitHubSpec(Spec):
    def operation(self, method, path):
        """The trimmed file lacks this one, whose last step would pass for a number."""
        return None if path.endswith("/pulls/comments") else super().operation(method, path)


class FakeGitHub(ThreadRoutes, SearchRoutes, FakeService):
    """`folder` is where new repositories are made. `token` is that of an account with write access to each."""

    specs = (_GitHubSpec("github", further=("after",)),)
    prefix = "/api/v3"

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.shapes = Shapes(self.origin, self.url)
        self.repos = []
        self.organisations = {"acme": {SYNCER}}  # each with its members
        self.emails = {}  # by login; few accounts show one
        self.tokens = {}
        self.token = self.token_of(SYNCER)
        self.lacking = set()  # of "Contents", "Issues" and "Pull requests", which no token then has
        self.page_size = 5
        self.tree_size = 100_000
        self.private_mode = False
        self.app = None  # its id, its installation's and its public key
        self.file_store = self  # where a tarball is redirected to

    def token_of(self, login):
        self.tokens[token := f"ghp_{len(self.tokens)}{login.strip('[]').replace('[', '')}"] = login
        return token

    def add_repo(self, name, folder=None, visibility="private", readers=()):
        """`folder` may hold a git repository already. `readers` are logins."""
        number = 1 + max([0, *(repo.id for repo in self.repos)])
        self.repos.append(repo := FakeRepo(number, name, folder or self.folder / f"repo{number}", visibility))
        repo.access = {SYNCER: "write"} | dict.fromkeys(readers, "read")
        return repo

    def error(self, status, message, headers=None):
        body = {"message": message, "documentation_url": f"{self.origin}/docs", "status": str(status)}
        return Reply(status, body, headers or {})

    def limited(self, seconds, status=403):
        """The hour's allowance is spent."""
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time() + seconds)}
        return self.error(status, "API rate limit exceeded", headers)

    def before(self, request):
        request.login, token = None, request.headers.get("Authorization", "").removeprefix("Bearer ")
        if "/codeload/" in request.path or "/app/" in request.path:
            return
        if request.headers.get("X-GitHub-Api-Version") != "2022-11-28":
            self.mistakes.append("the version of the API is not pinned")
        request.login = self.tokens.get(token)
        if not request.login and (token or self.private_mode or request.path.endswith("/user")):
            raise self.error(401, "Bad credentials" if token else "Requires authentication")
        if any(re.search(f"/repos/[^/]+/[^/]+(/commits/.*)?{_NEEDS[name]}", request.path) for name in self.lacking):
            raise self.error(403, "Resource not accessible by personal access token")

    def can_see(self, login, repo):
        is_member = any(login in members for members in self.organisations.values())
        is_open = repo.visibility == "public" or (repo.visibility == "internal" and is_member)
        return is_open or login in repo.access or login == APP

    def repo_at(self, request, owner, name):
        """What is hidden is missing, and an old name redirects."""
        visible, name = [r for r in self.repos if self.can_see(request.login, r)], f"{owner}/{name}".lower()
        if repo := next((r for r in visible if r.name.lower() == name), None):
            return repo
        if repo := next((r for r in visible if name in r.former_names), None):
            raise self.error(301, "Moved Permanently", {"Location": f"{self.url}/repositories/{repo.id}"})
        raise self.error(404, "Not Found")

    def page(self, request, rows, shape=lambda row: row, holder=None, size=None):
        """Past the second, a page is reached only by the link's cursor."""
        query = request.query
        size = min(int(query.get("per_page", 30)), size or self.page_size)
        if int(query.get("per_page", 30)) > 100:
            self.mistakes.append("per_page is over 100")
        if int(query.get("page", 1)) > 2:
            raise self.error(422, "Pagination with the page parameter is not supported for large datasets")
        start = int(query.get("after", (int(query.get("page", 1)) - 1) * size))
        link = f"{self.origin}{request.path}?{urlencode({**query, 'after': start + size})}"
        shown = [shape(row) for row in rows[start : start + size]]
        headers = {"Link": f'<{link}>; rel="next"'} if start + size < len(rows) else {}
        return Reply(200, holder(shown) if holder else shown, headers)

    @route("GET", "/user")
    def user(self, request):
        if request.login == APP:
            raise self.error(403, "Resource not accessible by integration")
        return self.shapes.profile(request.login)

    @route("POST", "/app/installations/{id}/access_tokens")
    def access_token(self, request, installation):
        app, own, key = self.app
        try:
            claims = jwt.decode(
                request.headers["Authorization"].removeprefix("Bearer "), key, ["RS256"], issuer=str(app)
            )
        except jwt.PyJWTError:
            raise self.error(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise self.error(401, "The expiration time is too far in the future")
        if installation != str(own):
            raise self.error(404, "Not Found")
        return Reply(201, {"token": self.token_of(APP), "expires_at": "2099-01-01T00:00:00Z"})

    @route("GET", "/installation/repositories")
    def installed(self, request):
        return self.page(
            request, self.repos, self.shapes.repo, lambda rows: {"total_count": len(self.repos), "repositories": rows}
        )

    @route("GET", "/orgs/{org}/repos")
    def organisation_repos(self, request, owner):
        self._members(owner)
        rows = [r for r in self.repos if r.owner == owner.lower() and self.can_see(request.login, r)]
        return self.page(request, rows, self.shapes.repo)

    @route("GET", "/users/{login}/repos")
    def public_repos(self, request, login):
        if not (rows := [repo for repo in self.repos if repo.owner == login]):
            raise self.error(404, "Not Found")
        return self.page(request, [repo for repo in rows if repo.visibility == "public"], self.shapes.repo)

    @route("GET", "/user/repos")
    def own_repos(self, request):
        return self.page(request, [repo for repo in self.repos if request.login in repo.access], self.shapes.repo)

    @route("GET", "/orgs/{org}/members")
    def members(self, request, owner):
        return self.page(request, sorted(self._members(owner)), self._person)

    @route("GET", "/repositories/{id}")
    def by_id(self, request, number):
        return self.repository(request, *next(r for r in self.repos if r.id == int(number)).name.split("/"))

    @route("GET", "/repos/{owner}/{repo}")
    def repository(self, request, *name):
        return self.shapes.repo(self.repo_at(request, *name), is_full=True)

    @route("GET", "/repos/{owner}/{repo}/collaborators")
    def collaborators(self, request, *name):
        repo = self.repo_at(request, *name)
        if repo.access.get(request.login) != "write" and request.login != APP:
            raise self.error(403, "Must have push access to view repository collaborators.")
        return self.page(request, list(repo.access), lambda login: self._person(login) | {"role_name": "read"})

    @route("GET", "/repos/{owner}/{repo}/commits")
    def commits(self, request, *name):
        repo = self.repo_at(request, *name)
        if not (tip := request.query.get("sha") or repo.tip()):
            raise self.error(409, "Git Repository is empty.")
        return self.page(request, self._git(repo.log, tip), lambda commit: self.shapes.commit(repo, commit))

    @route("GET", "/repos/{owner}/{repo}/commits/{sha}")
    def commit(self, request, owner, name, sha):
        repo = self.repo_at(request, owner, name)
        commit = self.shapes.commit(repo, self._git(repo.log, "-1", sha)[0])
        changes = [self.shapes.change(repo, change) for change in repo.changes(sha)]
        return self.page(request, changes, holder=lambda files: commit | {"files": files})

    @route("GET", "/repos/{owner}/{repo}/compare/{span}")
    def compare(self, request, owner, name, span):
        repo, (base, head) = self.repo_at(request, owner, name), span.split("...")
        start, *rows = [
            self.shapes.commit(repo, c) for c in (*repo.log("-1", base), *repo.log(f"{base}..{head}")[::-1])
        ]
        counts = {"status": "ahead", "ahead_by": len(rows), "behind_by": 0, "total_commits": len(rows)}
        ends = {"base_commit": start, "merge_base_commit": start, "commits": rows}
        return urls(self.url, "html permalink diff patch") | counts | ends

    @route("GET", "/repos/{owner}/{repo}/git/trees/{sha}")
    def tree(self, request, owner, name, sha):
        if not (rows := self._git(self.repo_at(request, owner, name).tree, sha, "recursive" in request.query)):
            raise self.error(404, "Not Found")
        return {"sha": sha, "tree": rows[: self.tree_size], "truncated": len(rows) > self.tree_size}

    @route("GET", "/repos/{owner}/{repo}/git/blobs/{sha}")
    def blob(self, request, owner, name, sha):
        data = self._git(self.repo_at(request, owner, name).blob, sha)
        if "raw" in request.headers["Accept"]:
            return Reply(200, data)
        encoded = {"content": base64.encodebytes(data).decode(), "encoding": "base64"}
        return {"sha": sha, "url": self.url, "node_id": "B", "size": len(data), **encoded}

    @route("GET", "/repos/{owner}/{repo}/contents/{path*}")
    def contents(self, request, owner, name, path):
        repo = self.repo_at(request, owner, name)
        if not (row := repo.files().get(path)):
            raise self.error(404, "Not Found")
        content = base64.encodebytes(repo.blob(row["sha"])).decode() if row["size"] <= 2**20 else ""
        facts = {"type": "file", "size": row["size"], "content": content, "encoding": "base64" if content else "none"}
        return self.shapes.file(repo, row) | facts | {"_links": {"git": None, "html": None, "self": self.url}}

    @route("GET", "/repos/{owner}/{repo}/tarball/{sha}")
    def tarball(self, request, owner, name, sha):
        repo = self.repo_at(request, owner, name)
        self.file_store.packed = repo.git("archive", "--format=tar.gz", f"--prefix={owner}-{name}-{sha[:7]}/", sha)
        return Reply(302, None, {"Location": f"{self.file_store.url}/codeload/{sha}"})

    @route("GET", "/codeload/{sha}")
    def codeload(self, request, _):
        return Reply(200, self.packed)

    def _members(self, owner):
        if owner.lower() not in self.organisations:
            raise self.error(404, "Not Found")
        return self.organisations[owner.lower()]

    def _person(self, login):
        return self.shapes.user(login) | {"email": self.emails.get(login)}

    def _git(self, read, *arguments):
        try:
            return read(*arguments)
        except subprocess.CalledProcessError:
            raise self.error(404, "Not Found") from None
