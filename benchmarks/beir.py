"""A BEIR-style folder: corpus.jsonl.gz, queries.jsonl and qrels.tsv."""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citewell import Citewell


@dataclass(frozen=True)
class Benchmark:
    citewell: Citewell
    queries: list[dict[str, Any]]
    judged: dict[str, dict[str, int]]


def prepare(description: str | None) -> Benchmark:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data set's folder")
    parser.add_argument("home", type=Path, help="a home for this set alone; reused on later runs")
    arguments = parser.parse_args()
    citewell = Citewell(arguments.home)
    if failed := citewell.ingest(arguments.data / "corpus.jsonl.gz").failed:
        parser.error(failed[0].reason)
    judged: dict[str, dict[str, int]] = defaultdict(dict)
    for line in (arguments.data / "qrels.tsv").read_text("utf-8").splitlines()[1:]:
        query, document, grade = line.split("\t")
        if int(grade) > 0:
            judged[query][document] = int(grade)
    with (arguments.data / "queries.jsonl").open(encoding="utf-8") as lines:
        return Benchmark(citewell, list(map(json.loads, lines)), dict(judged))
