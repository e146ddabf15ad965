"""Precision and recall of the value edges that `trace` finds, on statements that need no schema."""

import argparse
import json
from pathlib import Path
from typing import Any

from citewell.lineage.sql.tracing import trace

Edge = tuple[str, str, str]  # the source table, its column, and the output column


def edge(table: str, column: str, output: str) -> Edge:
    """The labels add a default database and name a struct's field; `trace` does neither."""
    return table.lower().rpartition(".")[2], column.lower().partition(".")[0], output.lower()


def labelled_edges(case: dict[str, Any]) -> set[Edge]:
    return {
        edge(origin["table"], origin["column"], output["column"])
        for output in case["column_lineage"]
        for origin in output["upstreams"]
    }


def traced_edges(case: dict[str, Any]) -> set[Edge]:
    return {
        edge(origin.table, origin.column, output)
        for flow in trace(case["sql"], case["dialect"]).flows
        for output, origins in flow.columns.items()
        for origin in origins
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="cases.jsonl, or the folder that holds it")
    path = parser.parse_args().path
    lines = (path / "cases.jsonl" if path.is_dir() else path).read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["column_lineage"] and not case["may_need_schema"]]
    right = traced = labelled = 0
    for case in cases:
        found, expected = traced_edges(case), labelled_edges(case)
        right, traced, labelled = right + len(found & expected), traced + len(found), labelled + len(expected)
        if found != expected:
            print(f"{case['id']}: extra {sorted(found - expected)}, missed {sorted(expected - found)}")
    print(f"{len(cases)} statements, {labelled} edges: precision {right / traced:.3f}, recall {right / labelled:.3f}")


if __name__ == "__main__":
    main()
