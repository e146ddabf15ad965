"""What is known of a table or a term, in sentences that can be quoted."""

from collections.abc import Iterable, Iterator, Mapping

from citewell.core.counts import counted
from citewell.core.errors import one_line
from citewell.core.evidence import Hit
from citewell.core.report import Aspect
from citewell.lineage.citing import hit_at, listed, table_id, term_id
from citewell.lineage.macro_evidence import macro_sentence
from citewell.lineage.model import Exposure, Lineage, Table, Term, Unresolved, bare_name
from citewell.lineage.paths import short_path
from citewell.lineage.walk import ROWS, ColumnEdge, Direction, hops_from

_KINDS = {
    "model": "a dbt model",
    "seed": "a dbt seed",
    "snapshot": "a dbt snapshot",
    "source": "a dbt source",
    "table": "a table",
    "query": "a query",
    "external": "a table that no ingested file builds",
}
_MOST_COLUMNS = 200


def exposures_of(lineage: Lineage, keys: Iterable[str]) -> list[Exposure]:
    keys = set(keys)
    return [exposure for exposure in lineage.exposures if keys.intersection(exposure.reads)]


def unresolved_around(lineage: Lineage, keys: Iterable[str], suspected: Iterable[str] = ()) -> list[Unresolved]:
    """What is unsettled in these tables' own files, and the files that may read the `suspected` ones unseen."""
    keys, suspected = set(keys), set(suspected)
    return [item for item in lineage.unresolved if item.table in keys or suspected.intersection(item.suspects)]


def incomplete(items: Iterable[Unresolved], what: str) -> list[str]:
    reasons = dict.fromkeys(f"{short_path(item.path)}: {item.reason.rstrip('.')}" for item in items)
    return [f"{what} may be incomplete. {listed(reasons, 3, '; ')}."] if reasons else []


def downstream_sentence(lineage: Lineage, key: str, when: str = "today", depth: int | None = None) -> str:
    name, hops = lineage.name_of(key), hops_from(lineage, [key], "downstream", depth)
    exposures = [
        f"{e.label} ({e.kind}{_owned(e.owner)}{', as it is today' * bool(e.place.macro and when != 'today')})"
        for e in exposures_of(lineage, [key, *hops])
    ]
    is_unsure = bool(unresolved_around(lineage, (), [key]))
    if hops:
        text = f"Downstream of {name} {when} {_are(hops, depth)}: {_with_hops(lineage, hops)}."
    elif is_unsure:
        text = f"No table was traced downstream of {name} {when}, but files that name it could not be followed."
    else:
        text = f"No table in the ingested files reads {name} {when}."
    return f"{text} It reaches {counted(len(exposures), 'exposure')}: {listed(exposures)}." if exposures else text


def upstream_sentence(lineage: Lineage, key: str, when: str = "today", depth: int | None = None) -> str:
    name, hops = lineage.name_of(key), hops_from(lineage, [key], "upstream", depth)
    if hops:
        return f"Upstream of {name} {when} {_are(hops, depth)}: {_with_hops(lineage, hops)}."
    if any(item.hides != "columns" for item in unresolved_around(lineage, [key])):
        return f"What feeds {name} is unknown, as its definition could not be followed."
    return f"No table in the ingested files feeds {name} {when}."


def column_sentence(lineage: Lineage, name: str, edges: Iterable[ColumnEdge], direction: Direction) -> str:
    groups: dict[str, dict[str, None]] = {"value": {}, "filter": {}, "join": {}}
    for edge in edges:
        key, column = edge.source if direction == "upstream" else edge.target
        groups[edge.kind][
            f"the rows of {lineage.name_of(key)}" if column == ROWS else lineage.column_name((key, column))
        ] = None
    verbs = (
        ("is computed from", "is filtered by", "is joined on")
        if direction == "upstream"
        else ("goes into", "filters", "joins")
    )
    said = [f"{verb} {listed(names)}" for verb, names in zip(verbs, groups.values(), strict=True) if names]
    return f"The column {name} {'; it '.join(said)}." if said else f"No column was traced {direction} of {name}."


def table_card(lineage: Lineage, table: Table) -> str:
    return "\n\n".join(_table_paragraphs(lineage, table))


def term_hit(lineage: Lineage, term: Term) -> Hit:
    also = [name for name in term.synonyms if name.lower().replace("_", " ") != term.name.lower()]
    name = f"{term.name} (also {', '.join(also)})" if also else term.name
    paragraphs = [f"{name}: {one_line(term.definition, 1500)}" if term.definition else f"{name} is a glossary term."]
    if places := [*map(lineage.column_name, term.columns), *map(lineage.name_of, term.tables)]:
        paragraphs.append(f"{term.name} is held in {listed(places, 10)}.")
    if metric := term.metric:
        condition = f" where {metric.condition}" * bool(metric.condition)
        by = f", by {metric.time_column}" * bool(metric.time_column)
        paragraphs.append(
            one_line(
                f"{term.name} is calculated as {metric.expression} over {lineage.name_of(metric.table)}{condition}{by}."
            )
        )
    if term.owner:
        paragraphs.append(f"The owner of {term.name} is {term.owner}.")
    return hit_at(term.place, term_id(term.name), term.name, "\n\n".join(paragraphs))


def owner_and_job(lineage: Lineage, table: Table) -> dict[Aspect, str]:
    sentences: dict[Aspect, str] = {}
    if table.owner and not (table.listing and table.listing.owner == table.owner):
        sentences["owner"] = f"The owner of {table.name} is {one_line(table.owner)}."
    if jobs := dict.fromkeys(run.job for run in reversed(lineage.runs) if table.key in run.outputs):
        sentences["job"] = f"The job that builds {table.name} is {listed(jobs, 5, ' and ')}."
    return sentences


def listed_owner(table: Table) -> Iterator[tuple[Aspect, Hit, str]]:
    """A catalog's word on the owner, cited to the table's page there."""
    if (listing := table.listing) and listing.owner:
        text = f"The owner of {table.name} in {listing.catalog} is {one_line(listing.owner)}."
        yield "owner", hit_at(listing.place, table_id(table.name), f"{listing.name} in {listing.catalog}", text), text


def kind_sentence(table: Table) -> str:
    files = f", built by {listed(map(short_path, table.files), 5)}" * bool(table.files)
    relation = f" Its name in the warehouse ends in {table.relation}." * (table.relation != bare_name(table.key))
    if (listing := table.listing) and listing.name != table.name:
        relation = f" Its name in {listing.catalog} is {listing.name}."
    return f"{table.name} is {_KINDS[table.kind]}{files}.{relation}"


def _table_paragraphs(lineage: Lineage, table: Table) -> Iterator[str]:
    owned = (text for _, _, text in listed_owner(table))
    yield " ".join([kind_sentence(table), *owner_and_job(lineage, table).values(), *owned])
    if writers := [
        macro_sentence(lineage, u) for u in lineage.macro_uses if u.table == table.key and u.verb != "reads"
    ]:
        yield listed(writers, 10, " ")
    if table.description:
        yield f"{table.name}: {one_line(table.description, 1500)}"
    yield upstream_sentence(lineage, table.key)
    yield downstream_sentence(lineage, table.key)
    terms = {column: term.name for term in lineage.terms for key, column in term.columns if key == table.key}
    rows = [
        f"- {name}{f' ({terms[name]})' if name in terms else ''}{f': {one_line(text)}' if text else ''}"
        for name, text in table.columns.items()
    ]
    if rows:
        shown = f" ({_MOST_COLUMNS} of {len(rows):,})" * (len(rows) > _MOST_COLUMNS)
        yield "\n".join([f"{'Columns' if table.has_all_columns else 'Known columns'}{shown}:", *rows[:_MOST_COLUMNS]])
    yield from incomplete(unresolved_around(lineage, [table.key], [table.key]), "Its lineage")


def _are(hops: Mapping[str, int], depth: int | None) -> str:
    within = f" within {counted(depth, 'hop')}" if depth else ""
    return f"{'is' if len(hops) == 1 else 'are'} {counted(len(hops), 'table')}{within}"


def _with_hops(lineage: Lineage, hops: Mapping[str, int]) -> str:
    return listed(
        f"{lineage.name_of(k)} ({counted(n, 'hop')}{_owned(lineage.tables[k].owner)})" for k, n in hops.items()
    )


def _owned(owner: str) -> str:
    return f", owner {owner}" if owner else ""
