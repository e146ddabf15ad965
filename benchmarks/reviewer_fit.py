"""Fits the reviewer's weights for prose, and cross-validates them: python -m benchmarks.reviewer_fit CLAIMS.jsonl…

Claims that a rule decides, or that are about code or fields, keep the reviewer's verdict in every fold.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold

from citewell.agents.checking.selection import premise_for
from citewell.agents.checking.verifier import WEIGHTS, Verifier, by_rule, is_prose
from citewell.app.checking import statements_of
from citewell.core.words import tidied
from citewell.evals.cases import ClaimCase
from citewell.evals.suites import read_suite
from citewell.models.local import LocalEntailer, LocalReranker
from citewell.settings import Settings

_FOLDS = 5


@dataclass(frozen=True)
class Example:
    source: str
    group: str
    is_supported: bool
    signs: list[float] | None
    is_kept: bool  # if there are no signs to weigh


def _example(source: str, case: ClaimCase, verifier: Verifier) -> Example:
    claim, statements = tidied(case.claim), statements_of(case.evidence)
    signs = None
    if not by_rule(claim, statements) and is_prose(claim, statements) and (premise := premise_for(claim, statements)):
        signs = verifier.signs(claim, premise, verifier.entailer.infer(premise, claim))
    is_kept = not signs and verifier.verify(claim, statements).verdict == "supported"
    values = [signs[name] for name in WEIGHTS] if signs else None
    return Example(source, f"{source} {case.group or case.id}", case.supported, values, is_kept)


def _fitted(examples: list[Example]) -> list[float]:
    """Each file, and each label within it, counts alike."""
    sizes = Counter((example.source, example.is_supported) for example in examples)
    weighed = [example for example in examples if example.signs]
    weights = [len(examples) / len(sizes) / sizes[example.source, example.is_supported] for example in weighed]
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit([example.signs for example in weighed], [example.is_supported for example in weighed], weights)
    return [float(weight) for weight in model.coef_[0]]


def _cross_validated(examples: list[Example]) -> dict[str, float]:
    kept = [example.is_kept for example in examples]
    for train, test in GroupKFold(_FOLDS).split(examples, groups=[example.group for example in examples]):
        weights = _fitted([examples[position] for position in train])
        for position in test:
            if signs := examples[position].signs:
                kept[position] = bool(np.dot(weights, signs) >= 0)
    scores = {}
    for source in dict.fromkeys(example.source for example in examples):
        own = [(e.is_supported, is_kept) for e, is_kept in zip(examples, kept, strict=True) if e.source == source]
        scores[source] = round(float(balanced_accuracy_score(*zip(*own, strict=True))), 3)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    settings = Settings()
    verifier = Verifier(LocalEntailer(settings.answer.entailment_model), LocalReranker(settings.retrieval.reranker))
    examples = [
        _example(str(path), case, verifier)
        for path in parser.parse_args().files
        for case in read_suite(path).cases
        if isinstance(case, ClaimCase)
    ]
    weights = {name: round(weight, 2) for name, weight in zip(WEIGHTS, _fitted(examples), strict=True)}
    print(json.dumps({"weights": weights, "cross_validated": _cross_validated(examples)}, indent=2))


if __name__ == "__main__":
    main()
