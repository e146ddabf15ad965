"""OpenLineage run and job events."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from citewell.lineage.declarations import ColumnFacts, Declared, Lines, RunFacts
from citewell.lineage.declared.entries import Entry, distinct, problem
from citewell.lineage.declared.json_text import read_records

_OPENING = 200_000  # one Spark event with its plan can be this long
_JOB = re.compile(r'"job"\s*:\s*\{')
_MARK = re.compile(r'"(?:eventTime"\s*:|(?:_?schemaURL|_?producer)"\s*:\s*"[^"]{0,200}(?i:openlineage))')
_STORAGE = re.compile(r"(?i)(?:file|s3[an]?|gcs|gs|abfss?|wasbs?|adl|hdfs|dbfs|oss|s?ftp|https?)(?::|$)")
_STAGES = {"start": 1, "running": 2, "complete": 3, "abort": 3, "fail": 3}
_NEVER = datetime.min.replace(tzinfo=UTC)


def looks_like_events(text: str) -> bool:
    opening = text[:_OPENING]
    if not (_MARK.search(opening) and _JOB.search(opening) and '"namespace"' in opening):
        return False
    # The keys must be an event's own: a schema, or a ticket that quotes an event, has them further down.
    for count, record in enumerate(read_records(opening, [])):
        if any(_job_name(event) and event.keys() & {"run", "inputs", "outputs"} for event in _unwrapped(record)):
            return True
        if count > 50:
            return False
    return bool(re.match(r'[\s\[]*\{\s*"(?:eventType|eventTime|producer|schemaURL|run|job|inputs)"', opening))


def read_events(text: str) -> Declared:
    problems: list[str] = []
    events = [event for record in read_records(text, problems) for event in _unwrapped(record)]
    names = _DatasetNames(events)
    runs: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    spaces = Counter(job for job, _ in {(_job_name(event), event.child("job").text("namespace")) for event in events})
    for event in events:
        if not (job := _job_name(event)):
            if "dataset" not in event:
                problems.append(problem(event.lines[0], "this event names no job; give it job.name"))
            continue
        if not _time(event):
            problems.append(problem(event.lines[0], "this event's time is unknown; give eventTime in ISO 8601"))
        job = f"{event.child('job').text('namespace')}/{job}" if spaces[job] > 1 else job
        run_id = event.child("run").text("runId")
        # A job event states the whole job anew, so it is not merged with earlier ones.
        runs[job, run_id, "" if run_id else str(_time(event))].append(event)
    return Declared(
        runs=tuple(_run(job, events, names) for (job, *_), events in runs.items()), problems=tuple(problems)
    )


def _unwrapped(record: Entry) -> list[Entry]:
    """A lineage server lists its events under one key."""
    return [record] if "job" in record else record.children("events") or [record]


def _job_name(event: Entry) -> str:
    return event.child("job").text("name")


def _time(event: Entry) -> datetime | None:
    try:
        time = datetime.fromisoformat(event.text("eventTime").upper())
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


class _DatasetNames:
    """A symlink holds for the whole file, since column lineage and other events give only the path."""

    def __init__(self, events: list[Entry]) -> None:
        self._tables = {
            (dataset.text("namespace"), dataset.text("name")): link.text("name")
            for event in events
            for key in ("inputs", "outputs", "dataset")
            for dataset in event.children(key)
            for link in reversed(dataset.child("facets", "symlinks").children("identifiers"))
            if link.text("type").upper() == "TABLE"
        }
        datasets = (dataset for event in events for key in ("inputs", "outputs") for dataset in event.children(key))
        self._systems = Counter(name for name, _ in {(one.text("name").lower(), _system(one)) for one in datasets})

    def of(self, dataset: Entry) -> str:
        namespace, name = dataset.text("namespace"), dataset.text("name")
        if name and (_STORAGE.match(namespace) or name.startswith("/")):
            if not (table := self._tables.get((namespace, name))):
                place = "file://" if namespace == "file" else namespace.removesuffix("/")
                return (name if "://" in name or not place else f"{place}/{name.strip('/')}").lower()
            name = table
        if name.startswith("table/"):  # as AWS Glue writes database.table
            name = name.removeprefix("table/").replace("/", ".")
        # A table copied from one system to another may keep its name.
        system = f"{_system(dataset)}." if self._systems[name.lower()] > 1 else ""
        return system + re.sub(r'["`]', "", name).lower()


def _system(dataset: Entry) -> str:
    return dataset.text("namespace").partition(":")[0].lower()


def _run(job: str, events: list[Entry], names: _DatasetNames) -> RunFacts:
    def stage(event: Entry) -> int:
        return _STAGES.get(event.text("eventType").lower(), 0)

    events = sorted(events, key=lambda event: (_time(event) or _NEVER, stage(event)))
    furthest = max(reversed(events), key=stage)
    outputs = [dataset for event in events for dataset in event.children("outputs")]
    holders = [*(event.child("job") for event in reversed(events)), *reversed(outputs)]
    return RunFacts(
        job,
        events[-1].child("run").text("runId"),
        _telling_lines(events, names),
        _time(events[-1]),
        furthest.text("eventType").lower() if stage(furthest) else "",
        distinct(names.of(dataset) for event in events for dataset in event.children("inputs")),
        distinct(map(names.of, outputs)),
        tuple(dict.fromkeys(column for output in outputs for column in _columns(output, names))),
        next(filter(None, map(_owner, holders)), ""),
    )


def _telling_lines(events: list[Entry], names: _DatasetNames) -> Lines:
    """The last event, and earlier ones only for what it leaves out: other runs may lie between them."""
    stated: set[object] = set()
    first, last = events[-1].lines
    for event in reversed(events):
        facts: set[object] = {(key, names.of(one)) for key in ("inputs", "outputs") for one in event.children(key)}
        facts.update(column for output in event.children("outputs") for column in _columns(output, names))
        if not facts <= stated:
            stated |= facts
            first, last = min(first, event.lines[0]), max(last, event.lines[1])
    return first, last


def _owner(holder: Entry) -> str:
    owners = holder.child("facets", "ownership").children("owners")
    return ", ".join(distinct(re.sub(r"^(?:user|team|group):", "", owner.text("name")) for owner in owners))


def _columns(output: Entry, names: _DatasetNames) -> Iterator[ColumnFacts]:
    facet = output.child("facets", "columnLineage")
    fields = facet.child("fields")
    uses = [(name, source) for name in fields for source in fields.child(name).children("inputFields")]
    target = names.of(output)
    for name, source in (*uses, *(("", source) for source in facet.children("dataset"))):
        if target and (table := names.of(source)) and (column := source.text("field").lower()):
            for transformation in source.children("transformations") or [Entry()]:
                kind = _dependency(transformation, is_per_field=bool(name))
                yield ColumnFacts(table, column, target, name.lower() if kind == "value" else "", kind)


def _dependency(transformation: Entry, is_per_field: bool) -> Literal["value", "filter", "join"]:
    subtype = transformation.text("subtype").upper()
    if subtype == "JOIN":
        return "join"
    shapes_value = transformation.text("type").upper() != "INDIRECT" or subtype in ("CONDITIONAL", "WINDOW")
    return "value" if is_per_field and shapes_value else "filter"
