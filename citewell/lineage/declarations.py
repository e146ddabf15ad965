"""What one file declares, before its names are matched with those in other files. Names are in lower case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Lines = tuple[int, int]  # the first and the last, from 1


@dataclass(frozen=True)
class Ref:
    """A table as a file names it: a dbt model, seed or snapshot; a dbt `source.table`; or a dotted SQL name."""

    kind: Literal["model", "source", "relation"]
    name: str
    project: str = ""  # only where the file says which


@dataclass(frozen=True)
class TableFacts:
    ref: Ref
    lines: Lines
    kind: Literal["model", "seed", "snapshot", "source", "table"]
    relation: str = ""  # its dotted name in the warehouse
    description: str = ""
    owner: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # each with its description
    has_all_columns: bool = False  # as a catalog does; documentation may list only some
    parents: tuple[Ref, ...] | None = None  # None where the file does not say
    sql: str = ""  # compiled
    dialect: str = ""
    config: Mapping[str, str] = field(default_factory=dict)  # the settings that a properties file gives
    latest_of: str = ""  # for the latest version of a model: its name without the version
    defined_in: str = ""  # for a version: the name of its file, if that is not its own


@dataclass(frozen=True)
class ExposureFacts:
    name: str
    lines: Lines
    reads: tuple[Ref, ...]
    label: str = ""
    kind: str = "dashboard"
    owner: str = ""
    metrics: tuple[str, ...] = ()


@dataclass(frozen=True)
class MeasureFacts:
    """How a metric's value for one day is computed."""

    table: Ref
    expression: str  # an SQL aggregate, such as sum(net_amount)
    time_column: str = ""
    condition: str = ""


@dataclass(frozen=True)
class TermFacts:
    name: str  # as written
    lines: Lines
    definition: str = ""
    synonyms: tuple[str, ...] = ()  # acronyms too, as written
    targets: tuple[str, ...] = ()  # dotted names of columns or tables; which of the two is decided later
    owner: str = ""
    measure: MeasureFacts | None = None
    built_from: tuple[str, ...] = ()  # the metrics that a ratio or derived metric is made of


@dataclass(frozen=True)
class ColumnFacts:
    source: str
    source_column: str
    target: str
    target_column: str  # empty for a filter or join, which bears on the whole table
    kind: Literal["value", "filter", "join"]


@dataclass(frozen=True)
class RunFacts:
    """One run of a job, from all of its events in a file. Datasets go by their dotted names."""

    job: str  # as written
    run_id: str
    lines: Lines
    time: datetime | None  # of its latest event, with a zone
    state: str = ""  # complete, fail, abort, start or running
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    columns: tuple[ColumnFacts, ...] = ()
    owner: str = ""


@dataclass(frozen=True)
class CatalogEntry:
    """One table, as a data catalog has it today."""

    catalog: str  # the service's name, such as Unity Catalog
    name: str  # in full
    owner: str = ""
    description: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # each with its description
    parents: tuple[str, ...] | None = None  # None if the catalog would not say


@dataclass(frozen=True)
class Declared:
    tables: tuple[TableFacts, ...] = ()
    exposures: tuple[ExposureFacts, ...] = ()
    terms: tuple[TermFacts, ...] = ()
    runs: tuple[RunFacts, ...] = ()
    entries: tuple[CatalogEntry, ...] = ()
    docs: Mapping[str, str] = field(default_factory=dict)  # dbt docs blocks, by name
    problems: tuple[str, ...] = ()  # what could not be read, each naming its line and cause
