"""What every page has: the navigation, and the choice of home."""

import logging
from collections.abc import Callable
from functools import partial

import streamlit as st

from citewell.core.errors import explained
from citewell.ui.panels import say, show
from citewell.ui.session import Site, Window
from citewell.ui.views import chat, document, evaluations, lineage, sources

# Drawn here, as Streamlit would fetch a named icon from Google.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" fill="#1f64b8"/>'
    '<path d="M11 8H7v16h4M21 8h4v16h-4M13.5 13l3-2v10" fill="none" stroke="#fff" stroke-width="2.5"/></svg>'
)
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 58rem; padding: 4rem 1.25rem 2rem; }
[data-testid="stBottomBlockContainer"] { max-width: 58rem; padding: .5rem 1.25rem 1.25rem; }
:has(> [class*="st-key-exchange-"]):last-child { min-height: calc(100dvh - 12rem); } /* so it can scroll to the top */
[data-testid="stStatusWidget"] { display: none; }
</style>"""
_HOMES = {False: "Your documents", True: "Sample company"}


def draw_page(current_site: Callable[[], Site]) -> None:
    st.set_page_config("Citewell", _ICON, initial_sidebar_state="auto")
    st.html(_STYLE)
    st.logo(_ICON, size="large")
    window = Window(site := current_site())

    def page(draw: Callable[[Window], None], title: str, icon: str, is_listed: bool = True) -> st.Page:
        return st.Page(
            partial(draw, window),
            title=title,
            icon=f":material/{icon}:",
            url_path=title.lower(),
            default=draw is chat.draw,
            visibility="visible" if is_listed else "hidden",
        )

    pages = [
        page(chat.draw, "Chat", "forum"),
        page(sources.draw, "Sources", "folder_open"),
        *[page(lineage.draw, "Lineage", "account_tree")] * (not site.is_elsewhere),
        *[page(evaluations.draw, "Evaluations", "fact_check")] * window.principal.is_owner,
        page(document.draw, "Document", "description", is_listed=False),
    ]
    chosen = st.navigation(pages)
    with st.sidebar:
        if site.account_page:
            show("signed_in", "signed-in", user=site.principal.subject, address=site.account_page)
        elif site.gateway:
            say(f"Questions go through {site.gateway.url}")
        elif not window.principal.is_owner:
            say(f"Shown as {', '.join([window.principal.subject, *sorted(window.principal.groups)])}")
        if site.has_sample:
            _choose_home(window)
    window.keep_in_address()
    chosen.run()


def on_error(error: Exception) -> bool:
    logging.getLogger(__name__).debug("A page failed.", exc_info=error)
    say(explained(error), "bad")
    return True


def _choose_home(window: Window) -> None:
    key = f"home-{window.home_name}"
    st.selectbox(
        "Answering from",
        list(_HOMES),
        int(window.in_sample),
        _HOMES.__getitem__,
        key,
        on_change=lambda: window.move(st.session_state[key]),
        filter_mode=None,
    )
