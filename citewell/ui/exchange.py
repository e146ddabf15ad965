"""One question in the chat: its progress, a source's question back, or its answer."""

from collections.abc import Callable

import streamlit as st

from citewell.app.citations import is_open_to, is_stored, stale_citations
from citewell.core.answer import Answer
from citewell.core.conversation import Exchange
from citewell.core.errors import NoConversationError
from citewell.core.evidence import Evidence
from citewell.mcp_clients.gateway import SignInNeededError
from citewell.ui import exports
from citewell.ui.cases import offer_to_save
from citewell.ui.change import draw_change
from citewell.ui.panels import show
from citewell.ui.session import Window
from citewell.ui.telling import Telling, filters_of

_POLL_SECONDS = 0.4
_RATINGS = ("down", "up")  # as Streamlit numbers its thumbs


def draw_exchange(window: Window, exchange: Exchange, is_last: bool, ask_again: Callable[[str], None]) -> None:
    key, chat = exchange.id, window.chat
    show("question", f"question-{key}", exchange=exchange, filters=filters_of(exchange.narrowing), is_last=is_last)
    if exchange.answer:
        _draw_answer(window, exchange, exchange.answer, ask_again if is_last else None)
    elif exchange.state == "working":
        _follow(window, key)
        st.button("Stop", f"stop-{key}", icon=":material/stop_circle:", on_click=lambda: window.chat.stop(key))
    elif action := show("unfinished", f"unfinished-{key}", exchange=exchange):
        verb, _, option = action.partition(":")
        if verb == "again":
            ask_again(exchange.question)
        elif verb == "continue":
            chat.resume(key)
        else:
            chat.reply(key, option or None)
        st.rerun()


@st.fragment(run_every=_POLL_SECONDS)
def _follow(window: Window, key: str) -> None:
    try:
        exchange = window.chat.exchange(key)
    except (NoConversationError, SignInNeededError):
        st.rerun()
    if exchange.state != "working":
        st.rerun()
    show("progress", f"progress-{key}", events=exchange.events)


def _draw_answer(window: Window, exchange: Exchange, answer: Answer, ask_again: Callable[[str], None] | None) -> None:
    workspace, key = window.workspace, exchange.id
    stored = [evidence for evidence in (*answer.evidence, *answer.nearest) if is_stored(workspace, evidence)]
    gone = [evidence for evidence in stored if not is_open_to(workspace, window.principal, evidence)]

    def link_to(evidence: Evidence) -> str:
        opens = evidence in stored and evidence not in gone
        return window.address_of("document", answer=key, passage=evidence.id) if opens else ""

    since = [gap for gap in stale_citations(workspace, answer) if gap not in answer.gaps]
    since += dict.fromkeys(
        f"{evidence.title} is no longer in the index." for evidence in gone if evidence in answer.evidence
    )
    telling = Telling(answer, exchange.story, link_to)
    show("short_answer", f"short-{key}", telling=telling, is_narrowed=bool(filters_of(exchange.narrowing)), since=since)
    draw_change(exchange, answer, workspace.now().tzinfo)
    show("answer", f"answer-{key}", telling=telling, events=exchange.events, since=since, trace=window.chat.trace(key))
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        _draw_rating(window, exchange)
        with st.container(width=160):
            show("copy", f"copy-{key}", text=exports.as_markdown(answer))
        files = {"JSON": (exports.as_json, "application/json"), "CSV": (exports.as_csv, "text/csv")}
        for label, (export, kind) in files.items():
            name, icon = f"answer-{key[:8]}.{label.lower()}", ":material/download:"
            st.download_button(label, export(answer), name, kind, name, on_click="ignore", type="tertiary", icon=icon)
        # The cases are a file of whoever runs the chat.
        if not window.site.account_page and st.button(
            "Save as an evaluation case", f"save-{key}", type="tertiary", icon=":material/bookmark_add:"
        ):
            offer_to_save(window, exchange, answer)
        if ask_again and (since or answer.status == "partial"):
            icon = ":material/refresh:"
            st.button("Ask again", f"again-{key}", None, ask_again, (exchange.question,), type="tertiary", icon=icon)


def _draw_rating(window: Window, exchange: Exchange) -> None:
    key = f"rating-{exchange.id}"

    def keep() -> None:
        chosen = st.session_state[key]
        window.chat.rate(exchange.id, None if chosen is None else "up" if chosen else "down")

    st.feedback("thumbs", key=key, default=exchange.rating and _RATINGS.index(exchange.rating), on_change=keep)
