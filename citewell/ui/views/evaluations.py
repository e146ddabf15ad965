"""Saved cases, ratings, and the reports of runs."""

from pathlib import Path

import streamlit as st

from citewell.core.counts import counted
from citewell.ui.adding import follow_task
from citewell.ui.panels import errors_said, show
from citewell.ui.session import Window


def draw(window: Window) -> None:
    st.title("Evaluations", anchor=False)
    shelf, slot = window.evaluations, window.desk.evaluating
    cases = shelf.count_cases()
    rated = [(each, window.address_of("./", c=each.conversation)) for each in reversed(window.chat.rated())]
    show("evaluations", "evaluations", cases=cases, file=str(shelf.cases_file), rated=rated)
    if cases and st.button(f"Run {counted(cases, 'saved case')}", type="primary", disabled=slot.is_busy):
        with errors_said():
            slot.start("Running the saved cases", shelf.run_cases)
            st.rerun()
    follow_task(slot, "evaluating")
    if slot.is_busy:
        return
    st.subheader("Runs", anchor=False)
    if not (runs := shelf.runs()):
        st.write("None yet. Runs of `citewell eval` in this home are listed here too.")
        return
    left, right = st.columns(2)
    run = left.selectbox("Run", list(runs), format_func=runs.__getitem__)
    others = [path for path in runs if path != run]
    baseline = right.selectbox("Compared with", others, None, runs.__getitem__, placeholder="Nothing")
    with errors_said():
        page = _report(window, run, baseline)
        st.download_button("Download the report", page, f"{run.stem}.html", "text/html", on_click="ignore")
        st.iframe(page, height=900, alt="The run's report")


def _report(window: Window, run: Path, baseline: Path | None) -> str:
    bar = st.empty()

    def progress(stage: str, done: int, total: int) -> None:
        bar.progress(done / total, "Scoring")

    page = window.evaluations.report(run, baseline, progress)
    bar.empty()
    return page
