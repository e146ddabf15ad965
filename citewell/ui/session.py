"""What all windows share, and where one window is."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlencode

import streamlit as st

from citewell.app.chat import Chat
from citewell.app.desks import Desk, Desks
from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.errors import CitewellError
from citewell.core.sources import Asked
from citewell.ingest.report import Progress
from citewell.mcp_clients.gateway import Gateway
from citewell.mcp_clients.gateway_sources import gateway_sources

_SECONDS_TO_LIST = 20


class Evaluations(Protocol):
    """A home's saved cases and runs."""

    cases_file: Path

    def count_cases(self) -> int: ...

    def save_case(self, case: Mapping[str, Any]) -> None: ...

    def runs(self) -> dict[Path, str]: ...

    def run_cases(self, progress: Progress) -> tuple[str, Sequence[str]]: ...

    def report(self, run: Path, baseline: Path | None, progress: Progress) -> str: ...


@dataclass(frozen=True)
class Site:
    desks: Desks
    principal: Principal
    gateway: Gateway | None  # through which questions go
    evaluations_in: Callable[[Path], Evaluations]
    account_page: str = ""  # for a user who has signed in to the chat
    require_session: Callable[[], object] = lambda: None  # raises once theirs has ended

    @property
    def is_elsewhere(self) -> bool:
        """After `citewell login`, questions are answered from nothing that this home holds."""
        return bool(self.gateway) and not self.account_page

    @property
    def has_sample(self) -> bool:
        return self.desks.has_sample and not self.gateway


class Window:
    """Its place is kept in the address too, so that a reload or a restart comes back to it."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.principal = site.principal
        state, given = st.session_state, st.query_params
        if "in_sample" not in state:
            state.in_sample = given["home"] == "sample" if "home" in given else self.is_empty(site.desks.own.workspace)
            state.conversation = given.get("c")
        state.in_sample = state.in_sample and site.has_sample

    @property
    def in_sample(self) -> bool:
        return bool(st.session_state.in_sample)

    @property
    def desk(self) -> Desk:
        return self.site.desks.sample if self.in_sample else self.site.desks.own

    @property
    def workspace(self) -> Workspace:
        return self.desk.workspace

    @property
    def chat(self) -> Chat:
        self.site.require_session()  # a dialog or a callback runs without the page that checked it
        return self.desk.chat(self.principal, self.site.gateway)

    @property
    def evaluations(self) -> Evaluations:
        return self.site.evaluations_in(self.workspace.home)

    @property
    def conversation(self) -> str | None:
        return st.session_state.get("conversation")

    @property
    def home_name(self) -> str:
        return "sample" if self.in_sample else "own"

    def open(self, conversation: str | None) -> None:
        st.session_state.conversation = conversation

    def move(self, to_sample: bool) -> None:
        """Filters and pages' choices are of the other home, so they go too."""
        st.session_state.clear()
        st.session_state.update(in_sample=to_sample, conversation=None)

    def is_empty(self, workspace: Workspace) -> bool:
        who = self.principal
        has_any = self.site.gateway or workspace.catalog.has_documents(who) or workspace.has_other_sources(who)
        return not (has_any or set(workspace.source_names(who)) & set(workspace.settings.sources))

    def source_names(self) -> list[str]:
        if not (gateway := self.site.gateway):
            return self.workspace.source_names(self.principal)
        if "source_names" not in st.session_state:
            with suppress(CitewellError):  # a question says what is wrong
                st.session_state.source_names = [
                    each.name for each in self.workspace.loop.run(gateway_sources(gateway, Asked(), _SECONDS_TO_LIST))
                ]
        return list(st.session_state.get("source_names", ()))

    def address_of(self, page: str, **parameters: str) -> str:
        return f"{page}?{urlencode({'home': self.home_name, **parameters})}"

    def keep_in_address(self) -> None:
        wanted = {"home": self.home_name if self.site.has_sample else None, "c": self.conversation}
        for name, value in wanted.items():
            if value and st.query_params.get(name) != value:
                st.query_params[name] = value
            elif not value and name in st.query_params:
                del st.query_params[name]
