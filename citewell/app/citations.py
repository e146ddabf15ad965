"""Opens what an earlier answer cited, as things stand today."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from citewell.app.querying import databases_for
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER, Principal
from citewell.core.answer import Answer
from citewell.core.errors import CitewellError
from citewell.core.evidence import DocumentView, Evidence
from citewell.ingest.files import across_renames, fingerprint
from citewell.lineage.citing import SOURCE as LINEAGE
from citewell.lineage.documents import lineage_document
from citewell.lineage.vocabulary import LineageError
from citewell.warehouse.citing import SOURCE as LIVE_SQL


def is_stored(workspace: Workspace, evidence: Evidence) -> bool:
    """As opposed to fetched live or from another home, when there is no document to open."""
    return not evidence.live and evidence.source != LIVE_SQL and evidence.source not in workspace.settings.sources


def from_gateway(workspace: Workspace, answer: Answer, shares_home: bool) -> Answer:
    """What this home does not hold counts as fetched live, or it would be taken for removed."""

    def marked(cited: Sequence[Evidence]) -> tuple[Evidence, ...]:
        return tuple(
            each if shares_home and is_open_to(workspace, OWNER, each) else each.model_copy(update={"live": True})
            for each in cited
        )

    return answer.model_copy(update={"evidence": marked(answer.evidence), "nearest": marked(answer.nearest)})


def cited_document(workspace: Workspace, principal: Principal, evidence: Evidence) -> DocumentView | None:
    if evidence.source == LINEAGE:
        return lineage_document(workspace.lineage, principal, evidence.document_id)
    return workspace.catalog.cited(principal, evidence)


def is_open_to(workspace: Workspace, principal: Principal, evidence: Evidence) -> bool:
    if evidence.live:  # it was fetched as them, and only its service could say more
        return True
    if evidence.source in workspace.settings.sources:
        return evidence.source in workspace.source_names(principal)
    if evidence.source == LIVE_SQL:
        with suppress(CitewellError):
            databases = databases_for(workspace.settings, workspace.home, principal).select()
            return any(database.uri == evidence.uri for database in databases)
        return False
    with suppress(LineageError):  # the rest of the conversation still opens
        return cited_document(workspace, principal, evidence) is not None
    return False


def file_of(evidence: Evidence) -> Path | None:
    address = urlsplit(evidence.uri) if evidence.uri.startswith("file:") else None
    return Path(os.path.normpath(url2pathname(address.path))) if address else None


def stale_citations(workspace: Workspace, answer: Answer) -> list[str]:
    """Says so when a cited file is no longer what was read, as its link may then open the wrong place."""
    files = [path for path in map(file_of, answer.evidence) if path]
    if workspace.database.is_shared:  # it holds the uploads itself, and files that other machines read
        uploads = workspace.uploads_folder
        files = [path for path in files if os.path.exists(path.parent) and not path.is_relative_to(uploads)]
    paths = dict.fromkeys(map(str, files))
    found = []
    for path, indexed in workspace.catalog.fingerprints(paths).items():
        try:
            if across_renames(fingerprint(Path(path))) != across_renames(indexed):
                found.append(f"{path} was modified after it was indexed. Run `citewell ingest` on it again.")
        except OSError:
            found.append(
                f"{path} was moved or deleted after it was indexed. Run `citewell ingest` on its folder again."
            )
    return found
