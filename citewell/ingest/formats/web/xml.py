"""XML: Confluence's pages and space exports, and anything else as code. No entity is ever expanded."""

import re
from collections.abc import Iterator

from citewell.ingest.formats.atlassian import confluence, confluence_space
from citewell.ingest.formats.charsets import markup_text
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.values import Converted, Original, at_lines
from citewell.ingest.formats.web import html

_QUOTED = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
_START_TAG = re.compile(r"<([^\W\d][\w:.-]*+)")
_OPENING_TAG = re.compile(r"p|h[1-6]|[uo]l|table|div|blockquote|pre|hr")
_PAGE_TAG = re.compile(
    rf"{_OPENING_TAG.pattern}|li|t(?:head|body|foot|[rhd])|col(?:group)?|span|[abius]|br|em|strong|code|su[bp]|del|time|img"
)


def convert(original: Original) -> Iterator[Converted]:
    markup = markup_text(original.data)
    root = first_tag(markup)
    if root == confluence_space.ROOT:
        yield from confluence_space.pages(markup, original)
    elif original.name.lower().endswith((".csf", ".storage")) or _is_storage(markup, root):
        yield html.document(markup)
    else:
        composer = Composer()
        composer.code(markup, "xml", at_lines)
        is_cut = root and f"</{root}" not in markup and not re.search(rf"<{re.escape(root)}\b[^<>]*/>", markup)
        notices = (f"its <{root}> element is never closed, so it may be cut short; save it again",) if is_cut else ()
        yield composer.finish(notices=notices)


def first_tag(markup: str) -> str:
    match = _START_TAG.search(_QUOTED.sub("", markup[:100_000]))
    return match[1] if match else ""


def _is_storage(markup: str, root: str) -> bool:
    """A page with no macro or link is plain XHTML. A stylesheet that names macros is still code."""
    elements = _QUOTED.sub("", markup)
    if confluence.has_storage_tags(elements):
        return not root.startswith(("xsl:", "xs:"))
    return bool(_OPENING_TAG.fullmatch(root)) and all(
        _PAGE_TAG.fullmatch(tag[1]) for tag in _START_TAG.finditer(elements)
    )
