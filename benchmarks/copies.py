"""What planted copies cost, whether they show twice, and how long an unchanged folder takes to ingest again."""

import argparse
import gzip
import json
import random
import re
import sqlite3
import subprocess
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import combinations, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from citewell import Citewell

_SHARE_OF_COPIES = 0.3
_PLAIN_WORD = re.compile(r"(?<= )[a-z]{7,}(?= )")
_NUMBER = re.compile(r"(?<= )\d+(?=[ %])")
_chance = random.Random(4)


def at_random(pattern: re.Pattern[str], text: str, edit: Callable[[str], str]) -> str:
    if not (matches := list(pattern.finditer(text))):
        return text
    match = _chance.choice(matches)
    return text[: match.start()] + edit(match[0]) + text[match.end() :]


COPIES: dict[str, Callable[[str], str]] = {
    "exact": lambda text: text,
    "banner": lambda text: f"CONFIDENTIAL - Do not distribute\nExported from Confluence on 2026-03-09\n\n{text}",
    "letterhead": lambda text: f"Acme Research Library\n\n{text}",
    "footer": lambda text: f"{text}\n\nCopyright 2026 Acme Corp. All rights reserved.",
    "rewrapped": lambda text: "\n\n".join(
        textwrap.fill(block, 72, break_on_hyphens=False, break_long_words=False) for block in text.split("\n\n")
    ),
    "spacing": lambda text: text.replace(". ", ".  "),
    "typo": lambda text: at_random(_PLAIN_WORD, text, lambda word: word[:4] + word[5:]),
    "swapped word": lambda text: at_random(_PLAIN_WORD, text, lambda _: "material"),
    "added filler": lambda text: at_random(_PLAIN_WORD, text, lambda word: f"indeed {word}"),
}
EDITS: dict[str, Callable[[str], str]] = {
    "number": lambda text: at_random(_NUMBER, text, lambda number: str(int(number) + 1)),
    "negation": lambda text: at_random(re.compile(r"(?<= )(?:is|was|are|were)(?= )"), text, lambda verb: f"{verb} not"),
    "identifier": lambda text: at_random(_PLAIN_WORD, text, lambda word: f"{word}_v2"),
}


def timed_ingest(folder: Path, home: Path) -> float:
    """As a user runs it, with the start of the process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "citewell", "ingest", str(folder), "--home", str(home)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def vectors_in(home: Path) -> int:
    with closing(sqlite3.connect(home / "citewell.db")) as connection:
        return int(connection.execute("SELECT count(*) FROM vectors").fetchone()[0])


def shows_twice(citewell: Citewell, query: str, number: int) -> bool:
    """Whether a page and its copy each give a hit, and the two hits share most of their word pairs."""
    hits = [hit for hit in citewell.search(query).hits if Path(hit.document_id).stem == str(number)]
    pairs = [(hit.document_id, set(pairwise(hit.text.split()))) for hit in hits]
    return any(a != b and len(x & y) > 0.5 * max(len(x), len(y)) for (a, x), (b, y) in combinations(pairs, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with corpus.jsonl.gz")
    parser.add_argument("pages", type=int, help="how many originals")
    arguments = parser.parse_args()
    with gzip.open(arguments.data / "corpus.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = _chance.sample(list(map(json.loads, lines)), arguments.pages)
    pages = [record["text"].replace("\r", "") for record in records]
    count = round(len(pages) * _SHARE_OF_COPIES / (1 - _SHARE_OF_COPIES))
    kinds = {number: list(COPIES)[number % len(COPIES)] for number in range(count)}
    with TemporaryDirectory() as scratch:
        folder, home = Path(scratch, "pages"), Path(scratch, "home")

        def put(name: str, number: int, text: str) -> None:
            (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / name / f"{number}.md").write_text(text, "utf-8")

        for number, text in enumerate(pages):
            put("originals", number, text)
        first, embedded = timed_ingest(folder, home), vectors_in(home)
        print(f"{len(pages)} originals: {embedded} embeddings in {first:.0f} s")
        with Citewell(home) as citewell:
            for kind, copy in COPIES.items():
                numbers = [number for number in kinds if kinds[number] == kind]
                for number in numbers:
                    put("copies", number, copy(pages[number]))
                citewell.ingest(folder)
                cost, embedded = vectors_in(home) - embedded, vectors_in(home)
                twice = sum(shows_twice(citewell, records[n]["title"] or pages[n][:100], n) for n in numbers)
                print(f"{kind}: {len(numbers)} copies, {cost} embeddings, {twice} shown twice", flush=True)
            again = timed_ingest(folder, home)
            print(f"unchanged, with the copies: {again:.2f} s, {again / first:.1%} of the first run")
            tried: Counter[str] = Counter()
            merged: Counter[str] = Counter()
            for number in range(count, min(len(pages), count + 60)):
                kind = list(EDITS)[number % len(EDITS)]
                if (edited := EDITS[kind](pages[number])) != pages[number]:
                    put("edits", number, edited)
                    before = vectors_in(home)
                    citewell.ingest(folder / "edits")
                    tried[kind] += 1
                    merged[kind] += vectors_in(home) == before
            for kind in tried:
                print(f"changed {kind}: {merged[kind]} of {tried[kind]} taken for copies")


if __name__ == "__main__":
    main()
