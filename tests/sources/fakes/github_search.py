"""The fake GitHub's searches, which parse their queries and keep GitHub's limits."""

import re
from collections import defaultdict

from tests.sources.fakes.service import route

_PART = re.compile(r'"([^"]*)"|(\w+):(\S+)|(\S+)')


class SearchRoutes:
    is_search_slow = False
    search_copies = None  # what code search still holds of each repository, by its id, if that lags

    @route("GET", "/search/code")
    def search_code(self, request):
        repos, holds, _ = self._parsed(request)
        rows = [
            self.shapes.file(repo, row) | {"repository": self.shapes.repo(repo)}
            for repo in repos
            for path, row in (self.search_copies or {}).get(repo.id, repo.files()).items()
            if row["size"] < 384 * 1024 and holds(f"{path} {repo.blob(row['sha']).decode(errors='replace')}")
        ]
        return self._results(request, rows)

    @route("GET", "/search/commits")
    def search_commits(self, request):
        repos, holds, qualifiers = self._parsed(request)
        rows = [
            self.shapes.commit(repo, commit) | {"repository": self.shapes.repo(repo)}
            for repo in repos
            for commit in (repo.log(repo.tip()) if repo.tip() else ())
            if holds(commit["message"]) and all(map(commit["sha"].startswith, qualifiers["hash"]))
        ]
        return self._results(request, rows)

    @route("GET", "/search/issues")
    def search_issues(self, request):
        repos, holds, qualifiers = self._parsed(request)
        if qualifiers["is"] not in (["issue"], ["pull-request"]):
            raise self.error(422, "Query must include 'is:issue' or 'is:pull-request'")
        rows = [
            self.shapes.issue(repo, thread) | {"body": thread["body"] or ""}
            for repo in repos
            for thread in repo.threads.values()
            if thread["is_pull"] == (qualifiers["is"] == ["pull-request"])
            and holds(" ".join([thread["title"], *(said["body"] or "" for said in (thread, *thread["comments"]))]))
        ]
        return self._results(request, rows, search_type="lexical")

    def _parsed(self, request):
        query, terms, qualifiers = request.query["q"], [], defaultdict(list)
        for quoted, name, value, bare in _PART.findall(query):
            qualifiers[name].append(value.lower()) if name else terms.append(_plain(quoted or bare))
        if len(query) > 256 or len(re.findall(r"\b(?:AND|OR|NOT)\b", query)) > 5 or not (terms or qualifiers["hash"]):
            raise self.error(422, "Validation Failed")
        repos = [repo for repo in self.repos if self.can_see(request.login, repo)]
        if qualifiers["repo"] or qualifiers["user"]:  # each one widens, and a hidden one is dropped
            repos = [r for r in repos if r.name.lower() in qualifiers["repo"] or r.owner in qualifiers["user"]]
            if not repos and not qualifiers["user"]:
                raise self.error(422, "The listed users and repositories cannot be searched")
        return repos, lambda text: all(term in _plain(text) for term in terms), qualifiers

    def _results(self, request, rows, **more):
        facts = {"total_count": len(rows), "incomplete_results": self.is_search_slow, **more}
        return self.page(request, rows, lambda row: row | {"score": 1}, lambda items: facts | {"items": items}, 100)


def _plain(text):
    """Search ignores punctuation."""
    return f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} "
