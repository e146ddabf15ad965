"""Reads fetched content into what the index and lineage keep of it."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from citewell.connectors.documents import documents_of, origin_of
from citewell.connectors.values import Content, File
from citewell.core.document import Document
from citewell.core.errors import CitewellError, LeftOutError, StoreError, one_line
from citewell.core.index import FileProblem
from citewell.core.syncing import LineageText, Rewrite
from citewell.core.words import well_formed
from citewell.ingest.file_kinds import JSON, converter_of, language_of
from citewell.ingest.reading import FileReader
from citewell.ingest.secrets import is_private
from citewell.lineage.file_versions import blob_id, may_bear, version_of


def rewrite_of(
    connector: str, item: str, content: Content, reader: FileReader
) -> tuple[Rewrite | None, Sequence[FileProblem]]:
    """As with a file, what fails keeps what was stored for it, and what is left out loses it."""
    origin, lineage = origin_of(content), None
    try:
        lineage = _for_lineage(content, origin)
        if lineage and not content.declaration and _is_artifact(PurePosixPath(origin)):
            return Rewrite(origin, (), lineage), ()
        parts = list(documents_of(connector, item, content, reader))
    except StoreError:
        raise
    except LeftOutError as error:
        return Rewrite(origin, (), lineage), [FileProblem("skipped", str(error))]
    except Exception as error:  # one odd page must not stop the run
        reason = str(error) if isinstance(error, CitewellError) else f"it could not be parsed: {one_line(error)}"
        return Rewrite(origin, (), lineage) if lineage else None, [FileProblem("failed", reason)]
    documents = [part for part in parts if isinstance(part, Document)]
    return Rewrite(origin, documents, lineage), [part for part in parts if isinstance(part, FileProblem)]


def _for_lineage(content: Content, origin: str) -> LineageText | None:
    if content.declaration:
        text = well_formed(content.declaration)
        return LineageText(blob_id(text.encode()), text)
    if not (content.path and isinstance(body := content.body, File) and may_bear(origin)):
        return None
    version, kept = version_of(origin, content.in_dbt_project, lambda _: body.data, is_private)
    return LineageText(version, kept) if version else None


def _is_artifact(path: PurePosixPath) -> bool:
    """A dbt manifest or run events, which nobody reads as a document."""
    return converter_of(path) == JSON or not (converter_of(path) or language_of(path))
