"""From what a connector fetched to documents. Sync and live servers share it, so their copies of a page are equal."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from citewell.connectors.values import Content, File
from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError, LeftOutError
from citewell.core.filters import LABEL_KINDS
from citewell.core.index import FileProblem
from citewell.core.names import is_web_address, uri_of
from citewell.core.words import well_formed
from citewell.ingest.converted_files import Unpacking
from citewell.ingest.file_kinds import converter_of, language_of
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.values import Converted
from citewell.ingest.reading import FileReader, require_readable_kind
from citewell.ingest.text_files import Holder, read_text_at


def origin_of(content: Content) -> str:
    return well_formed(content.path or content.url)


def why_unreadable(name: str) -> str:
    """Empty for a file of a kind that is read."""
    try:
        require_readable_kind(PurePosixPath(name))
    except LeftOutError as error:
        return str(error)
    return ""


def documents_of(connector: str, item: str, content: Content, reader: FileReader) -> Iterator[Document | FileProblem]:
    """Raises LeftOutError for a kind of file that is not read."""
    if not is_web_address(content.url):
        raise CitewellError("it has no web address, so it could not be cited")
    yield from (FileProblem("notice", notice) for notice in content.notices)
    for part in _parts(connector, item, content, reader):
        yield _labelled(part, content) if isinstance(part, Document) else part


def _parts(connector: str, item: str, content: Content, reader: FileReader) -> Iterator[Document | FileProblem]:
    body, origin = content.body, origin_of(content)
    if isinstance(body, File):
        require_readable_kind(name := PurePosixPath(body.name))
        if content.path and not converter_of(name):
            place = Holder(origin, name.name, uri_of(origin), content.updated)
            yield from read_text_at(connector, place, body.data, language_of(name) or "text")
            return
        found = reader.converted(name.name, body.data)
    else:
        found = [body if isinstance(body, Converted) else _from_markdown(body)]
    if len(found) == 1:
        # No address in a file's own metadata may take the place of the one that it was fetched from.
        url = "" if content.has_fragments else content.url  # with none it takes the holder's, and keeps its fragments
        facts = {"key": content.key, "url": url, "updated": content.updated or found[0].updated}
        found = [replace(found[0], title=content.title or found[0].title, **facts)]  # type: ignore[arg-type]
    else:
        found = [replace(each, url=content.url) for each in found]
    own_id = origin if isinstance(body, File) and content.path else well_formed(f"{connector}:{item}")
    name_shown = PurePosixPath(body.name).name if isinstance(body, File) else content.title
    holder = Holder(own_id, " ".join(well_formed(name_shown).split()), well_formed(content.url), content.updated)
    if len(found) > 1 and not content.path:  # the rows of an attached export must not take the ids of real tickets
        holder = replace(holder, place=holder.name)
    yield from Unpacking(connector, origin, reader.converted).documents(holder, found)


def _from_markdown(markdown: str) -> Converted:
    composer = Composer()
    composer.prose(markdown)
    return composer.finish()


def _labelled(document: Document, content: Content) -> Document:
    labels = {
        kind: tuple(dict.fromkeys(well_formed(n) for n in (*getattr(document, kind), *getattr(content, kind)) if n))
        for kind in LABEL_KINDS
    }
    aliases = {well_formed(alias if is_web_address(alias) else alias.casefold()) for alias in content.aliases}
    version = sha256(repr((document.version, document.updated, labels, sorted(aliases))))
    return replace(document, version=version, known_as=document.known_as | aliases, **labels)  # type: ignore[arg-type]
