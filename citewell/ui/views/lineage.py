"""The lineage explorer."""

import streamlit as st

from citewell.app.drawings import drawing_of
from citewell.lineage.walk import DIRECTIONS
from citewell.ui.layout import layout_of
from citewell.ui.panels import errors_said, say, show
from citewell.ui.session import Window

_LISTED = 100


def draw(window: Window) -> None:
    st.title("Lineage", anchor=False)
    workspace, principal, state = window.workspace, window.principal, st.session_state
    lineage = workspace.lineage.vocabulary(principal).lineage
    if not lineage.tables:
        advice = "No tables are known yet. Add a dbt project or a folder of SQL on the Sources page."
        if not principal.is_owner:
            advice = "No tables are open to you. Ask whoever runs Citewell to add you as a reader."
        say(lineage.failure or advice, "bad" if lineage.failure else "info")
        return
    tables = {table.name: table for table in sorted(lineage.tables.values(), key=lambda table: table.name)}
    if (wanted := state.pop("centre_on", state.get("table"))) not in tables:
        wanted = max(
            tables, key=lambda name: len(lineage.children.get(tables[name].key, ())) + len(tables[name].parents)
        )
    state.table = wanted
    left, right = st.columns(2)
    name = left.selectbox("Table", list(tables), key="table")
    column = right.selectbox("Column", list(tables[name].columns), None, key=f"column-{name}", placeholder="All")
    first, second, third = st.columns(3)
    direction = first.selectbox("Direction", ["both", *DIRECTIONS], format_func=str.title, filter_mode=None)
    depth = second.number_input("Most hops", 1, value=None, placeholder="All")
    day = third.date_input("As it was on", None, max_value=workspace.now().date(), format="YYYY-MM-DD")
    with errors_said():
        directions = [way for way in DIRECTIONS if direction in ("both", way)]
        view, _ = workspace.lineage.around(
            principal, name, column or "", directions, depth, str(day or ""), workspace.now()
        )
        drawing = drawing_of(view)
        if chosen := show(
            "drawing", "explorer", drawing=drawing, layout=layout_of(drawing), focus="Chosen", can_move=True
        ):
            state.centre_on = chosen
            st.rerun()
        show("lineage", "lineage", view=view, table=tables[name], column=column, most=_LISTED)
