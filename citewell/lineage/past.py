"""Lineage at a past moment: what a table was then, what is unknown of it, and how it is cited today."""

from dataclasses import replace
from datetime import datetime, time
from typing import Any

from citewell.core.periods import period_of
from citewell.lineage.citing import table_id
from citewell.lineage.history_gaps import starts_later
from citewell.lineage.macro_evidence import only_today
from citewell.lineage.model import Lineage, Place, Table, Unresolved
from citewell.lineage.paths import is_json, macro_kind
from citewell.lineage.timeline import Snapshot, Timeline
from citewell.lineage.views import Around
from citewell.lineage.vocabulary import Vocabulary


def end_of(at: str, now: datetime) -> datetime:
    """The moment that a date stands for: the end of its day, unless it gives a time."""
    try:
        exact = datetime.fromisoformat(at) if ":" in at else None
    except ValueError:
        exact = None
    day = exact or datetime.combine(period_of(at, now.date()).last, time.max)
    return day if day.tzinfo else day.replace(tzinfo=now.tzinfo)


def name_then(today: Vocabulary, then: Vocabulary, timeline: Timeline, name: str) -> str:
    if then.tables_named(name) or len(keys := today.tables_named(name)) != 1:
        return name
    paths = timeline.all_paths_of(today.lineage.tables[keys[0]].files)
    earlier = [table.name for table in then.lineage.built_by(paths)]
    return earlier[0] if len(earlier) == 1 else name


def with_gaps(lineage: Lineage, timeline: Timeline, moment: datetime) -> Lineage:
    return replace(lineage, unresolved=[*lineage.unresolved, *_gaps(lineage, timeline, moment)])


def as_it_was(around: Around, snapshot: Snapshot, timeline: Timeline) -> dict[str, Any]:
    """The view with the table's own files and its terms."""
    view, table, column = around.view(), around.lineage.tables[around.key], around.column
    terms = [
        term
        for term in around.lineage.terms
        if table.key in term.tables or any(key == table.key and column in ("", name) for key, name in term.columns)
    ]
    undated = dict.fromkeys(term.place.path for term in terms if not timeline.has_history(term.place.path))
    reason = "It has no git history, so its terms then are unknown."
    return {
        **view,
        "unresolved": [*view["unresolved"], *({"table": table.name, "path": p, "reason": reason} for p in undated)],
        "definitions": [
            {"path": path, "text": timeline.memo.text(snapshot.files[path]) or ""}
            for path in table.files
            if not (is_json(path) or macro_kind(path))
        ],
        "terms": [{"term": t.name, "definition": t.definition} for t in terms if t.place.path not in undated],
    }


def cited_as(table: Table, today: Lineage, timeline: Timeline) -> tuple[Place, str]:
    """The place and the document that stand today for a table of then, whose name may now be another's or none."""
    paths = timeline.paths_of(table.place.path)
    kept = [path for path in paths if path in timeline.holdings.files]
    place = Place(kept[0] if kept else max(r.checkout.top for r in timeline.holding([table.place.path])))
    heirs = (
        [today.tables[table.key]] if table.key in today.tables else today.built_by(timeline.all_paths_of(table.files))
    )
    if len(heirs) == 1:
        return place, table_id(heirs[0].name)
    commits = [landing.commit for landing in timeline.landings()]
    edits = [commit.hash for commit in commits if any(change.old_path in paths for change in commit.files)]
    return place, edits[-1] if edits else place.path  # the last, which shows how it ended


def _gaps(lineage: Lineage, timeline: Timeline, moment: datetime) -> list[Unresolved]:
    reason = "It has no git history, so it is shown as it is today."
    uncommitted = [
        p for p in timeline.holdings.files if p not in timeline.without_history and not timeline.has_history(p)
    ]
    return [
        *(Unresolved("", path, "It is not on the main branch, so it is left out.", "tables") for path in uncommitted),
        *(
            Unresolved(t.key, p, reason, "tables")
            for t in lineage.tables.values()
            for p in t.files
            if p in timeline.without_history and not macro_kind(p)
        ),
        *(
            Unresolved(t.key, t.listing.place.path, "A catalog has no past, so it is shown as it is today.", "tables")
            for t in lineage.tables.values()
            if t.listing and t.listing.place in (t.place, *t.parents.values())
        ),
        *dict.fromkeys(only_today(lineage, use) for use in lineage.macro_uses),
        *(
            Unresolved("", r.checkout.top, starts_later(r.checkout.top), "tables", tuple(lineage.tables))
            for r in timeline.cut_after(moment)
        ),
    ]
