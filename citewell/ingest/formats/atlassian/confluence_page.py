"""One Confluence page as a document, whichever export it came from."""

from dataclasses import dataclass

from citewell.ingest.formats.values import Attachment, Converted
from citewell.ingest.formats.web.html_page import composed
from citewell.ingest.formats.web.html_tree import Node
from citewell.ingest.formats.web.html_visibility import drop_unseen


@dataclass(frozen=True)
class Page:
    title: str
    body: Node
    key: str = ""
    url: str = ""
    updated: str | None = None
    labels: tuple[str, ...] = ()
    space: tuple[str, ...] = ()  # its key and name
    comments: tuple[tuple[str, Node], ...] = ()  # each beneath its heading
    attachments: tuple[Attachment, ...] = ()
    notices: tuple[str, ...] = ()


def page_document(page: Page) -> Converted:
    whole = Node("div", [Node("h1", [page.title]), page.body])
    for heading, comment in page.comments:
        whole.children += [Node("h1", [heading]), comment]
    drop_unseen(whole)
    return composed(whole).finish(
        key=page.key,
        title=" ".join(page.title.split()),
        url=page.url,
        updated=page.updated,
        tags=tuple(dict.fromkeys(filter(None, page.labels))),
        projects=tuple(dict.fromkeys(filter(None, page.space))),
        attachments=page.attachments,
        notices=page.notices,
    )
