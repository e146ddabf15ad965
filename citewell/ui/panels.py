"""Shows a template.

Streamlit reads most labels as Markdown. So whatever a document, a user or an error says goes through here, where it
is escaped, and into no label.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal

import jinja2
from markupsafe import Markup
from streamlit.components.v2 import component

from citewell.core.counts import counted
from citewell.core.errors import CitewellError
from citewell.core.names import last_part
from citewell.core.traces import details_of, elapsed
from citewell.core.words import printable

_FOLDER = Path(__file__).parent
Tone = Literal["info", "good", "warning", "bad"]


def rendered(template: str, **values: Any) -> str:
    return printable(_templates().get_template(f"{template}.html.jinja").render(values).replace("\r\n", "\n"))


def show(template: str, key: str, **values: Any) -> str | None:
    """Gives the `data-action` of the element that was clicked, if one was."""
    shown = _panel()(data={"html": rendered(template, **values)}, key=key, on_action_change=lambda: None)
    return shown.action if isinstance(shown.action, str) else None


def say(text: str, tone: Tone = "info") -> None:
    _panel()(data={"html": rendered("notice", text=text, tone=tone)})


@contextmanager
def errors_said() -> Iterator[None]:
    """So that the rest of the page is still drawn."""
    try:
        yield
    except CitewellError as error:
        say(str(error), "bad")


@cache
def _panel() -> Any:
    css = "\n".join(path.read_text("utf-8") for path in sorted(_FOLDER.glob("assets/*.css")))
    script = "\n".join(path.read_text("utf-8") for path in sorted(_FOLDER.glob("assets/*.js")))
    return component("citewell_panel", html='<div class="panel"></div>', css=css, js=script)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_FOLDER / "templates")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"counted": counted, "elapsed": elapsed, "details": details_of}
    templates.filters |= {"breakable": _breakable, "last_part": last_part, "local_time": _local_time}
    return templates


def _breakable(name: str) -> Markup:
    """A long name or path wraps between its words."""
    return Markup("<wbr>").join(re.split(r"(?<=[_./\\])", name))


def _local_time(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"
