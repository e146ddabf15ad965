"""GitHub's searches of code, commits and pull requests."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from citewell.connectors.documents import why_unreadable
from citewell.connectors.errors import RefusedError
from citewell.connectors.github.commit_pages import FoundCommit
from citewell.connectors.github.files import RepoFile, is_litter
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.scope import Scope
from citewell.connectors.github.site import Api
from citewell.connectors.github.threads import thread_numbered, thread_of
from citewell.connectors.github.trees import Blob
from citewell.connectors.keywords import keywords
from citewell.connectors.live import Found, Unread
from citewell.connectors.paging import rows_of
from citewell.connectors.values import Item
from citewell.core.json_values import at
from citewell.core.names import THREAD_KEY, identifiers
from citewell.core.words import stem, stems

_LONGEST_QUERY = 256
_ROOM_FOR_WORDS = 90  # which leaves room for the longest name of a repository
_MOST_WORDS = 5
_FEWEST_WORDS = 2
# Words for what is sought, which the thing itself seldom holds.
_OF_THE_ASKING = stems(
    "github repo repository code file commit pull request pr description review approve merge change "
    "define calculate use rule policy behind"
)
_HASH = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b")
_NUMBER = re.compile(r"(?:(?<![\w&])#|\b(?:PR|pull request) )(\d{1,9})\b", re.IGNORECASE)
_MOST_LOOKED_UP = 5


class Search:
    """One call of a tool."""

    def __init__(self, api: Api, query: str, limit: int) -> None:
        self._api = api
        self._query = query
        self._limit = limit
        self._scope = Scope(api)
        self._unread: list[Unread] = []
        self._has_more = False
        said = keywords(THREAD_KEY.sub(" ", query), most=len(query))
        telling = [word for word in said if stem(word) not in _OF_THE_ASKING]
        self._words = (telling or ([] if THREAD_KEY.search(query) else said))[:_MOST_WORDS]

    async def code(self) -> Found:
        """With no second try, as a user has ten of these searches a minute."""
        named = [word for word in self._words if word in identifiers(self._query)]
        return await self._search("code", [_terms((named or self._words)[:_FEWEST_WORDS])], self._file)

    async def commits(self) -> Found:
        hashes = [f"hash:{found}" for found in _HASH.findall(self._query)[:1]]
        return await self._search("commits", [*hashes, *self._tries()], self._commit)

    async def pull_requests(self) -> Found:
        keys = [key.split("#") for key in THREAD_KEY.findall(self._query)]
        numbers = _NUMBER.findall(self._query)
        if not (keys or numbers):
            return await self._search("issues", self._tries(), self._pull_request)
        await self._scope.open()
        keys += [[repo.name, number] for number in numbers for repo in self._scope.visible() if not keys]
        items = []
        for name, number in keys[:_MOST_LOOKED_UP]:
            if (repo := await self._scope.repo(name)) and (one := await thread_numbered(self._api, repo, int(number))):
                items.append(one.item(""))
        if items or not self._words:
            return self._found(items, "Nothing was found by that number. Give it with its repository: owner/name#88.")
        return await self._search("issues", self._tries(), self._pull_request)

    def _tries(self) -> list[str]:
        """GitHub wants every word, which a question's seldom all have."""
        return [_terms(self._words), _terms(self._words[:_FEWEST_WORDS])]

    async def _search(
        self, kind: str, tries: Sequence[str], item_of: Callable[[Repo, Any], Awaitable[Item | None]]
    ) -> Found:
        if not (tries := list(dict.fromkeys(filter(None, tries)))):
            return Found(notes=["The query has no words to search GitHub for."])
        await self._scope.open()
        items: dict[str, Item] = {}
        for terms in tries:
            for row in await self._rows(kind, terms):
                if len(items) == self._limit:
                    break
                if (repo := await self._scope.repo(self._repository_of(row))) and (item := await item_of(repo, row)):
                    items[item.id] = item
            if items:
                break
        return self._found(list(items.values()), f"GitHub found nothing for {tries[-1]}.")

    async def _rows(self, kind: str, terms: str) -> list[Any]:
        terms += " is:pull-request" * (kind == "issues")
        rows: list[Any] = []
        for qualifiers in self._scope.qualifiers(_LONGEST_QUERY - len(terms) - 1):
            reply = await self._api.get(f"/search/{kind}", q=f"{terms} {qualifiers}", per_page=100)
            rows += (page := rows_of(self._api, reply, "items"))
            self._has_more |= (reply.get("total_count") or 0) > len(page)
            if reply.get("incomplete_results"):
                self._scope.problems.append("GitHub's search ran out of time, so results may be missing.")
        return rows

    def _found(self, items: Sequence[Item], if_none: str) -> Found:
        scope, is_cut = self._scope, self._has_more and len(items) < self._limit
        is_none = not (items or scope.problems or self._unread or is_cut)
        return Found(items, [*scope.notes, *[if_none] * is_none], scope.problems, self._unread, is_cut)

    def _repository_of(self, row: Any) -> str:
        name = at(row, "repository", "full_name")
        return str(name or "/".join(self._api.text(row, "repository_url").split("/")[-2:]))

    async def _file(self, repo: Repo, row: Any) -> Item | None:
        """As it is now: the search's copy may be older than the lines that a citation opens."""
        if is_litter(path := self._api.text(row, "path")):
            return None
        if reason := why_unreadable(path):
            self._unread.append(Unread(f"{repo.name}/{path}", reason))
            return None
        steps = path.split("/")
        try:
            file = await self._api.get(repo.target("/contents" + "/{}" * len(steps), *steps))
        except RefusedError as error:
            if error.status != 404:
                self._scope.problems.append(str(error))
            return None
        if at(file, "type") != "file" or at(file, "path") != path:
            return None
        return RepoFile(repo, path, Blob(self._api.text(file, "sha"), file.get("size") or 0)).item("")

    async def _commit(self, repo: Repo, row: Any) -> Item:
        return FoundCommit(repo, self._api.text(row, "sha")).item()

    async def _pull_request(self, repo: Repo, row: Any) -> Item:
        # The search's count of comments may lag, and none are fetched where it says 0.
        return thread_of(self._api, repo, {**row, "comments": None}).item("")


def _terms(words: Sequence[str]) -> str:
    """Each in quotes, so that none is read as a qualifier or an operator."""
    terms = ""
    for word in words:
        if len(longer := f'{terms} "{word}"'.lstrip()) <= _ROOM_FOR_WORDS:
            terms = longer
    return terms
