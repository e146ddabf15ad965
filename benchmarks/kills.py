"""Kills `ingest`, `sync` and `batch` at random moments, and fails unless each home recovers. Linux only.

python -m benchmarks.kills [--kills 50] [--seed 1]
"""

import argparse
import random
import sys
from collections import Counter
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

# By name, as the tests' helpers have no types.
_kills, _scenes, _endpoint = (import_module(f"tests.support.{name}") for name in ("kills", "kill_scenes", "endpoint"))

# Each scene's size, and whether it builds the graphs.
_SCENES = {"first_ingest": (40, True), "later_ingest": (40, True), "sync": (40, False), "batch": (12, False)}
_SHARES = ("first_ingest", "later_ingest", "sync", "first_ingest", "batch", "sync", "first_ingest", "later_ingest")


def _failures_in(name: str, kills: int, chance: random.Random) -> int:
    failures = 0
    with (
        TemporaryDirectory() as folder,
        _endpoint.Endpoint() as endpoint,
        getattr(_scenes, name)(Path(folder).resolve(), endpoint, *_SCENES[name]) as scene,
    ):
        seconds = _kills.timed_run(scene)
        wanted = _kills.state_of(scene.home)
        for stage in islice(cycle(seconds), kills):
            share = chance.random()
            while not _kills.kill(scene, stage, share * seconds[stage]):
                share /= 2  # it ended first, which is no kill
            try:
                _kills.require_recovery(scene, wanted)
                outcome = "recovered"
            except Exception as error:
                failures, outcome = failures + 1, f"FAILED: {error!r:.600}"
            print(f"{name:<14}{stage:<15}{share:>4.0%}  {outcome}", flush=True)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, shares = random.Random(arguments.seed), Counter(islice(cycle(_SHARES), arguments.kills))
    failures = sum(_failures_in(name, kills, chance) for name, kills in shares.items())
    print(f"{arguments.kills - failures} of {arguments.kills} homes recovered.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
