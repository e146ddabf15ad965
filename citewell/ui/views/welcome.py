"""What an empty home offers."""

import streamlit as st

from citewell.ui.adding import follow_task, follow_uploads, offer_folder, offer_upload
from citewell.ui.panels import errors_said
from citewell.ui.session import Window


def draw(window: Window) -> None:
    st.title("Welcome to Citewell", anchor=False)
    if not window.principal.is_owner:
        st.write("Nothing here is open to you yet. Ask whoever runs Citewell to add you as a reader.")
        return
    st.write(
        "Ask why a metric changed, which job changed it and what else that job touches. Every claim in an answer is "
        "checked against the passage it cites. Start in one of three ways; the first use downloads two small models."
    )
    with st.container(border=True):
        st.subheader("Try the sample company", anchor=False)
        st.write("A wiki, tickets, a dbt project with its history, and a warehouse, kept apart from your documents.")
        offer_sample(window)
    with st.container(border=True):
        st.subheader("Read a folder", anchor=False)
        offer_folder(window)
        follow_task(window.desk.reading, "reading")
    with st.container(border=True):
        st.subheader("Upload files", anchor=False)
        offer_upload(window)
        follow_uploads(window)


def offer_sample(window: Window) -> None:
    desks = window.site.desks
    if st.button("Open the sample company", type="primary", disabled=desks.preparing.is_busy):
        with errors_said():
            desks.prepare_sample()
            st.session_state.wants_sample = True
            st.rerun()
    if not desks.has_sample:
        follow_task(desks.preparing, "preparing")


def enter_sample_when_ready(window: Window) -> None:
    if st.session_state.get("wants_sample") and window.site.desks.has_sample:
        window.move(to_sample=True)
        st.rerun()
