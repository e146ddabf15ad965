"""A commit that a search found, as a document: its message and its diff."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from citewell.connectors.github.commits import logged
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.paging import rows_of
from citewell.connectors.values import Content, Item
from citewell.ingest.formats.composer import Composer, as_plain_text
from citewell.ingest.formats.values import Place
from citewell.ingest.secrets import is_private

_MOST_FILES = 30
_LONGEST_PATCH = 20_000


@dataclass(frozen=True)
class FoundCommit:
    repo: Repo
    sha: str

    def item(self) -> Item:
        return Item(f"{self.repo.id}@{self.sha}", self.sha, data=self)

    async def content(self, api: Api) -> Content:
        reply = await api.send("GET", self.repo.target("/commits/{}", self.sha), params={"per_page": _MOST_FILES})
        entry, short, composer = logged(api, reply.json).entry, self.sha[:8], Composer()
        author, day = entry.author or "an unnamed author", entry.time.date().isoformat()
        made = f"Commit {short} to {self.repo.name} was written by {author} and committed on {day}."
        made += f" Only the first {_MOST_FILES} of its files are shown." * ("next" in reply.links)
        patches = dict(_patches(api, reply.json))
        if unshown := [path for path, patch in patches.items() if not patch]:
            made += f" It also changes {as_plain_text(', '.join(unshown))}, with no diff shown."
        composer.prose(f"{as_plain_text(entry.message)}\n\n{made}", Place(f"commit {short}"))
        for path, patch in patches.items():
            composer.code(patch, "diff", partial(_place, f"commit {short}, {path}"), path)
        subject = entry.message.partition("\n")[0][:160]
        return Content(
            api.text(reply.json, "html_url"),
            f"Commit {short}" + f": {subject}" * bool(subject),
            composer.finish(),
            key=self.sha,
            updated=day,
            projects=(self.repo.name,),
        )


def _patches(api: Api, commit: Any) -> Iterator[tuple[str, str]]:
    """By path, without what may hold secrets. One is empty if it is too long, or if GitHub gives none."""
    for file in rows_of(api, commit, "files")[:_MOST_FILES]:
        path, patch = api.text(file, "filename"), file.get("patch") or ""
        if not (is_private(path, patch) or is_private(file.get("previous_filename") or path, "")):
            yield path, patch if len(patch) <= _LONGEST_PATCH else ""


def _place(locator: str, *_: int) -> Place:
    return Place(locator)
