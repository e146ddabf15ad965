"""Picks the sentences that matter to a claim, as an entailment model loses its way in a long text."""

import math
from collections import Counter
from collections.abc import Sequence

from citewell.agents.checking.said import Said
from citewell.core.words import stems

_SHORT_EVIDENCE = 700  # characters
_PREMISE = 900
_SENTENCES = 5


def most_relevant(claim: str, sentences: Sequence[str], characters: int, most: int) -> list[int]:
    """Positions, in order. Each next sentence is the one that adds most of the claim's rarer words."""
    wanted = stems(claim)
    held = [stems(sentence) & wanted for sentence in sentences]
    counts = Counter(word for words in held for word in words)
    weights = {word: math.log(1 + len(sentences) / count) for word, count in counts.items()}
    chosen: list[int] = []
    while len(chosen) < most:
        gains = {
            position: sum(weights[word] for word in words) / (1 + len(sentences[position]) / 1000)
            for position, words in enumerate(held)
            if words and position not in chosen and (len(sentences[position]) <= characters or not chosen)
        }
        if not gains:
            break
        chosen.append(best := max(gains, key=gains.__getitem__))
        characters -= len(sentences[best])
        for word in held[best]:
            weights[word] /= 4  # said again, it may still tie two sentences together
    return sorted(chosen)


def premise_for(claim: str, statements: Sequence[Said]) -> str:
    """All of a short evidence, and of a long one the statements that matter, from whichever passages they are in."""
    texts = [said.text if said.kind == "prose" else f"{said.text.rstrip(',;.')}." for said in statements]
    if sum(map(len, texts)) > _SHORT_EVIDENCE:
        texts = [texts[position][:_PREMISE] for position in most_relevant(claim, texts, _PREMISE, _SENTENCES)]
    return " ".join(texts)


def focus_of(claim: str, statements: Sequence[Said]) -> list[Said]:
    """The one or two statements that are most about the claim, the closest first."""
    texts = [said.text for said in statements]
    positions = dict.fromkeys(position for most in (1, 2) for position in most_relevant(claim, texts, _PREMISE, most))
    return [statements[position] for position in positions]
