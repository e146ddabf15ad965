"""Saves a question as an evaluation case."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from citewell.core.answer import Answer
from citewell.core.conversation import Exchange
from citewell.ui.panels import errors_said, say
from citewell.ui.session import Window
from citewell.ui.telling import filters_of


@st.dialog("Save as an evaluation case")
def offer_to_save(window: Window, exchange: Exchange, answer: Answer) -> None:
    titles = {evidence.document_id: evidence.title for evidence in answer.evidence}
    is_doubted = exchange.rating == "down"
    with st.form(f"case-{exchange.id}", border=False):
        facts = st.text_area("Words that a right answer holds", placeholder="One fact a line, such as: 45 days")
        documents = st.multiselect(
            "Documents that it cites",
            list(titles),
            None if is_doubted else list(titles),
            titles.__getitem__,
            wrap=True,
        )
        declines = st.checkbox("The right answer is that nothing is found", not (answer.claims or is_doubted))
        if filters_of(exchange.narrowing):
            st.caption("A case is asked without this question's filters.")
        is_sent = st.form_submit_button("Save", type="primary")
    if is_sent:
        with errors_said():
            expected = [line.strip() for line in facts.splitlines() if line.strip()]
            window.evaluations.save_case(_case(window, exchange, expected, documents, declines))
            say(f"Saved in {window.evaluations.cases_file}. Run it from the Evaluations page.", "good")


def _case(
    window: Window, exchange: Exchange, facts: Sequence[str], documents: Sequence[str], declines: bool
) -> dict[str, Any]:
    reader = window.principal
    case = {
        "id": exchange.id[:12],
        "question": exchange.question,
        "history": window.chat.history_before(exchange),
        "now": exchange.asked.isoformat(timespec="seconds"),
        "reader": None if reader.is_owner else [reader.subject, *sorted(reader.groups)],
        **({"should_decline": True} if declines else {"facts": facts, "documents": documents}),
    }
    return {name: value for name, value in case.items() if value}
