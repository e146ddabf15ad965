"""What is indexed, what failed or waits, and ways to add more."""

from functools import partial
from itertools import groupby
from pathlib import Path

import streamlit as st

from citewell.app import curating
from citewell.app.retrying import retry
from citewell.app.status import status_of
from citewell.core.counts import counted
from citewell.core.document import DEFAULT_COLLECTION
from citewell.ingest.report import Progress
from citewell.ui.adding import follow, follow_task, follow_uploads, offer_folder, offer_upload
from citewell.ui.panels import errors_said, say, show
from citewell.ui.session import Window
from citewell.ui.views import welcome

_LISTED = 50


def draw(window: Window) -> None:
    welcome.enter_sample_when_ready(window)
    workspace, principal = window.workspace, window.principal
    st.title("Sources", anchor=False)
    if window.site.is_elsewhere:
        say(f"Questions go to the gateway's servers: {', '.join(window.source_names()) or 'none could be listed'}.")
        st.write("To search or add documents on this machine, run `citewell logout` and reload the page.")
        return
    status = status_of(workspace, principal) | {"sources": window.source_names()}
    roots = workspace.catalog.roots(principal)
    uploads = [root for root in roots if Path(root.path).is_relative_to(workspace.uploads_folder)]
    folders = [root for root in roots if root not in uploads]
    values = {"status": status, "most": _LISTED, "is_owner": principal.is_owner}
    action = show("sources", "sources", folders=folders, uploads=uploads, **values)
    if principal.is_owner:
        _follow_vectors(window)
        follow_task(window.desk.reading, "reading")
        _offer_more(window, list(status["collections"]))
        _offer_approval(window)
    action = show("problems", "problems", **values) or action
    if action and principal.is_owner:
        with errors_said():
            if action == "retry":
                window.desk.reading.start("Trying again", partial(_retry, window))
            else:
                window.desk.read(action.removeprefix("read:"))
            st.rerun()


def _retry(window: Window, progress: Progress) -> tuple[str, list[str]]:
    count, failed = retry(window.workspace, None, progress)
    return f"Tried {count:,} again.", [f"{problem.path}: {problem.reason}" for problem in failed]


def _follow_vectors(window: Window) -> None:
    def left() -> int:
        return window.workspace.jobs.unfinished(["embed"]).get("embed", 0)

    if left():
        follow(
            lambda: bool(left()), lambda: st.caption(f"{counted(left(), 'passage')} to embed; keywords work already.")
        )


def _offer_more(window: Window, collections: list[str]) -> None:
    def choose(new_is_fine: bool) -> str | None:
        names = sorted({*collections, DEFAULT_COLLECTION})
        hint = "As before, or default" if new_is_fine else DEFAULT_COLLECTION
        return st.selectbox("Collection", names, None, placeholder=hint, accept_new_options=new_is_fine)

    st.subheader("Add", anchor=False)
    if window.in_sample:
        st.write("Your own documents are kept apart from the sample company's.")
        st.button("Switch to your documents", on_click=window.move, args=(False,))
        return
    upload, folder, *sample = st.tabs(
        ["Upload", "Folder", *["Sample company"] * (not (window.site.desks.has_sample or window.site.gateway))]
    )
    with upload:
        offer_upload(window, partial(choose, False))
        follow_uploads(window)
    with folder:
        offer_folder(window, partial(choose, True))
    for tab in sample:
        with tab:
            welcome.offer_sample(window)


def _offer_approval(window: Window) -> None:
    """By the ids of the passages shown, so that a text which changed meanwhile is not approved unread."""
    held = curating.held(window.workspace, (), None)
    documents = [list(passages) for _, passages in groupby(held, lambda item: (item[0], item[1].document_id))]
    if documents and (ids := show("approvals", "approvals", documents=documents[:_LISTED], total=len(documents))):
        with errors_said():
            curating.approve(window.workspace, ids.split(), None)
            st.rerun()
