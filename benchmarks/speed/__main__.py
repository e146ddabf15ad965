"""Citewell beside a stock pipeline, in one run: python -m benchmarks.speed BEIR_FOLDER [--only PART]"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import growth, judged, large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="With corpus.jsonl.gz, queries.jsonl and qrels.tsv.")
    parser.add_argument("--only", choices=["judged", "large", "growth"], action="append")
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="citewell-") as name:
        parts = {
            "growth": growth.rows(Path(name) / "growth"),
            "large": large.rows(Path(name) / "large"),
            "judged": judged.rows(arguments.folder, Path(name) / "judged"),
        }
        print("| Measure | Figures | Result | Target | Met |\n| --- | --- | --- | --- | --- |")
        for part in arguments.only or parts:
            for row in parts[part]:
                print(row, flush=True)


main()
