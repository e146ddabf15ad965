from citewell.lineage.declarations import MeasureFacts, Ref
from tests.support.declared import properties


def terms_of(text):
    return {term.name: term for term in properties(text).terms}


def test_metrics_in_the_old_form():
    terms = terms_of("""\
metrics:
  - name: paid_fares
    label: Paid fares
    model: ref('rides')
    calculation_method: sum
    expression: fare - coalesce(refund, 0)
    timestamp: ended_at
    filters:
      - {field: state, operator: '=', value: "'paid'"}
      - {field: is_test, operator: is, value: false}
  - {name: riders, model: "ref('rides')", type: count_distinct, sql: rider_id}
  - name: per_rider
    calculation_method: derived
    expression: "{{ metric('paid_fares') }} / {{ metric('riders') }}"
""")
    paid = terms["Paid fares"]
    assert (paid.synonyms, paid.targets, paid.lines) == (("paid_fares",), ("rides.fare", "rides.refund"), (2, 10))
    condition = "(state = 'paid') and (is_test is false)"
    assert paid.measure == MeasureFacts(Ref("model", "rides"), "sum(fare - coalesce(refund, 0))", "ended_at", condition)
    assert terms["riders"].measure.expression == "count(distinct rider_id)"
    assert terms["per_rider"].built_from == ("paid_fares", "riders")


def test_metricflow_metrics_and_measures():
    terms = terms_of("""\
semantic_models:
  - name: rides
    model: ref('rides')
    defaults: {agg_time_dimension: day}
    entities: [{name: ride, type: primary}, {name: rider, type: foreign}]
    dimensions:
      - {name: day, type: time, expr: "cast(ended_at as date)"}
      - {name: state, expr: ride_state}
    measures:
      - {name: fare, agg: sum}
      - {name: slow, agg: percentile, expr: minutes, agg_params: {percentile: 0.9}}
      - {name: bikes, agg: sum, non_additive_dimension: {name: day, window_choice: max}}
metrics:
  - name: paid
    type: simple
    type_params: {measure: {name: fare}}
    filter: "{{ Dimension('ride__state') }} = 'paid'"
  - name: local
    type: simple
    type_params: {measure: fare}
    filter: "{{ Dimension('rider__state') }} = 'Ohio'"
  - {name: tips, type: simple, type_params: {measure: tip_total}}
  - {name: share, type: ratio, type_params: {numerator: {name: tips}, denominator: paid}}
  - {name: rest, type: derived, type_params: {expr: a - tips, metrics: [{name: paid, alias: a}, tips]}}
  - {name: so_far, type: cumulative, type_params: {measure: fare}}
""")
    rides = Ref("model", "rides")
    assert terms["paid"].measure == MeasureFacts(rides, "sum(fare)", "ended_at", "ride_state = 'paid'")
    assert (terms["fare"].measure, terms["fare"].lines) == (MeasureFacts(rides, "sum(fare)", "ended_at"), (10, 10))
    assert terms["slow"].measure.expression == "percentile_cont(0.9) within group (order by minutes)"
    assert [terms[name].built_from for name in ("tips", "share", "rest", "so_far")] == [
        ("tip_total",),
        ("tips", "paid"),
        ("paid", "tips"),
        ("fare",),
    ]
    # One aggregate over one table cannot compute these, and a wrong number is worse than none.
    assert [terms[name].measure for name in ("local", "bikes", "so_far")] == [None] * 3
    assert terms["local"].targets == ("rides.fare",)


def test_metrics_under_a_model():
    terms = terms_of("""\
models:
  - name: rides
    semantic_model: {enabled: true}
    agg_time_dimension: day
    meta: {owner: Noor}
    columns:
      - {name: id, entity: {name: ride, type: primary}}
      - {name: ended_at, granularity: day, dimension: {type: time, name: day}}
      - {name: state, dimension: categorical}
    metrics:
      - {name: fares, type: simple, agg: average, expr: fare, filter: "{{ Dimension('ride__state') }} = 'paid'"}
      - {name: so_far, type: cumulative, input_metric: fares}
""")
    assert terms["fares"].measure == MeasureFacts(Ref("model", "rides"), "avg(fare)", "ended_at", "state = 'paid'")
    assert (terms["fares"].owner, terms["so_far"].built_from) == ("Noor", ("fares",))
