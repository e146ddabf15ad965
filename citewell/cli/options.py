"""Options that several commands share."""

from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from citewell.app.facade import Citewell
    from citewell.app.workspace import Workspace
    from citewell.telemetry.health import Health

LOOPBACK = "127.0.0.1"

Home = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Where the index and citewell.toml live. Default: $CITEWELL_HOME, or your data folder.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Reader = Annotated[str | None, typer.Option("--as", metavar="NAME[,GROUP…]", help="Show what this reader would get.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="A chat model to use. Default: none, all stays local.")]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The model's OpenAI-compatible endpoint.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, it needs authentication.")
]
OwnUrl = Annotated[str | None, typer.Option("--url", metavar="URL", help="The address it is called by, with [auth].")]
Audience = Annotated[
    str | None, typer.Option(metavar="ID", help="What its tokens must be meant for. Default: its URL.")
]
MonitorPort = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="N", help="Serve /healthz, /livez and /metrics here, to anyone."),
]
MonitorHost = Annotated[str, typer.Option(metavar="ADDRESS", help="Where --monitor-port listens.")]
DrainSeconds = Annotated[
    int, typer.Option(min=0, max=3600, metavar="N", help="After SIGTERM, go on this long while /healthz says 503.")
]


def open_home(home: Path | None, model: str | None = None, base_url: str | None = None) -> "Citewell":
    from citewell.app.facade import Citewell

    return Citewell(home, model=model, base_url=base_url)


def open_workspace(home: Path | None, model: str | None = None, base_url: str | None = None) -> "closing[Workspace]":
    from citewell.app.workspace import Workspace

    return closing(Workspace(home, model, base_url))


def monitored(host: str, port: int | None, drain_seconds: int) -> "AbstractContextManager[Health]":
    """A service imports the rest within this, as that takes seconds in which it must already pass for alive."""
    from citewell.telemetry import monitor

    return monitor.monitored(host, port, drain_seconds)


def listed(values: list[str] | None) -> list[str] | None:
    """Of an option that may be repeated, or given values with commas between."""
    return None if values is None else [part for value in values for part in value.split(",")]
