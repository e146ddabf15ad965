"""Whether "why did this table change?" gets the right commit: python -m benchmarks.changes CASES.jsonl PROJECT HOME"""

import json
import statistics
import sys
import time
from pathlib import Path

from citewell import Citewell


def _short(name: str) -> str:
    """Cases name a table by its dataset, never its database."""
    return ".".join(name.split(".")[-2:])


def measure(cases_file: Path, project: Path, home: Path) -> dict[str, object]:
    cases = [json.loads(line) for line in cases_file.read_text("utf-8").splitlines()]
    scores: dict[str, list[str]] = {name: [] for name in ("first", "model", "holds", "exact", "unrelated", "answered")}
    seconds = []
    with Citewell(home) as citewell:
        started = time.monotonic()
        citewell.ingest(project, wait=False)
        ingest_seconds = time.monotonic() - started
        for case in cases:
            answer = citewell.ask(case["question"], time_zone="UTC")
            seconds.append(answer.usage.seconds)
            first = answer.changes[0] if answer.changes else {}
            children = {_short(table["table"]) for table in answer.impact if table["hops"] == 1}
            expected = set(case["direct_children_at_head"])
            checks = {
                "first": first.get("commit") == case["commit"],
                "model": _short(first.get("table", "")) == case["changed_model"],
                "holds": expected <= children,
                "exact": expected == children,
                "unrelated": any(change["commit"] in case["unrelated_commits"] for change in answer.changes),
                "answered": answer.status == "answered",
            }
            for name in (name for name, holds in checks.items() if holds):
                scores[name].append(case["id"])
            if not (checks["first"] and checks["exact"]) or checks["unrelated"]:
                found = f"{first.get('commit', '')[:8]} {first.get('table')}"
                print(
                    f"{case['id']}: {found}; extra {children - expected}, missing {expected - children}",
                    file=sys.stderr,
                )
    return {
        "cases": len(cases),
        "right_commit_first": len(scores["first"]),
        "right_table_first": len(scores["model"]),
        "impact_holds_all_children": len(scores["holds"]),
        "impact_has_exactly_the_children": len(scores["exact"]),
        "unrelated_commit_offered": len(scores["unrelated"]),
        "status_answered": len(scores["answered"]),
        "ingest_seconds": round(ingest_seconds, 1),
        "median_question_seconds": statistics.median(seconds),
    }


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print(json.dumps(measure(*map(Path, sys.argv[1:]))))
