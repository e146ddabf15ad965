from datetime import UTC
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from citewell import Answer
from citewell.core.story import Drawing, Node, Story
from citewell.ui.change import timeline_of
from citewell.ui.layout import layout_of


def drawing_of(count, edges):
    nodes = [Node(name=f"t{n}", role="downstream" if n else "focus", hops=min(n, 1)) for n in range(count)]
    return Drawing(nodes=nodes, edges=edges)


@given(st.integers(1, 40), st.data())
def test_every_table_and_edge_is_placed_once_and_columns_run_left_to_right(count, data):
    edges = data.draw(st.lists(st.tuples(*[st.integers(0, count - 1)] * 2), unique=True))
    layout = layout_of(drawing_of(count, edges))
    assert sorted(node for _, group in layout.groups for node in group if node < count) == list(range(count))
    assert [(path[0], path[-1]) for path in layout.paths] == edges
    column = {node: n for n, (_, group) in enumerate(layout.groups) for node in group}
    assert layout.is_banded or all(column[b] - column[a] == 1 for path in layout.paths for a, b in pairwise(path))


def test_edges_that_need_not_cross_do_not():
    layout = layout_of(drawing_of(5, [(0, 1), (0, 2), (1, 4), (2, 3)]))
    assert [group for _, group in layout.groups] in ([[0], [1, 2], [4, 3]], [[0], [2, 1], [3, 4]])


def test_a_cycle_or_a_crowd_goes_into_bands():
    assert layout_of(drawing_of(2, [(0, 1), (1, 0)])).is_banded
    crowd = layout_of(drawing_of(13, [(0, n) for n in range(1, 13)]))
    assert [title for title, _ in crowd.groups] == ["", "1 hop downstream · 12 tables"]


def test_the_timeline_does_not_rule_out_the_cause_for_another_table_that_it_changed():
    common = {"time": "2026-03-09T16:20:00Z", "author": "Ann", "tickets": [], "summary": "edited"}
    changes = [
        {**common, "commit": commit, "table": table, "reaches": table == "orders"}
        for commit, table in [("aaa", "orders"), ("aaa", "supplies"), ("bbb", "supplies"), ("bbb", "stores")]
    ]
    answer = Answer(question="Why?", status="answered", trace_id="", changes=changes)
    assert [(moment.kind, moment.text) for moment in timeline_of(answer, Story(), UTC)] == [
        ("Commit", "aaa to orders: edited, by Ann"),
        ("Ruled out", "bbb to supplies: edited"),
    ]
