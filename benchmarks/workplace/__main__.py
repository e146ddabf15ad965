"""Chat logs, meeting notes and pull requests as a BEIR folder: python -m benchmarks.workplace FOLDER --seed N

The same problems recur, so most questions turn on a person, a date, a channel or meeting, or a pull request's number.
"""

import argparse
import gzip
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random

from benchmarks.workplace.documents import Writer
from benchmarks.workplace.plan import plan_documents
from benchmarks.workplace.questions import write_questions
from benchmarks.workplace.wording import Wording


def _json_lines(rows: Iterable[Mapping[str, object]]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def generate(folder: Path, seed: int) -> None:
    rng, wording = Random(seed), Wording.load()
    plans = plan_documents(wording, rng)
    numbers = [plan.place for plan in plans if plan.kind == "pull_request"]
    written = {plan.id: Writer(plan, wording, numbers, rng).write() for plan in plans}
    questions = {f"q-{index:03}": question for index, question in enumerate(write_questions(plans, wording, rng))}
    corpus = ({"_id": id_, "title": title, "text": text} for id_, (title, text) in written.items())
    queries = (
        {"_id": id_, "text": question.text, "type": question.type, "metadata": {"answer": question.answer}}
        for id_, question in questions.items()
    )
    judgements = "".join(f"{id_}\t{question.document}\t1\n" for id_, question in questions.items())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "corpus.jsonl.gz").write_bytes(gzip.compress(_json_lines(corpus), mtime=0))
    (folder / "queries.jsonl").write_bytes(_json_lines(queries))
    (folder / "qrels.tsv").write_bytes(f"query-id\tcorpus-id\tscore\n{judgements}".encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    try:
        generate(arguments.folder, arguments.seed)
    except OSError as error:
        sys.exit(f"Cannot write to {arguments.folder}: {error.strerror}.")


if __name__ == "__main__":
    main()
