"""One Jira issue as a document, whichever export it came from."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from citewell.core.evidence import line_fragment, line_range
from citewell.ingest.formats.atlassian.jira_dates import shown_date
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.values import Converted, Place

# Ranks, the development panel's state, and the empty values that add-ons leave.
_INTERNAL_VALUE = re.compile(r"\d\|[0-9a-z]{5,6}:\w*|9223372036854775807|\{\}|\{\w+=.*\}|\d+_\*:\*_.*", re.DOTALL)
UNASSIGNED = "Unassigned"  # as Jira shows an empty assignee; an export without that field says nothing


@dataclass(frozen=True)
class Part:
    name: str  # as it reads after the key in a locator: "description"
    markdown: str


@dataclass(frozen=True)
class Issue:
    key: str
    summary: str = ""
    fields: tuple[tuple[str, str], ...] = ()  # short values, by the name that Jira shows
    parts: tuple[Part, ...] = ()
    updated: str | None = None
    labels: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    url: str = ""
    notices: tuple[str, ...] = ()


def is_internal(value: str) -> bool:
    return bool(_INTERNAL_VALUE.fullmatch(value))


def authored(kind: str, author: str, written_date: str) -> str:
    """Such as "comment by Ana Ruiz on 2026-03-09"."""
    return f"{kind}{f' by {author}' if author else ''}{f' on {shown_date(written_date)}' if written_date else ''}"


def issue_document(issue: Issue, line: int = 0) -> Converted:
    """`line` is where the issue starts in its file, if that helps to find it."""
    facts = (("Key", issue.key), ("Summary", issue.summary), *issue.fields) if issue.summary or issue.fields else ()
    listed = "\n".join(f"- {name}: {' '.join(value.split())}" for name, value in facts if value.strip())
    title = " ".join(issue.summary.split())
    texts, chunks = [f"# {': '.join(filter(None, (issue.key, title)))}"] if issue.key or title else [], []
    for part in (Part("fields", listed), *issue.parts):
        if not part.markdown.strip():
            continue
        locator = ", ".join(filter(None, (issue.key, part.name, line_range(line, line) if line else "")))
        heading = "" if part.markdown is listed else part.name[:1].upper() + part.name[1:]
        composer = Composer()  # one for each part, or a heading within a comment would stand above the next
        composer.text_only(heading and f"## {heading}")
        composer.prose(part.markdown, Place(locator, line_fragment(line, line) if line else ""))
        composed = composer.finish()
        texts.append(composed.text)
        chunks += [replace(c, heading=" > ".join(filter(None, (heading, c.heading)))) for c in composed.chunks]
    whole = Composer()
    whole.text_only("\n\n".join(texts))
    tags, categories, projects = (
        tuple(dict.fromkeys(filter(None, names))) for names in (issue.labels, issue.categories, issue.projects)
    )
    document = whole.finish(key=issue.key, title=title, url=issue.url, updated=issue.updated, notices=issue.notices)
    return replace(document, chunks=tuple(chunks), tags=tags, categories=categories, projects=projects)


def with_distinct_keys(documents: Iterable[Converted]) -> Iterator[Converted]:
    """Documents are stored by key, so a repeated or missing one would replace an earlier document."""
    seen: Counter[str] = Counter()
    for position, document in enumerate(documents, 1):
        key = document.key or f"item {position}"
        seen[key] += 1
        if seen[key] > 1:
            own_key = f"{key} ({seen[key]})"
            notice = f"it holds {key} more than once; the repeat is kept as {own_key}"
            yield replace(document, key=own_key, notices=(*document.notices, notice))
        else:
            yield replace(document, key=key)
