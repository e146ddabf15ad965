"""Many users at once on one home, which a chat, an MCP server, the gateway and `ingest` share. For Linux.

It fails if a user sees another's page, a question fails or misses its page, or a process grows after warming up.
"""

import argparse
import os
import statistics
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from benchmarks.soak import asking, services
from benchmarks.soak.company import Company
from benchmarks.soak.users import Crowd, Outcome
from benchmarks.soak.watching import sample, trends

_SAMPLES = 60
_INGESTS = 5
_FAULTS = ("leak", "error", "timeout", "missed")

Samples = Mapping[str, Sequence[dict[str, float]]]


def _soak(company: Company, users: int, seconds: float, thinking: float) -> tuple[dict[str, list[Outcome]], Samples]:
    tokens, port = services.set_up(company, [f"user{number}" for number in range(users)])
    with ExitStack() as stack:
        server, url = stack.enter_context(services.serving(company, "serve", "domain-search", "--http", "--port", "0"))
        services.register(company, url)
        gateway, url = stack.enter_context(services.serving(company, "gateway", "--port", str(port)))
        chat = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        pids = {"chat": chat.submit(os.getpid).result(), "server": server, "gateway": gateway}
        threads, stop = stack.enter_context(ThreadPoolExecutor()), Event()
        stack.callback(stop.set)
        crowd = Crowd(company, tokens, url, seconds, thinking)
        work = {
            "Questions in the chat": chat.submit(asking.in_chat, crowd),
            "Searches by MCP": threads.submit(asking.by_mcp, crowd, stop),
            "Runs of ingest": threads.submit(services.keep_ingesting, company, seconds / (_INGESTS + 1), stop),
        }
        samples = _sampled(pids, seconds / _SAMPLES, list(work.values()))
        stop.set()
        return {name: future.result() for name, future in work.items()}, samples


def _sampled(pids: Mapping[str, int], pause: float, work: Sequence[Future[list[Outcome]]]) -> Samples:
    """Until the first users leave."""
    samples: dict[str, list[dict[str, float]]] = {name: [] for name in pids}
    while not wait(work, pause, "FIRST_COMPLETED").done:
        for name, pid in pids.items():
            samples[name].append(sample(pid))
        print(", ".join(f"{name} {own[-1]['MB']:.0f} MB" for name, own in samples.items()), file=sys.stderr)
    return samples


def _report(outcomes: Mapping[str, Sequence[Outcome]], samples: Samples) -> bool:
    """Says whether all is well."""
    print(f"| Work | Count | Median s | Longest s | {' | '.join(_FAULTS)} |\n{'| --- ' * 8}|")
    for name, own in outcomes.items():
        times, kinds = [each.seconds for each in own] or [0], Counter[str](each.kind for each in own)
        faults = " | ".join(str(kinds[kind]) for kind in _FAULTS)
        print(f"| {name} | {len(own)} | {statistics.median(times):.1f} | {max(times):.1f} | {faults} |")
    print(f"\n| Process | Resident MB | Threads | Open files |\n{'| --- ' * 4}|")
    found = {name: trends(own) for name, own in samples.items()}
    for name, own_trends in found.items():
        print(f"| {name} | {' | '.join(map(str, own_trends))} |")
    told = Counter(f"{each.kind}: {each.detail}" for own in outcomes.values() for each in own if each.kind != "ok")
    for detail, count in told.most_common(20):
        print(f"{count} × {detail}")
    return not (told or any(trend.is_growing for own in found.values() for trend in own))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--users", type=int, default=20)
    parser.add_argument("--thinking", type=float, default=30, help="A user's mean pause between questions, in seconds.")
    given = parser.parse_args()
    if given.minutes < 1 or given.users < 2 or given.thinking < 0:
        parser.error("It takes at least one minute and two users, and no pause below 0.")
    with TemporaryDirectory(prefix="citewell-") as folder:
        outcomes, samples = _soak(Company(Path(folder).resolve()), given.users, 60 * given.minutes, given.thinking)
    sys.exit(0 if _report(outcomes, samples) else 1)


if __name__ == "__main__":
    main()
