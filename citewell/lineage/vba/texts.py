"""What a VBA expression may hold: one text for each way through the branches before it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from citewell.lineage.declarations import Lines
from citewell.lineage.vba.syntax import Procedure

# Private-use characters, which stand in a text for what is not written in the code.
UNKNOWN = "\ue000"
ARGUMENT = "\ue001"  # what a caller gives
UNSET = "\ue002"  # a variable that this way through the branches leaves empty

Choice = tuple[str, int]  # a condition and its outcome, or an index and its value
_MOST_TEXTS = 64
_FEW_TEXTS = 8
_LONGEST = 200_000


class Literal(NamedTuple):
    procedure: Procedure
    lines: Lines  # of its statement
    start: int


@dataclass(frozen=True)
class Text:
    text: str
    literals: tuple[Literal, ...] = ()  # those that it is made of, in order
    choices: frozenset[Choice] = frozenset()


@dataclass(frozen=True)
class Array:
    items: tuple["Texts", ...] = ()


Texts = tuple[Text, ...]
Value = Texts | Array


def plain(text: str) -> Texts:
    return (Text(text),)


def texts_of(value: Value) -> Texts:
    return plain(UNKNOWN) if isinstance(value, Array) else value


def combined(parts: Sequence[Texts], how: Callable[..., str]) -> Texts:
    """Only texts that can arise together are combined, so one branch's source never meets another's target."""
    ways = [(way, frozenset[Choice]().union(*(text.choices for text in way))) for way in product(*parts)]
    texts = []
    for way, choices in [(way, choices) for way, choices in ways if _agree(choices)] or ways:
        text = how(*(part.text for part in way))
        literals = tuple(dict.fromkeys(literal for part in way for literal in part.literals))
        texts.append(Text(text if len(text) <= _LONGEST else text[:_LONGEST] + UNKNOWN, literals, choices))
    return fewest(texts)


def joined(parts: Iterable[Texts], separator: Texts = plain("")) -> Texts:  # noqa: B008
    whole, *rest = [*parts] or [plain("")]
    for part in rest:
        whole = combined([whole, separator, part], lambda *texts: "".join(texts))
    return whole


def chosen(texts: Texts, choices: Iterable[Choice]) -> Texts:
    """Those that are possible once these choices are made."""
    made = frozenset(choices)
    marked = [replace(text, choices=text.choices | made) for text in texts]
    return tuple([text for text in marked if _agree(text.choices)] or texts)


def either(options: Sequence[Texts], question: str) -> Texts:
    texts = [text for outcome, option in enumerate(options) for text in chosen(option, [(question, outcome)])]
    return fewest(texts) or plain(UNKNOWN)


def fewest(texts: Iterable[Text]) -> Texts:
    """Ten optional clauses make a thousand texts. Of many, enough are kept to hold every literal."""
    found = list(dict.fromkeys(texts))
    if len(found) <= _FEW_TEXTS:
        return tuple(found)
    kept, seen = list[Text](), set[object]()
    found.sort(key=lambda text: -len(text.literals))
    for text in (found[0], found[-1], *found[1:-1]):  # with every optional clause, and with none
        if not (seen.issuperset(held := (*text.literals, *text.choices)) and kept):
            kept.append(text)
            seen.update(held)
    return tuple(kept) if len(kept) <= _MOST_TEXTS else (*kept[: _MOST_TEXTS - 1], Text(UNKNOWN))


def _agree(choices: frozenset[Choice]) -> bool:
    return len(dict(choices)) == len(choices)
