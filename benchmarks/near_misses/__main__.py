"""True claims and their near misses, as JSON Lines: python -m benchmarks.near_misses CHECKOUT PAIRS --seed N

The two claims of a group share their evidence and phrasing, and differ in one number, name, date or direction.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks.near_misses.diffs import diff_passages
from benchmarks.near_misses.facts import Passage
from benchmarks.near_misses.sql import sql_passages
from benchmarks.near_misses.tickets import ticket_passages

_PASSAGES_PER_PAIR = 4  # most SQL only selects and renames: a choice lets the rarer facts in


def _pairs(passages: Iterator[Passage], rng: Random) -> Iterator[tuple[str, str, str, str]]:
    """Evidence, true claim, near miss and kind of change. Every other wrong value comes from the evidence."""
    used: Counter[str] = Counter()
    waiting: list[Passage] = []
    seen: set[str] = set()
    while True:
        fresh = list(islice(passages, _PASSAGES_PER_PAIR))
        waiting = [passage for passage in waiting + fresh if passage.text not in seen]
        options = [
            (passage, fact, phrasing, change)
            for passage in waiting[-20:]
            for fact in passage.facts
            for phrasing in [rng.choice(fact.phrasings)]
            for change in fact.changes_to(phrasing)
            if change.in_evidence == (len(seen) % 2 == 0)
        ]
        if not options:
            if not fresh and not waiting:
                return
            waiting = waiting if fresh else waiting[:-20]
            continue
        rng.shuffle(options)
        passage, fact, phrasing, change = min(
            options, key=lambda option: 2 * used[option[1].topic] + used[option[3].kind]
        )
        used.update((fact.topic, change.kind))
        seen.add(passage.text)
        yield passage.text, fact.claim(phrasing), fact.claim(phrasing, change), change.kind


def generate(checkout: Path, pairs: int, seed: int) -> Iterator[dict[str, object]]:
    sources = {
        "sql": sql_passages(checkout, Random(f"{seed} sql")),
        "diff": diff_passages(checkout, Random(f"{seed} diff")),
        "ticket": ticket_passages(Random(f"{seed} ticket")),
    }
    streams = [(name, _pairs(passages, Random(f"{seed} {name} pairs"))) for name, passages in sources.items()]
    for index in range(pairs):
        source, stream = streams[index % len(streams)]
        if (pair := next(stream, None)) is None:
            raise ValueError(f"{checkout} has too little {source} evidence: ask for at most {index} pairs.")
        evidence, true, miss, kind = pair
        group = f"{source}-{index:04}"
        for suffix, claim, label in (("true", true, "true"), ("miss", miss, f"{source}/{kind}")):
            yield {
                "id": f"{group}-{suffix}",
                "claim": claim,
                "evidence": evidence,
                "supported": label == "true",
                "label": label,
                "group": group,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("pairs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    try:
        rows = list(generate(arguments.checkout, arguments.pairs, arguments.seed))
    except subprocess.CalledProcessError:
        sys.exit(f"git cannot read {arguments.checkout}: name a checkout with its history.")
    except ValueError as error:
        sys.exit(str(error))
    for row in rows:
        print(json.dumps(row))


if __name__ == "__main__":
    main()
