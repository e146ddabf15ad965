"""citewell lineage"""

from collections import Counter, defaultdict
from typing import Annotated, Any

import typer

from citewell.cli.options import Home, Json, Reader, open_home
from citewell.core.errors import UsageError

_MOST_COLUMN_LINES = 60
_MOST_UNRESOLVED = 20


def lineage(
    table: Annotated[str | None, typer.Argument(metavar="TABLE", help="A table or dbt model.")] = None,
    column: Annotated[str | None, typer.Option(metavar="C", help="Follow only this column.")] = None,
    upstream: Annotated[bool, typer.Option("--upstream", help="Only what it is built from.")] = False,
    downstream: Annotated[bool, typer.Option("--downstream", help="Only what depends on it.")] = False,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most hops. Default: all.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="As the main branch stood at the end of this day.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every table, in place of one.")] = False,
    reader: Reader = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Show what feeds a table or column, and what it feeds."""
    from citewell.cli.terminal import print_json, spinner

    if bool(table) == everything:
        raise UsageError("Give either a table, as in `citewell lineage fct_orders`, or --all to list them.")
    if upstream and downstream:
        raise UsageError("Give --upstream or --downstream, or neither for both.")
    direction = "upstream" if upstream else "downstream" if downstream else None
    with open_home(home) as citewell, spinner() as progress:
        progress("Tracing")
        view = citewell.lineage(table, column=column, direction=direction, depth=depth, at=at, reader=reader)
    if as_json:
        print_json(view)
        return
    if everything:
        _show_all(view)
    else:
        for way in [direction] if direction else ["upstream", "downstream"]:
            _show_tables(view, way)
        _show_columns(view)
        _show_past(view)
    _show_unresolved(view)


def _show_all(view: dict[str, Any]) -> None:
    from citewell.cli.terminal import show
    from citewell.core.counts import counted

    parents = defaultdict(list)
    for edge in view["edges"]:
        parents[edge["to"]].append(edge["from"])
    for name in [*(table["table"] for table in view["tables"]), *(exposure["name"] for exposure in view["exposures"])]:
        show(name, f" <- {', '.join(parents[name])}" * bool(parents[name]))
    counts = (
        counted(len(view[key]), noun)
        for key, noun in (("tables", "table"), ("edges", "edge"), ("columns", "column edge"))
    )
    show(
        f"\n{', '.join(counts)}."
        if view["tables"]
        else "No tables are known. Add a dbt or SQL project with `citewell ingest PATH`."
    )


def _show_tables(view: dict[str, Any], direction: str) -> None:
    from citewell.cli.terminal import plain, show
    from citewell.core.counts import counted

    tables = [table for table in view["tables"] if table.get("direction") == direction]
    traced = " traced" * bool(view["unresolved"])
    start = ".".join(filter(None, (view["tables"][0]["table"], view["tables"][0].get("column"))))
    show(plain(f"{direction.title()} of {start}: {counted(len(tables), 'table')}{traced}", "bold"))
    near, far = ("to", "from") if direction == "upstream" else ("from", "to")
    for table in tables:
        via = [edge[near] for edge in view["edges"] if edge[far] == table["table"] and edge["kind"] == "feeds"]
        about = [table["kind"], *([f"owner {table['owner']}"] if table["owner"] else [])]
        about += [f"through {', '.join(via[:3])}{', …' * (len(via) > 3)}"] * (table["hops"] > 1 and bool(via))
        show(f"  {counted(table['hops'], 'hop'):<7}  {table['table']}  ", plain("; ".join(about), "dim"))
    if direction == "downstream" and view["exposures"]:
        show(plain(f"Exposures: {len(view['exposures'])}", "bold"))
        for exposure in view["exposures"]:
            owner = f"; owner {exposure['owner']}" * bool(exposure["owner"])
            show(f"  {exposure['label']}  ", plain(f"{exposure['kind']}{owner}", "dim"))


def _show_columns(view: dict[str, Any]) -> None:
    from citewell.cli.terminal import plain, show
    from citewell.core.counts import counted

    if "column" not in view["tables"][0]:
        if view["columns"]:
            show(plain(f"{counted(len(view['columns']), 'column edge')}; see them with --column or --json.", "dim"))
        return
    # A filter bears on every column of its table, which is said once.
    ends = [(f"{e['from']['table']}.{e['from']['column']}", e["to"], e["kind"]) for e in view["columns"]]
    spread = Counter((source, to["table"], kind) for source, to, kind in ends)
    targets = [to["table"] + f".{to['column']}" * (k == "value" or spread[s, to["table"], k] == 1) for s, to, k in ends]
    lines = list(dict.fromkeys(f"  {s} -> {target}  ({k})" for (s, _, k), target in zip(ends, targets, strict=True)))
    shown = (
        f"{_MOST_COLUMN_LINES} of {len(lines):,}; --json lists all" if len(lines) > _MOST_COLUMN_LINES else len(lines)
    )
    show(plain(f"Columns: {shown}", "bold"))
    for line in lines[:_MOST_COLUMN_LINES]:
        show(line)


def _show_past(view: dict[str, Any]) -> None:
    from citewell.cli.terminal import plain, show

    for term in view.get("terms", ()):
        show("\n", plain(f"{term['term']}, then", "bold"), f"\n{term['definition']}")
    for definition in view.get("definitions", ()):
        show("\n", plain(f"{definition['path']}, then", "bold"), f"\n{definition['text'].rstrip()}")


def _show_unresolved(view: dict[str, Any]) -> None:
    from citewell.cli.terminal import plain, show

    if unresolved := view["unresolved"]:
        count = len(unresolved)
        shown = f"{_MOST_UNRESOLVED} of {count:,}; --json lists all" if count > _MOST_UNRESOLVED else count
        show("\n", plain(f"Unresolved, so the above may be incomplete: {shown}", "bold yellow"))
        for item in unresolved[:_MOST_UNRESOLVED]:
            show(f"  {item['path']}: {item['reason']}")
