"""A cited document. A page cannot link to a file, so a citation of one leads here."""

from pathlib import Path

import streamlit as st

from citewell.app.citations import cited_document, file_of, stale_citations
from citewell.core.errors import NoDocumentError
from citewell.ingest.file_kinds import LARGEST_BYTES
from citewell.ui.panels import show
from citewell.ui.passages import marked, place_of
from citewell.ui.session import Window

_SHOWN_CHARACTERS = 200_000


def draw(window: Window) -> None:
    answer = window.chat.exchange(st.query_params.get("answer", "")).answer
    cited = {evidence.id: evidence for evidence in (*answer.evidence, *answer.nearest)} if answer else {}
    evidence = cited.get(st.query_params.get("passage", ""))
    if not (answer and evidence and (document := cited_document(window.workspace, window.principal, evidence))):
        raise NoDocumentError("That document is no longer in the index. Ask the question again.")
    text = document.text
    quotes = [each.quote for claim in answer.claims for each in claim.citations if each.evidence_id == evidence.id]
    # The same words may also stand elsewhere, so they are looked for within the passage.
    at = text.find(evidence.text)
    first = max(0, at - _SHOWN_CHARACTERS // 2)
    shown = text[first : first + _SHOWN_CHARACTERS]
    before = max(0, at - first)
    pieces = [(shown[:before], False), *marked(shown[before:], quotes or [evidence.text])]
    stale = stale_citations(window.workspace, answer.model_copy(update={"evidence": (evidence,)}))
    values = {"document": document, "evidence": evidence, "place": place_of(evidence), "stale": stale}
    show("document_head", "document-head", shown=len(shown), **values)
    # A file may hold more than a reader may see.
    if window.principal.is_owner and (path := file_of(evidence)) and _can_be_sent(path):
        st.download_button(
            "Download the file", path.read_bytes, path.name, "application/octet-stream", on_click="ignore"
        )
    show("document", "document", pieces=pieces, language=evidence.language)


def _can_be_sent(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= LARGEST_BYTES
