"""citewell status"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any

import typer

from citewell.cli.options import Home, Json, Reader, open_workspace
from citewell.core.counts import counted

_COPIES_SHOWN = 2
_PROBLEMS_SHOWN = 10
_LABELS_SHOWN = 20


def status(
    duplicates: Annotated[bool, typer.Option("--duplicates", help="List every group of copies.")] = False,
    reader: Reader = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Show what is indexed, waiting, failed or repeated."""
    from citewell.app.status import status_of
    from citewell.cli.terminal import plain, print_json, show
    from citewell.core.access import principal_named

    with open_workspace(home) as workspace:
        facts = status_of(workspace, principal_named(reader), duplicates)
    if as_json:
        print_json(facts)
        return
    pending, jobs = facts["pending_vectors"], facts["jobs"]
    held = f"{facts['pending_approval']:,} pending, {facts['withdrawn']:,} withdrawn; see `citewell approve`"
    remedy = "`citewell jobs --retry`" if jobs.get("failed") else "`citewell ingest` or `citewell worker`"
    empty = "none" if facts["connectors"] else "none; add some with `citewell ingest PATH`"
    rows = {
        "Home": facts["home"],
        "Documents": f"{facts['documents']:,}" if facts["documents"] else empty,
        "Passages": f"{facts['chunks']:,} ({facts['distinct_chunks']:,} distinct)",
        "Approval": held * bool(facts["pending_approval"] or facts["withdrawn"]),
        "Vectors": f"{pending:,} pending; run {remedy}" if pending else "up to date",
        "Jobs": ", ".join(f"{count:,} {state}" for state, count in jobs.items() if count),
        "Embeddings": facts["embedding_model"],
        "Agents": facts["chat_model"] or "local",
        "Sources": ", ".join(facts["sources"]),
        **{kind.title(): _counted_values(facts[kind]) for kind in ("collections", "tags", "categories", "projects")},
        "Paths": "\n".join(facts["paths"]),
        "Connectors": "\n".join(map(_connector, facts["connectors"])),
        "Duplicates": "\n".join(_duplicates(facts["duplicates"], None if duplicates else _COPIES_SHOWN)),
    }
    for label, value in rows.items():
        if value:
            show(plain(f"{label:<13}", "bold"), value.replace("\n", f"\n{'':13}"))
    for problem in (*_unfinished(facts), *facts["problems"]):
        show(plain(f"! {problem}", "yellow"))


def _connector(own: Mapping[str, Any]) -> str:
    times = {"synced": own["synced"], "readers read": own["readers_refreshed"]}
    told = [f"{what} {datetime.fromisoformat(at).astimezone():%Y-%m-%d %H:%M}" for what, at in times.items() if at]
    return f"{own['name']}: {', '.join([counted(own['documents'], 'document'), *told])}"


def _counted_values(counts: Mapping[str, int]) -> str:
    values = [f"{name} ({count:,})" for name, count in counts.items()]
    more = len(values) - _LABELS_SHOWN
    return ", ".join(values[:_LABELS_SHOWN]) + f" and {more:,} more" * (more > 0)


def _duplicates(saved: Mapping[str, Any], most: int | None) -> Iterator[str]:
    if not saved["copies"]:
        return
    yield (
        f"{counted(saved['copies'], 'repeated passage')} ({saved['near_copies']:,} not word for word), which saved "
        f"{counted(saved['embeddings_saved'], 'embedding')} and {saved['bytes_saved']:,} bytes"
    )
    for group in (groups := saved["groups"][:most]):
        yield f"{counted(group['passages'], 'passage')}{'' if group['is_exact'] else ', nearly the same,'} in:"
        places = group["places"][:most]
        yield from (f"  {place['path']} ({place['locator']})" for place in places)
        if more := group["place_count"] - len(places):
            yield f"  and {counted(more, 'more place')}"
    if len(groups) < saved["group_count"]:
        yield f"Showing {len(groups)} of {saved['group_count']:,} groups; --duplicates lists all."


def _unfinished(facts: Mapping[str, Any]) -> Iterator[str]:
    problems = facts["file_problems"]
    yield from filter(None, (connector["problem"] for connector in facts["connectors"]))
    for what, found in (("synced items", facts["sync_problems"]), ("files", problems)):
        for problem in found[:_PROBLEMS_SHOWN]:
            yield f"{problem['kind'].title()}: {problem['path']}: {problem['reason']}"
        if len(found) > _PROBLEMS_SHOWN:
            yield f"Showing {_PROBLEMS_SHOWN} of {len(found):,} problems with {what}; --json lists all."
    for kind, error in dict.fromkeys((job["kind"], job["error"]) for job in facts["failed_jobs"]):
        yield f"Failed job ({kind}): {error}"
    if facts["failed_jobs"] or any(problem["kind"] == "failed" for problem in problems):
        yield "`citewell jobs --retry` tries again what failed."
