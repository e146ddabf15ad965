"""The chat."""

import streamlit as st

from citewell.app.examples import example_questions
from citewell.core.errors import CitewellError
from citewell.core.words import MAX_QUESTION_CHARACTERS
from citewell.ui.adding import follow_task, follow_uploads
from citewell.ui.conversations import choose_conversation, chosen_filters, offer_filters
from citewell.ui.exchange import draw_exchange
from citewell.ui.panels import say, show
from citewell.ui.session import Window
from citewell.ui.views import welcome


def draw(window: Window) -> None:
    welcome.enter_sample_when_ready(window)
    conversations = window.chat.conversations()
    if window.conversation not in (None, *(each.id for each in conversations)):
        window.open(None)
        window.keep_in_address()
    is_empty = window.is_empty(window.workspace)
    if is_empty and not conversations:
        welcome.draw(window)
        return
    with st.sidebar:
        offer_filters(window)
        choose_conversation(window, conversations)

    def ask(question: str) -> None:
        try:
            window.open(window.chat.ask(window.conversation, question, chosen_filters()).conversation)
        except CitewellError as error:
            st.session_state.refused = (str(error), question)

    exchanges = window.chat.exchanges(window.conversation) if window.conversation else []
    for exchange in exchanges:
        with st.container(key=f"exchange-{exchange.id}"):
            draw_exchange(window, exchange, exchange is exchanges[-1], ask)
    if is_empty and not exchanges:
        welcome.draw(window)
    elif not exchanges and (example := _offer_examples(window)):
        ask(example)
        st.rerun()
    with st.bottom:  # left to place itself there, the box would keep the page scrolled to the end of an answer
        if refused := st.session_state.pop("refused", None):
            say(refused[0], "bad")
            st.session_state.question = refused[1]  # so that what was typed is not lost
        st.chat_input(
            "Ask a follow-up" if exchanges else "Ask about a metric, a table, a ticket or a page",
            key="question",
            max_chars=MAX_QUESTION_CHARACTERS,
            on_submit=lambda: ask(st.session_state.question),
        )


def _offer_examples(window: Window) -> str | None:
    if window.site.is_elsewhere:
        return show("start", "start", examples=[], documents=0, in_sample=False, is_remote=True)
    examples = [*window.desk.suggested, *example_questions(window.workspace, window.principal)]
    documents = window.workspace.catalog.counts(window.principal)["documents"]
    chosen = show(
        "start",
        "start",
        examples=examples,
        documents=documents,
        in_sample=window.in_sample,
        is_remote=bool(window.site.gateway),
    )
    if window.principal.is_owner:
        follow_task(window.desk.reading, "reading")
        follow_uploads(window)
    return chosen
