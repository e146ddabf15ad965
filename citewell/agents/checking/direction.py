"""A claim that turns its evidence round, by an opposite word or by a negation."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from citewell.agents.checking.code_rules import holders
from citewell.agents.checking.details import Text, parsed
from citewell.agents.checking.edits import looks_back
from citewell.agents.checking.mentions import CodeClaim
from citewell.agents.checking.polarity import EXCLUDES, NEGATION, OPPOSITES, OPPOSITES_IN_CODE
from citewell.agents.checking.said import Said
from citewell.core.words import stems

_IDENTIFIER = re.compile(r"\w*_\w*")


def reversed_by(claim: CodeClaim, focus: Sequence[Said]) -> str | None:
    """A reason, if it does. `focus` holds the statements that are most about the claim, the closest first."""
    text = claim.claim
    in_code = [said for group in claim.groups for said in holders(claim, group) if said.kind != "former"]
    focus = focus[:1] if focus and focus[0].kind == "row" else focus  # the next row is about something else
    code = in_code or [said for said in focus if said.code and (said.kind != "former" or looks_back(text))]
    if not any(said.role == "order" for said in code) and any(way.search(text.text) for way in OPPOSITES_IN_CODE[0]):
        code = [said for said in claim.clauses if said.role == "order" and said.kind != "former"] or code
    fields = [said for said in claim.statements if any(parsed(said.text).places_of(d) for d in text.details if d.value)]
    rules = (
        _opposite(
            OPPOSITES_IN_CODE, _IDENTIFIER.sub("", text.text), _IDENTIFIER.sub("", " ".join(s.code for s in code))
        ),
        _opposite_word(text, [said for said in dict.fromkeys((*focus, *fields)) if not said.code]),
        _negated(text, focus[:1]),
    )
    return next(chain(*rules), None)


def _opposite_word(claim: Text, focus: Sequence[Said]) -> Iterator[str]:
    own, quoted = (text.replace("_", " ") for text in (claim.text, " ".join(said.text for said in focus)))
    if not (NEGATION.search(own) or any(NEGATION.search(said.text) for said in focus if said.kind == "prose")):
        yield from _opposite(OPPOSITES, own, quoted)


def _opposite(pairs: Sequence[tuple[re.Pattern[str], re.Pattern[str]]], own: str, quoted: str) -> Iterator[str]:
    for pair in pairs:
        for mine, opposite in (pair, pair[::-1]):
            word, other = mine.search(own), opposite.search(quoted)
            if word and other and not (mine.search(quoted) or opposite.search(own)):
                yield f"It says the opposite of its evidence: {word[0]}, for {other[0]}."


def _negated(claim: Text, closest: Sequence[Said]) -> Iterator[str]:
    """Only for a near copy: a paraphrase may rightly turn "excluded" into "not counted"."""
    for other in (parsed(said.text) for said in closest if said.kind == "prose"):
        if len(claim.words & other.words) < 0.85 * len(claim.words) or EXCLUDES.search(f"{claim.text} {other.text}"):
            continue
        for negative, plain in ((claim, other), (other, claim)):
            negated = (stems(" ".join(negative.text[m.end() :].split()[:2])) for m in NEGATION.finditer(negative.text))
            if not NEGATION.search(plain.text) and any(words and words <= plain.words for words in negated):
                yield "It differs from its evidence by a negation."
