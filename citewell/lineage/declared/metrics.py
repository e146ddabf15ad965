"""dbt metrics as terms, in each of the three forms that dbt has had, from properties files and manifests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from citewell.lineage.declarations import MeasureFacts, Ref, TermFacts
from citewell.lineage.declared.dbt_names import Owners, is_enabled, meta_of, parents_of, ref_of_call
from citewell.lineage.declared.entries import Entry, as_list, distinct, text_of
from citewell.lineage.declared.expressions import columns_in, is_plain_name
from citewell.lineage.declared.term_fields import synonyms_in

_AGGREGATES = {
    **{name: name + "({})" for name in ("sum", "min", "max", "count", "median", "avg")},
    "average": "avg({})",
    "count_distinct": "count(distinct {})",
    "sum_boolean": "sum(case when {} then 1 else 0 end)",
}
_INPUT_KEYS = ("numerator", "denominator", "metrics", "input_metrics", "input_metric", "metric", "measure", "measures")
_CONVERSION_KEYS = ("base_measure", "conversion_measure", "base_metric", "conversion_metric")
_METRIC_CALL = re.compile(r"""\bmetric\(\s*['"](\w+)['"]\s*\)""")
_FIELD_CALL = re.compile(
    r"""\{\{\s*(?:Time)?(?:Dimension|Entity)\(\s*['"](\w+)['"]\s*(?:,\s*['"](?i:day)['"]\s*)?\)\s*\}\}"""
)
_DAY_OF_COLUMN = re.compile(
    r"""(?ix) (\w+) (?: :: \s* (?:date|timestamp) )? | date \( \s* (\w+) \s* \)
    | cast \( \s* (\w+) \s+ as \s+ (?:date|datetime|timestamp) \s* \)
    | date_trunc \( \s* (?: '?day'? \s*,\s* (\w+) | (\w+) \s*,\s* day ) \s* \)"""
)


@dataclass(frozen=True)
class SemanticModel:
    entry: Entry
    table: Ref
    time_dimension: str
    fields: dict[str, str]  # the SQL of each dimension and entity
    own_entities: frozenset[str]  # through any other, a dimension is in a joined table

    def sql_of(self, name: str) -> str | None:
        entity, _, field = name.lower().rpartition("__")
        if field == "metric_time":
            field = self.time_dimension.lower()
        return self.fields.get(field) if not entity or entity in self.own_entities else None


def semantic_model(entry: Entry, table: Ref) -> SemanticModel:
    """From an entry of `semantic_models`, or from a model whose columns say what they are."""
    derived = entry.child("derived_semantics")
    entities = [*entry.children("entities"), *derived.children("entities")]
    fields = [*entry.children("dimensions"), *derived.children("dimensions")]
    for column in entry.children("columns"):
        plain = {"name": column.text("name"), "expr": column.text("name")}
        fields.append(Entry(plain | column.child("dimension")))
        if column.get("entity"):
            entities.append(Entry(plain | {"type": column.text("entity")} | column.child("entity")))
    own = [entity.text("name") for entity in entities if entity.text("type").lower() != "foreign"]
    return SemanticModel(
        entry,
        table,
        entry.child("defaults").text("agg_time_dimension") or entry.text("agg_time_dimension"),
        {field.text("name").lower(): field.text("expr", "name") for field in (*entities, *fields)},
        frozenset(name.lower() for name in (*own, entry.text("primary_entity"))),
    )


class Metrics:
    """The metrics of one file, with the measures that they can find in it."""

    def __init__(self, semantic_models: list[Entry], owners: Owners) -> None:
        self._owners = owners
        models = [semantic_model(entry, table) for entry in semantic_models if (table := _table_of(entry))]
        self._models = {model.entry.text("name"): model for model in models if is_enabled(model.entry)}
        self._measures = {
            measure.text("name"): (measure, model)
            for model in self._models.values()
            for measure in model.entry.children("measures")
            if measure.text("name")
        }

    def measure_terms(self) -> Iterator[TermFacts]:
        for measure, model in self._measures.values():
            yield _measured(self._term(measure, model.entry), measure, model, [])

    def term(self, metric: Entry, model: SemanticModel | None = None) -> TermFacts:
        """`model` is the one that the metric is written under, if any."""
        term = self._term(metric, *([model.entry] if model else []))
        parameters = metric.child("type_params")
        if not parameters and not model and (table := _table_of(metric)) and not _inputs(metric):
            return _old_metric(term, metric, table)
        if metric.text("type").lower() in ("simple", ""):
            filters = [*_filters(metric), *_filters(parameters.child("measure"))]
            if aggregation := parameters.child("metric_aggregation_params"):
                model = self._models.get(aggregation.text("semantic_model"))
                expression = aggregation.text("expr") or parameters.text("expr") or metric.text("name")
                metric = Entry({**aggregation, "expr": expression})
            if model and metric.text("agg"):
                return _measured(term, metric, model, filters)
            if found := self._measures.get(parameters.text("measure") or parameters.child("measure").text("name")):
                return _measured(
                    replace(term, definition=term.definition or found[0].text("description")), *found, filters
                )
        return replace(term, built_from=_inputs(metric))

    def _term(self, entry: Entry, *outer: Entry) -> TermFacts:
        name = entry.text("label", "name")
        synonyms = distinct([entry.text("name"), *synonyms_in(meta_of(entry))], besides=name)
        return TermFacts(name, entry.lines, entry.text("description"), synonyms, owner=self._owners.of(entry, *outer))


def _table_of(entry: Entry) -> Ref | None:
    if not (model := entry.text("model")):
        return None
    bare = Ref("model", model.lower()) if is_plain_name(model) else None
    return next(iter(parents_of(entry)), None) or ref_of_call(model) or bare


def _inputs(metric: Entry) -> tuple[str, ...]:
    parameters = metric.child("type_params")
    places = (metric, parameters, *map(parameters.child, ("conversion_type_params", "cumulative_type_params")))
    given = [item for place in places for key in _INPUT_KEYS + _CONVERSION_KEYS for item in as_list(place.get(key))]
    names = [text_of(one.get("name") if isinstance(one, dict) else one) for item in given for one in as_list(item)]
    return distinct(name.lower() for name in (*names, *_METRIC_CALL.findall(metric.text("expression", "sql"))))


def _filters(entry: Entry) -> list[str]:
    compiled = entry.child("filter").children("where_filters") or entry.children("filter")
    return [*entry.texts("filter"), *(one.text("where_sql_template") for one in compiled)]


def _measured(term: TermFacts, measure: Entry, model: SemanticModel, filters: list[str]) -> TermFacts:
    time = measure.text("agg_time_dimension") or model.time_dimension
    model = replace(model, time_dimension=time)

    def sql_of(call: re.Match[str]) -> str:
        sql = model.sql_of(call[1])
        return call[0] if sql is None else sql if is_plain_name(sql) else f"({sql})"

    conditions = [_FIELD_CALL.sub(sql_of, condition) for condition in filters]
    expression = measure.text("expr", "name")
    # A balance is taken from some of the rows only, which an aggregate cannot say.
    aggregate = "" if measure.get("non_additive_dimension") else _aggregate(measure.text("agg"), expression, measure)
    return _computed(term, model.table, expression, aggregate, model.sql_of(time) or time, conditions)


def _old_metric(term: TermFacts, metric: Entry, table: Ref) -> TermFacts:
    expression = metric.text("expression", "sql") or "*"
    is_rolling = metric.child("window").text("count") or metric.text("window")
    aggregate = "" if is_rolling else _aggregate(metric.text("calculation_method", "type"), expression, metric)
    conditions = [
        f"{one.text('field')} {one.text('operator')} {one.text('value') or 'null'}"
        for one in metric.children("filters")
    ]
    return _computed(term, table, expression, aggregate, metric.text("timestamp"), conditions)


def _aggregate(method: str, expression: str, measure: Entry) -> str:
    if method.lower() != "percentile":
        return _AGGREGATES.get(method.lower(), "").format(expression)
    options = measure.child("agg_params") or measure
    is_discrete = options.text("use_discrete_percentile", "percentile_type").lower() in ("true", "discrete")
    share = options.text("percentile")
    return share and f"percentile_{'disc' if is_discrete else 'cont'}({share}) within group (order by {expression})"


def _computed(
    term: TermFacts, table: Ref, expression: str, aggregate: str, time: str, conditions: list[str]
) -> TermFacts:
    targets = tuple(f"{table.name}.{column}" for column in columns_in(expression)) or (table.name,)
    condition = " and ".join(f"({one})" if len(conditions) > 1 else one for one in conditions)
    if not aggregate or re.search(r"\{[{%]", aggregate + condition):
        return replace(term, targets=targets)  # computed without its filter, it would be another number
    day = _DAY_OF_COLUMN.fullmatch(time)
    time_column = "".join(day.groups("")).lower() if day else ""
    return replace(term, targets=targets, measure=MeasureFacts(table, aggregate, time_column, condition))
