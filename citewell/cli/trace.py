"""citewell trace"""

import shutil
from typing import Annotated

import typer

from citewell.cli.options import Home, Json, Reader, open_workspace
from citewell.core.errors import CitewellError

_BAR_WIDTH = 24
_ROOM_FOR_DETAILS = 120


def trace(
    trace_id: Annotated[
        str, typer.Argument(metavar="[ID]", help="An answer's trace_id, or its start. Default: the latest.")
    ] = "",
    reader: Reader = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Show where a question's time and tokens went."""
    from citewell.app.demo import demo_in
    from citewell.cli.terminal import plain, print_json, show
    from citewell.core.access import principal_named
    from citewell.core.traces import details_of, elapsed

    with open_workspace(home) as workspace:
        found = workspace.traces.find(principal_named(reader), trace_id)
        if found is None and trace_id and (sample := demo_in(workspace.home)).folder.exists():
            with open_workspace(sample.home) as of_sample:
                found = of_sample.traces.find(principal_named(reader), trace_id)
        if found is None:
            raise CitewellError(
                f"{workspace.home} has no such trace. Give the same --home and --as as for the question; "
                f"the latest {workspace.settings.tracing.keep:,} traces are kept."
            )
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    show(plain(f"Trace {found.id}", "bold"), f", {found.started.astimezone():%Y-%m-%d %H:%M:%S}\n")
    rows = [("  " * depth + span.name, span) for depth, span in found.outline()]
    width = max(len(label) for label, _ in rows)
    cells = _BAR_WIDTH if shutil.get_terminal_size((_ROOM_FOR_DETAILS, 0)).columns >= 100 else _BAR_WIDTH // 2
    scale = cells / (found.duration_ms or 1)
    for label, span in rows:
        before = min(cells - 1, int(span.start_ms * scale))
        bar = (" " * before + "█" * max(1, round(span.duration_ms * scale)))[:cells]
        bar_style = "red" if span.failed else "cyan"
        timing = f" {elapsed(span.duration_ms):>8}  "
        show(f"{label:<{width}} ", plain(bar.ljust(cells), bar_style), timing, plain(details_of(span), "dim"))
