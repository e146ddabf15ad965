"""The chat's sidebar: filters, and the user's conversations."""

import streamlit as st

from citewell.app.chat import LONGEST_TITLE
from citewell.core.conversation import Conversation, Narrowing
from citewell.ui.panels import errors_said, say, show
from citewell.ui.session import Window

_LISTED = 30


def offer_filters(window: Window) -> None:
    values = window.workspace.catalog.filter_values(window.principal)
    options = {
        "collections": list(values.collections),
        "tags": list(values.tags),
        "sources": window.source_names(),
    }
    if window.site.is_elsewhere:
        options = {"sources": options["sources"]}
    with st.expander("Filters", icon=":material/filter_list:"):
        for kind, names in options.items():
            st.multiselect(
                kind.title(), names, key=f"filter-{kind}", placeholder="All", wrap=True, persist_state="session"
            )
        if not window.site.is_elsewhere:
            st.caption("Collections and tags narrow the documents, not lineage, databases or other servers.")


def chosen_filters() -> Narrowing:
    """From the state, as a question may arrive together with a filter that the page has not drawn yet."""
    return Narrowing.model_validate(
        {kind: st.session_state.get(f"filter-{kind}", ()) for kind in Narrowing.model_fields}
    )


def choose_conversation(window: Window, conversations: list[Conversation]) -> None:
    st.button("New conversation", icon=":material/edit_square:", width="stretch", on_click=window.open, args=(None,))
    found = conversations
    if len(conversations) > _LISTED and (words := st.text_input("Find a conversation").casefold().split()):
        found = [each for each in conversations if all(word in each.title.casefold() for word in words)]
    action = show("conversations", "conversations", shown=found[:_LISTED], total=len(found), open=window.conversation)
    verb, _, key = (action or "").partition(":")
    if chosen := next((each for each in conversations if each.id == key), None):
        if verb == "open":
            window.open(key)
            st.rerun()
        (_rename if verb == "rename" else _delete)(window, chosen)


@st.dialog("Rename this conversation")
def _rename(window: Window, conversation: Conversation) -> None:
    with st.form("rename", border=False):
        title = st.text_input("Name", conversation.title, max_chars=LONGEST_TITLE)
        is_sent = st.form_submit_button("Rename", type="primary")
    if is_sent:
        with errors_said():
            window.chat.rename(conversation.id, title)
            st.rerun()


@st.dialog("Delete this conversation?")
def _delete(window: Window, conversation: Conversation) -> None:
    say(f"“{conversation.title}” goes for good, with its answers and traces.", "warning")
    if st.button("Delete", type="primary"):
        with errors_said():
            window.chat.delete(conversation.id)
            st.rerun()
