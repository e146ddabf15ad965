"""Adding a folder or uploads, and following long work. Only the owner is offered these."""

from collections.abc import Callable

import streamlit as st

from citewell.app.tasks import TaskSlot
from citewell.app.uploads import Uploads
from citewell.core.document import DEFAULT_COLLECTION
from citewell.core.errors import CitewellError, LeftOutError
from citewell.ui.panels import errors_said, show
from citewell.ui.session import Window

_POLL_SECONDS = 0.5


def offer_folder(window: Window, collection: Callable[[], str | None] = lambda: None) -> None:
    with st.form("folder", border=False):
        path = st.text_input("A folder or git checkout on this machine", placeholder="~/dbt-project")
        chosen = collection()
        is_sent = st.form_submit_button("Read the folder", disabled=window.desk.reading.is_busy)
    if is_sent:
        with errors_said():
            window.desk.read(path, chosen)
            st.rerun()


def offer_upload(window: Window, collection: Callable[[], str | None] = lambda: None) -> None:
    with st.form("upload", clear_on_submit=True, border=False):
        files = st.file_uploader("Documents, workbooks, SQL or exports", accept_multiple_files=True)
        chosen = collection() or DEFAULT_COLLECTION
        is_sent = st.form_submit_button("Read the files")
    if not (is_sent and files):
        return
    jobs, refused = [], []
    for file in files:
        try:
            jobs.append(Uploads(window.workspace).accept(file.name, file, chosen, None, {}).id)
        except CitewellError as error:
            refused.append(f"{file.name}: {'skipped, as ' * isinstance(error, LeftOutError)}{error}")
    st.session_state.uploaded = (jobs, refused)
    st.rerun()


def follow_uploads(window: Window) -> None:
    """This window's latest."""
    keys, refused = st.session_state.get("uploaded", ((), ()))

    def is_waiting() -> bool:
        return any(window.workspace.jobs.status(key).state in ("queued", "running") for key in keys)

    if keys or refused:
        follow(
            is_waiting,
            lambda: show("uploads", "uploads", jobs=map(window.workspace.jobs.status, keys), refused=refused),
        )


def follow_task(slot: TaskSlot, key: str) -> None:
    if slot.task:
        follow(lambda: slot.is_busy, lambda: show("task", key, task=slot.task))


def follow(is_going: Callable[[], bool], draw: Callable[[], object]) -> None:
    """Draws again and again, and the whole page once it has ended."""
    if is_going():
        _follow(is_going, draw)
    else:
        draw()


@st.fragment(run_every=_POLL_SECONDS)
def _follow(is_going: Callable[[], bool], draw: Callable[[], object]) -> None:
    if not is_going():
        st.rerun()
    draw()
