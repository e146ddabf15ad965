"""Zip files. Only Confluence's exports are read, as their pages mean little without the files beside them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from zipfile import ZipFile, ZipInfo

from citewell.core.counts import counted
from citewell.core.errors import LeftOutError
from citewell.ingest.formats.atlassian import confluence_html, confluence_space
from citewell.ingest.formats.charsets import markup_text
from citewell.ingest.formats.values import CUT, ENCRYPTED, Attachment, Converted, Original, UnreadableError
from citewell.ingest.formats.web import html, xml
from citewell.ingest.formats.web.html_tree import parse
from citewell.ingest.formats.zips import ZIP_FAULTS, open_zip

_PAGES_TO_TRY = 5
_EXPORT_FOLDERS = ("styles/", "images/")


class _Members:
    """An archive's files by path, and which of them have not been read."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._by_path: dict[str, ZipInfo] = {
            path: member
            for member in archive.infolist()
            if not (path := member.filename.replace("\\", "/")).endswith("/")
            and not path.startswith("__MACOSX/")
            and not posixpath.basename(path).startswith(".")
        }
        self.paths = sorted(self._by_path)
        self.unread = set(self.paths)

    def read(self, path: str) -> bytes | None:
        if path not in self._by_path:
            return None
        self.unread.discard(path)
        if self._by_path[path].flag_bits & 1:
            raise UnreadableError(ENCRYPTED)
        try:
            return self._archive.read(self._by_path[path])
        except ZIP_FAULTS:
            raise UnreadableError(CUT) from None

    def markup(self, path: str) -> str:
        return markup_text(self.read(path) or b"")


def convert(original: Original) -> Iterator[Converted]:
    with open_zip(original.data) as archive:
        members = _Members(archive)
        outside = [path for path in members.paths if "/attachments/" not in f"/{path}"]
        dumps = [path for path in outside if posixpath.basename(path) == "entities.xml"]
        pages = [path for path in outside if path.lower().endswith(".html")]
        if len(dumps) == 1 and xml.first_tag(markup := members.markup(dumps[0])) == confluence_space.ROOT:
            yield from _xml_export(markup, posixpath.dirname(dumps[0]), members, original)
        elif any(_is_exported_page(members, path) for path in pages[:_PAGES_TO_TRY]):
            yield from _html_export(pages, members, original)
        else:
            raise LeftOutError("it is an archive; unpack it to have its files read")


def _is_exported_page(members: _Members, path: str) -> bool:
    try:
        return confluence_html.is_export(parse(members.markup(path)))
    except UnreadableError as error:
        if str(error) == CUT:
            raise
        return False


def _xml_export(markup: str, folder: str, members: _Members, original: Original) -> Iterator[Converted]:
    def read(page: str, attachment: str, version: str) -> bytes | None:
        path = posixpath.join(folder, "attachments", page, attachment)
        data = members.read(f"{path}/{version or 1}")
        return members.read(path) if data is None else data  # older exports keep one version

    return confluence_space.pages(markup, original, read)


def _html_export(paths: list[str], members: _Members, original: Original) -> Iterator[Converted]:
    """The last page is held back, to carry the notices about the export as a whole."""
    in_folder = defaultdict(list)
    for path in members.paths:
        in_folder[posixpath.dirname(path)].append(path)
    held: Converted | None = None
    notices: list[str] = []
    for path in paths:
        try:
            document = _exported_page(path, members, in_folder)
        except UnreadableError as error:
            notices.append(f"its page {path} was not read, as {error}")
            continue
        if document and held:
            yield held
        held = document or held
        original.note_progress()
    if held is None:
        raise LeftOutError("it is a Confluence export with no page")
    if others := [path for path in members.unread if not any(f"/{name}" in f"/{path}" for name in _EXPORT_FOLDERS)]:
        notices.append(
            f"{counted(len(others), 'file')} outside its pages went unread, such as {min(others)}; unpack it"
        )
    yield replace(held, notices=(*held.notices, *notices))


def _exported_page(path: str, members: _Members, in_folder: dict[str, list[str]]) -> Converted | None:
    markup = members.markup(path)
    page, (folder, name) = parse(markup), posixpath.split(path)
    if name == "index.html" and confluence_html.is_space_index(page):
        return None
    names = {posixpath.join(folder, link): shown for link, shown in confluence_html.attachment_names(page).items()}
    # A page's files are in a folder named by its id, with which its own name ends. It may also link to others'.
    page_id = name.rpartition(".")[0].rpartition("_")[2]
    own = in_folder.get(posixpath.join(folder, "attachments", page_id)) or [
        link for link in names if link in members.unread and not page_id.isdecimal()
    ]
    attachments = tuple(
        Attachment(names.get(file, posixpath.basename(file)), members.read(file) or b"") for file in own
    )
    document = confluence_html.exported_page(page) if confluence_html.is_export(page) else html.document(markup)
    return replace(document, key=path, attachments=attachments)
