"""Gives links and the pages that they lead to the same addresses, which is how the document graph joins them."""

import html
import re
from contextlib import suppress
from urllib.parse import quote, quote_plus, urljoin

from citewell.connectors.atlassian.confluence.values import BLOG_POST, Attachment, Page, Ref, Space
from citewell.core.words import well_formed
from citewell.ingest.formats.web.html_tree import Node, parse

# What is within CDATA is code, and passed over whole.
_LINK = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<ac:link\b[^<>]*>\s*(<ri:(?:page|blog-post|content-entity)\b[^<>]*>)"
    r"(?:<!\[CDATA\[.*?\]\]>|(?!</?ac:link[\s>]|<!\[CDATA\[).)*+</ac:link>",
    re.DOTALL,
)
_WITH_ID = re.compile(
    r"/(?:spaces/[^/]+/(?:pages|blog/\d+/\d+/\d+|blog)/|pages/viewpage\.action\?(?:[^#]*&)?pageId=)(\d+)(?![^/?&#])"
)


class Addresses:
    def __init__(self, root: str) -> None:
        self._root = root

    def of(self, link: str, page: Ref) -> str:
        return self._root + link if link.startswith("/") else self._by_id(page.id)

    def aliases(self, page: Page, space: Space) -> tuple[str, ...]:
        day = page.created[:10].replace("-", "/") if page.ref.kind == BLOG_POST else ""
        return (
            self._by_id(page.ref.id),
            *(self._by_title(key, page.title, day) for key in space.keys),
            *(f"{self._root}/spaces/{key}/pages/{page.ref.id}" for key in space.keys),
            *[self._root + page.tiny_link] * page.tiny_link.startswith("/"),
        )

    def of_download(self, page: Ref, attachment: Attachment) -> str:
        return f"{self._root}/download/attachments/{page.id}/{quote(well_formed(attachment.name))}"

    def with_addresses(self, storage: str, space: Space) -> str:
        """Storage format names the page that a link leads to, but gives no address for it."""

        def linked(match: re.Match[str]) -> str:
            address = self._of_resource(match[1], space) if match[1] else ""
            return f'<a href="{html.escape(address)}">{match[0]}</a>' if address else match[0]

        return _LINK.sub(linked, storage)

    def settle(self, body: Node) -> None:
        """A pasted address may be relative, or hold a title or a space that the page no longer has."""
        for link in body.descendants("a"):
            address = link.get("href").strip()
            if address.startswith("/"):
                with suppress(ValueError):
                    address = urljoin(self._root, address)
            if address.startswith(self._root) and (match := _WITH_ID.match(address, len(self._root))):
                address = self._by_id(match[1]) + "".join(address.partition("#")[1:])
            link.attributes["href"] = address

    def _of_resource(self, tag: str, space: Space) -> str:
        target = parse(tag).find("ri:page", "ri:blog-post", "ri:content-entity") or Node("")
        if title := target.get("ri:content-title"):
            return self._by_title(target.get("ri:space-key") or space.key, title, target.get("ri:posting-day"))
        return self._by_id(key) if (key := target.get("ri:content-id")).isdecimal() else ""

    def _by_id(self, page: str) -> str:
        return f"{self._root}/pages/viewpage.action?pageId={page}"

    def _by_title(self, key: str, title: str, day: str) -> str:
        steps = (quote(well_formed(key), safe=""), quote(day), quote_plus(well_formed(title)))
        # A full stop that ends an address is taken for the sentence's.
        return re.sub(r"\.$", "%2E", f"{self._root}/display/{'/'.join(filter(None, steps))}")
