"""nDCG@10 and recall@10 of `search`, over documents."""

import math
from collections.abc import Iterable
from statistics import mean

from benchmarks.beir import prepare


def discounted_gain(grades: Iterable[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def main() -> None:
    benchmark = prepare(__doc__)
    gains, recalls = [], []
    for query in benchmark.queries:
        if grades := benchmark.judged.get(query["_id"]):
            hits = benchmark.citewell.search(query["text"], k=30).hits
            top = list(dict.fromkeys(hit.document_id for hit in hits))[:10]
            ideal = discounted_gain(sorted(grades.values(), reverse=True)[:10])
            gains.append(discounted_gain(grades.get(document, 0) for document in top) / ideal)
            recalls.append(len(grades.keys() & top) / len(grades))
    print(f"{len(gains)} queries: nDCG@10 {mean(gains):.3f}, recall@10 {mean(recalls):.3f}")


if __name__ == "__main__":
    main()
