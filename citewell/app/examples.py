"""Questions to try, drawn from what this reader's index holds."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.document import OUTDATED, PROSE_LANGUAGES
from citewell.core.names import TICKET_KEY
from citewell.core.words import content_words
from citewell.lineage.model import Lineage
from citewell.lineage.walk import hops_from

_MOST = 5
_PASSAGES_READ = 200
_COMMITS_READ = 200
# Headings that many pages have, and that so say nothing about one of them.
_GENERIC = re.compile(
    r"overview|introduction|summary|(?:table of )?contents|background|notes?|description|comments?|usage|see also|"
    r"references|licen[cs]e|(?:page|slide|sheet) ?\d*",
    re.IGNORECASE,
)
_DECORATION = re.compile(r"^[^\w(\"']+|[^\w)\"'%?]+$")
_FILE_NAME = re.compile(r"\S+\.\w{2,4}")  # the title of what has none, such as a table of data
_ASKS = re.compile(r"(?:what|which|who|why|when|where|how|can|is|are|does|do)\b")


def example_questions(workspace: Workspace, principal: Principal) -> list[str]:
    lineage = workspace.lineage.vocabulary(principal).lineage
    kinds = (_about_changes(workspace, principal, lineage), _about_tables(lineage), _about_pages(workspace, principal))
    in_turn = (question for row in zip_longest(*kinds) for question in row if question)
    return list(dict.fromkeys(in_turn))[:_MOST]


def _about_changes(workspace: Workspace, principal: Principal, lineage: Lineage) -> Iterator[str]:
    if not lineage.tables:
        return
    built_by = {path: table.name for table in lineage.tables.values() for path in table.files if path.endswith(".sql")}
    landings = sorted(workspace.lineage.timeline(principal).landings(), key=lambda landing: landing.commit.time)
    for landing in reversed(landings[-_COMMITS_READ:]):
        if edited := [built_by[file.path] for file in landing.commit.files if file.before and file.path in built_by]:
            day = landing.commit.time.astimezone(workspace.now().tzinfo)
            yield f"What changed in {edited[0]} on {day.day} {day:%B %Y}?"
            return


def _about_tables(lineage: Lineage) -> Iterator[str]:
    built = [key for key, table in lineage.tables.items() if table.files and lineage.children.get(key)]
    if most_read := max(built, key=lambda key: len(lineage.children[key]), default=None):
        yield f"What depends on {lineage.name_of(most_read)}?"
    for term in sorted(lineage.terms, key=lambda term: not term.metric):
        if term.definition:
            yield f"What does {term.name} mean?"
            break
    if most_read and (below := hops_from(lineage, [most_read], "downstream")):
        yield f"Where does {lineage.name_of(max(below, key=below.__getitem__))} come from?"


def _about_pages(workspace: Workspace, principal: Principal) -> Iterator[str]:
    """One for each of the latest documents, by its first telling heading."""
    asked, by_title = set(), dict[str, str]()
    for passage in workspace.catalog.latest_passages(principal, PROSE_LANGUAGES, _PASSAGES_READ):
        title, topic = (_DECORATION.sub("", name) for name in (passage.title, passage.heading.rpartition(" > ")[2]))
        if passage.document_id in asked or OUTDATED in passage.tags or len(passage.text.split()) < 8:
            continue
        is_telling = (
            topic.casefold() not in title.casefold()
            and content_words(topic)
            and len(topic) <= 60
            and not _GENERIC.fullmatch(topic)
        )
        if key := TICKET_KEY.fullmatch(passage.document_id) or TICKET_KEY.match(title):
            by_title.setdefault("ticket", f"What is {key[0]} about?")
        elif is_telling and len(title) <= 60:
            asked.add(passage.document_id)
            topic = topic.rstrip("?.:") if topic[1:2].isupper() else topic[0].lower() + topic[1:].rstrip("?.:")
            yield f"{title}: {topic}?" if _ASKS.match(topic) else f'What does "{title}" say about {topic}?'
        elif 0 < len(title) <= 60 and not _FILE_NAME.fullmatch(title):
            by_title[passage.document_id] = f'What is "{title}" about?'
    yield from (question for key, question in by_title.items() if key not in asked)
