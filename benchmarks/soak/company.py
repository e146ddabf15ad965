"""Users who each have pages on the same tables, with other facts, so that a leaked page would rank at the top."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path

_TABLES = ("orders", "refunds", "invoices", "sessions", "shipments", "payouts")
_OPENINGS = ("", "Tell me: ", "Remind me: ", "I forget: ", "Quick question: ", "Please check: ", "One more: ", "Also: ")
_ENDINGS = ("", " Thanks.", " Thank you.", " Please.", " Cheers.")
_QUESTIONS = (
    "How long are rows of {} kept?",
    "For how many days are rows of {} kept?",
    "How many days does {} keep its rows?",
    "Which job loads {}?",
    "What job loads {}?",
    "By which job is {} loaded?",
)


@dataclass(frozen=True)
class Question:
    text: str
    page: Path  # which answers it


@dataclass(frozen=True)
class Company:
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def news(self) -> Path:
        """For everyone, and added to while they ask."""
        return self.folder / "news"

    def write_pages(self, user: str) -> Path:
        chance = random.Random(user)
        (folder := self.folder / user).mkdir()
        for table, source in zip(_TABLES, (*_TABLES[1:], "events"), strict=True):
            (folder / f"fct_{table}.md").write_text(
                f"# fct_{table}\n\nRows of fct_{table} are kept for {chance.randrange(10, 999)} days. "
                f"The job {user}_{table} loads fct_{table} from fct_{source}.\n"
            )
        return folder

    def write_news(self, number: int) -> Path:
        self.news.mkdir(exist_ok=True)
        (page := self.news / f"dim_news{number}.md").write_text(
            f"# {page.stem}\n\nRows of {page.stem} are kept for {number + 2} days. The job news loads {page.stem}.\n"
        )
        return page

    def announce(self, page: Path) -> None:
        """Once `ingest` has returned, every process must find it."""
        (self.folder / f"{page.stem}.announced").touch()

    def questions(self, user: str, chance: random.Random) -> Iterator[Question]:
        """A user repeats none for over a thousand. Each asks once about each page of news."""
        wordings = list(product(_OPENINGS, _QUESTIONS, _ENDINGS, _TABLES))
        chance.shuffle(wordings)
        heard: set[str] = set()
        for opening, question, ending, table in cycle(wordings):
            page = self.folder / user / f"fct_{table}.md"
            if unheard := {mark.stem for mark in self.folder.glob("*.announced")} - heard:
                page = self.news / f"{min(unheard)}.md"
                heard.add(page.stem)
            yield Question(f"{opening}{question.format(page.stem)}{ending}", page)

    def leaked(self, user: str, uris: Sequence[str]) -> list[str]:
        allowed = tuple(f"{folder.as_uri()}/" for folder in (self.folder / user, self.news))
        return [uri for uri in uris if not uri.startswith(allowed)]
