"""Confluence's XML space export: `entities.xml`, a dump of its database with one object a row."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from citewell.core.counts import counted
from citewell.core.errors import LeftOutError
from citewell.ingest.formats.atlassian import adf
from citewell.ingest.formats.atlassian.confluence import storage_tree
from citewell.ingest.formats.atlassian.confluence_page import Page, page_document
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.atlassian.jira_issue import authored
from citewell.ingest.formats.atlassian.jira_wiki import wiki_to_markdown
from citewell.ingest.formats.json_data import json_text
from citewell.ingest.formats.values import Attachment, Converted, Original, UnreadableError
from citewell.ingest.formats.web.html_markdown import WRITTEN
from citewell.ingest.formats.web.html_tree import Node

ROOT = "hibernate-generic"

_PAGES = ("Page", "BlogPost")
_PROPERTIES = frozenset(
    {"title", "fileName", "name", "key", "namespace", "displayName", "body", "bodyType", "type", "label", "space"}
    | {"content", "containerContent", "page", "owner", "owningContent", "parent", "creator", "creatorName"}
    | {"contentStatus", "originalVersion", "originalVersionId", "version", "attachmentVersion"}
    | {"creationDate", "lastModificationDate"}
)
_CLASSES = frozenset(
    {*_PAGES, "BodyContent", "Comment", "Attachment", "Space", "Label", "Labelling", "ContentPermissionSet"}
    | {"ConfluenceUserImpl", "InternalUser"}  # only to name authors and people who are mentioned
)
# Confluence writes control characters that XML forbids.
_NOT_XML = re.compile(r"\A\s*<\?xml[^>]*>|[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ACCOUNT_ID = re.compile(r"[\w:-]*[0-9a-f]{12}[\w-]*")
_WIKI_MARKUP = "0"
_RESTRICTED = "in Confluence only some people may view it; here, all who may read the export can"

_Row = defaultdict[str, str]
# Given a page's id, an attachment's id and its version, the file if the export holds it.
_ReadAttachment = Callable[[str, str, str], bytes | None]


def pages(markup: str, original: Original, read: _ReadAttachment = lambda *ids: None) -> Iterator[Converted]:
    space = _Space(_rows(markup, original.note_progress), read)
    if not space.pages:
        raise LeftOutError("it is a Confluence export with no current page")
    for row in space.pages:
        yield page_document(space.page(row))
        original.note_progress()


def _rows(markup: str, note_progress: Callable[[], None]) -> dict[str, dict[str, _Row]]:
    """By class and id. A property that refers to another object holds its id."""
    rows: dict[str, dict[str, _Row]] = defaultdict(dict)
    try:
        for number, (_, element) in enumerate(iterparse(io.BytesIO(_NOT_XML.sub("", markup).encode()))):
            if element.tag == "object":
                if element.get("class") in _CLASSES:
                    row = _row(element)
                    rows[element.get("class")][row["id"]] = row
                element.clear()
            if number % 50_000 == 0:
                note_progress()
    except ParseError as error:
        raise UnreadableError(f"it is cut short or damaged at line {error.position[0]:,}; export it again") from None
    except DefusedXmlException:
        raise UnreadableError("it declares XML entities, which Confluence never writes; export it again") from None
    return rows


def _row(element: Element) -> _Row:
    row = defaultdict(str, id=element.findtext("id", "").strip())
    for stated in element.iterfind("property"):
        if (name := stated.get("name", "")) in _PROPERTIES:
            row[name] = (stated.findtext("id") or stated.text or "").strip()
    row["bodies"] = " ".join(body.text or "" for body in element.iterfind("collection[@name='bodyContents']/*/id"))
    row["labellings"] = " ".join(one.text or "" for one in element.iterfind("collection[@name='labellings']/*/id"))
    return row


def _is_current(row: _Row) -> bool:
    """An old version is marked as current too, but points at the original."""
    is_old = row["originalVersion"] or row["originalVersionId"] not in ("", "0")
    return not is_old and row["contentStatus"] in ("", "current", "archived")


class _Space:
    def __init__(self, rows: dict[str, dict[str, _Row]], read: _ReadAttachment) -> None:
        self._rows, self._read = rows, read
        self.pages = [row for kind in _PAGES for row in rows[kind].values() if _is_current(row)]
        self._owned: dict[tuple[str, str], list[_Row]] = defaultdict(list)
        for kind in ("BodyContent", "Comment", "Attachment", "Labelling", "ContentPermissionSet"):
            for row in filter(_is_current, rows[kind].values()):
                owner = row["containerContent"] or row["content"] or row["owningContent"] or row["page"] or row["owner"]
                self._owned[kind, owner].append(row)
        display_names = {user["name"]: user["displayName"] for user in rows["InternalUser"].values()}
        self._people = {
            key: display_names.get(user["name"]) or user["name"]
            for key, user in rows["ConfluenceUserImpl"].items()
            if user["name"] in display_names or not _ACCOUNT_ID.fullmatch(user["name"])
        }

    def page(self, row: _Row) -> Page:
        body, notices = self._body(row)
        space = self._rows["Space"].get(row["space"], defaultdict(str))
        attachments, missing = self._attachments(row)
        if missing:
            notices += (f"{counted(missing, 'attachment')} could not be found; ingest the export's whole .zip",)
        if self._is_restricted(row):
            notices += (_RESTRICTED,)
        labels = (self._rows["Label"].get(one["label"]) for one in self._parts(row, "Labelling", "labellings"))
        names = [label["name"] for label in labels if label and label["namespace"] != "my"]  # "my" ones are private
        comments = sorted(self._owned["Comment", row["id"]], key=lambda comment: comment["creationDate"])
        return Page(
            title=row["title"],
            body=body,
            key=row["id"],
            updated=iso_date(row["lastModificationDate"] or row["creationDate"]),
            labels=(*names, "archived" if row["contentStatus"] == "archived" else ""),
            space=(space["key"], space["name"]),
            comments=tuple((self._byline(comment), self._body(comment)[0]) for comment in comments),
            attachments=attachments,
            notices=tuple(f'on the page "{row["title"]}", {notice}' for notice in notices),
        )

    def _parts(self, row: _Row, kind: str, collection: str) -> list[_Row]:
        """Either side may record that they belong together."""
        listed = (self._rows[kind].get(key) for key in row[collection].split())
        return self._owned[kind, row["id"]] or [part for part in listed if part]

    def _byline(self, comment: _Row) -> str:
        author = self._people.get(comment["creator"], comment["creatorName"])
        return authored("Comment", author, comment["creationDate"])

    def _body(self, row: _Row) -> tuple[Node, tuple[str, ...]]:
        for content in self._parts(row, "BodyContent", "bodies"):
            body = content["body"]
            if body.startswith("{") and adf.is_document(document := json_text.parsed_or_none(body)):
                return adf.tree(document), ()
            if body and content["bodyType"] in (_WIKI_MARKUP, "") and not body.startswith("<"):
                return Node(WRITTEN, [wiki_to_markdown(body)]), ()
            if body:  # the end of a CDATA section within the body's own is written with a space in it
                return storage_tree(body.replace("]] >", "]]>"), self._people)
        return Node("div"), ()

    def _attachments(self, page: _Row) -> tuple[tuple[Attachment, ...], int]:
        """Those that were found, and how many were not."""
        rows = self._owned["Attachment", page["id"]]
        files = ((row, self._read(page["id"], row["id"], row["version"] or row["attachmentVersion"])) for row in rows)
        found = tuple(Attachment(row["title"] or row["fileName"], data) for row, data in files if data is not None)
        return found, len(rows) - len(found)

    def _is_restricted(self, page: _Row) -> bool:
        """A page's restriction holds for the pages beneath it."""
        passed: set[str] = set()
        above: _Row | None = page
        while above and above["id"] not in passed:
            if any(rule["type"] == "View" for rule in self._owned["ContentPermissionSet", above["id"]]):
                return True
            passed.add(above["id"])
            above = self._rows["Page"].get(above["parent"])
        return False
