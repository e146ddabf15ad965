"""Whether two texts are copies that say the same. In doubt they are not: the edit is often the answer."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, takewhile
from operator import eq

from citewell.core.boilerplate import without_boilerplate
from citewell.core.names import is_identifier
from citewell.core.words import STOP_WORDS, stems

_FEWEST_WORDS = 12
_MOST_CHANGED = 0.15  # words taken out and put in, as a share of the shorter text
_LONG = 2000  # words, beyond which an exact comparison takes too long

_TOKEN = re.compile(
    r"`[^`\n]+`|https?://\S*[\w/]|\([$€£]?\d[\d.,]*\)|(?:(?<!\w)[-−.])?\d(?:\w|[.,:/-]\w)*"
    r"|\w(?:\w|['./-]\w)*|!=|~~|(?<=\w )[*/](?= \w)|(?<=\d )-(?= \d)|[^\w\s.,:;!?'\"()\[\]*#|`\\–—…“”‘•·/-]"
)
_NEGATIONS = """no not never none nor neither nothing nobody nowhere without cannot except unless hardly rarely
    seldom nicht kein keine keinen keiner nie ohne ne pas jamais sans aucun aucune nunca sin sem nem non mai senza
    niet geen nooit zonder ikke inte ej"""
_QUANTITIES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion
    trillion dozen half quarter third fourth fifth sixth seventh eighth ninth tenth first second last next previous
    once twice double triple single percent point cent dollar euro pound minute hour day week fortnight month year
    hourly daily nightly weekly monthly quarterly yearly annually noon midnight am pm today yesterday tomorrow
    monday tuesday wednesday thursday friday saturday sunday weekday weekend january february march april may june july
    august september october november december all any some every each only both few most least always sometimes"""
_OPPOSITES = """or true false yes on off up down before after above below over under more less fewer higher lower
    earlier later minimum maximum min max plus minus net gross include includes included including exclude excludes
    excluded excluding increase increases increased decrease decreases decreased rise rises rose fall falls fell
    drop drops dropped grow grows grew add adds added remove removes removed subtract subtracts subtracted allow allows
    allowed deny denies denied forbidden accept accepted reject rejected approved pass passes passed fail fails failed
    succeeded enable enabled disable disabled open closed start starts stop stops required optional must should can
    internal external upstream downstream ascending descending positive negative credit debit old new"""
_NEGATION = re.compile(rf"{'|'.join(_NEGATIONS.split())}|\w+n't")
_TELLING = frozenset(f"{_QUANTITIES} {_OPPOSITES}".split())
_NEGATED = re.compile(r"(?:un|non|dis|anti|mis)\S+|\S+less")
_LISTING = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|^(?: *\|| {4}|\t)[^\n]*", re.MULTILINE | re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*+] )")


@dataclass(frozen=True)
class Wording:
    """A prose text, less its boilerplate, case, spacing, punctuation and emphasis."""

    text: str

    @cached_property
    def own(self) -> str:
        return unicodedata.normalize("NFC", without_boilerplate(self.text)).replace("’", "'")

    @cached_property
    def written(self) -> list[str]:
        return _TOKEN.findall(self.own)

    @cached_property
    def tokens(self) -> list[str]:
        return [token if token.startswith(("`", "http")) else token.casefold() for token in self.written]

    @cached_property
    def invariants(self) -> str:
        """What all copies share exactly: numbers, each negation with the words around it, code and table rows."""
        tokens = self.tokens
        numbers = [token for token in tokens if not token.isalpha() and any(map(str.isdigit, token))]
        negations = [
            " ".join(tokens[max(0, i - 2) : i + 3]) for i, token in enumerate(tokens) if _NEGATION.fullmatch(token)
        ]
        listings = [" ".join(match[0].split()) for match in _LISTING.finditer(self.own)]
        return "\0".join((*numbers, *negations, *listings))

    @property
    def is_long_enough(self) -> bool:
        return len(self.tokens) >= _FEWEST_WORDS


def says_the_same(one: Wording, other: Wording) -> bool:
    """True if few words differ, and none of them is a number, identifier, name, negation or opposite."""
    if one.invariants != other.invariants or not (one.is_long_enough and other.is_long_enough):
        return False
    edits = _edits(one.tokens, other.tokens)
    old, new = ([wording.tokens[i] for edit in edits for i in edit[side]] for side, wording in enumerate((one, other)))
    if len(old) + len(new) > max(2, _MOST_CHANGED * min(len(one.tokens), len(other.tokens))):
        return False
    # "gross is 5, net is 6" keeps its words and numbers when two of the words change places.
    is_reordered = bool(stems(" ".join(set(old) & set(new))))
    is_negated = any((a.endswith(b) or b.endswith(a)) and abs(len(a) - len(b)) > 1 for a in old for b in new)
    return not (is_reordered or is_negated) and not any(
        # A line that only one has, at its start or end, may hold names: it is a letterhead or a signature.
        _tells(wording, position, names_too=bool(theirs) or not _is_at_an_edge(wording, own))
        for taken_out, put_in in edits
        for wording, own, theirs in ((one, taken_out, put_in), (other, put_in, taken_out))
        for position in own
    )


def adds_to(asked: set[str], shown: Wording, copy: Wording) -> bool:
    """Whether a copy is worded differently just where the question, given by its stems, looks."""
    edits = _edits(shown.tokens, copy.tokens)
    old, new = (stems(" ".join(w.tokens[i] for edit in edits for i in edit[n])) for n, w in enumerate((shown, copy)))
    if not (changed := {word for word in old ^ new if not any(_is_respelt(word, rival) for rival in old ^ new)}):
        return False
    known = " ".join(shown.tokens)
    sentences = (" ".join(Wording(sentence).tokens) for sentence in _SENTENCE_END.split(copy.own))
    reworded = (stems(sentence) for sentence in sentences if sentence not in known)
    return any(changed & words & asked or 2 * len(words & asked) >= len(asked) for words in reworded)


def _edits(one: list[str], other: list[str]) -> list[tuple[range, range]]:
    """The positions of the words that are taken out and put in, edit by edit."""
    same = len(list(takewhile(bool, map(eq, one, other))))
    same_end = len(list(takewhile(bool, map(eq, reversed(one[same:]), reversed(other[same:])))))
    one, other = one[same : len(one) - same_end], other[same : len(other) - same_end]
    steps = SequenceMatcher(None, one, other, autojunk=len(one) > _LONG).get_opcodes()
    return [(range(same + a, same + b), range(same + c, same + d)) for kind, a, b, c, d in steps if kind != "equal"]


def _is_at_an_edge(wording: Wording, positions: range) -> bool:
    """Whether these are the words of the text's first or last lines."""
    if positions.start and positions.stop < len(wording.tokens):
        return False
    counts = accumulate(len(_TOKEN.findall(line)) for line in wording.own.split("\n"))
    return (positions.start or positions.stop) in counts


def _tells(wording: Wording, position: int, names_too: bool) -> bool:
    token, written = wording.tokens[position], wording.written[position]
    if _NEGATION.fullmatch(token) or token.removesuffix("s") in _TELLING or _TELLING.intersection(token.split("-")):
        return True
    if token in STOP_WORDS and (len(token) > 1 or token in "ai"):
        return False
    return bool(
        # In other scripts and languages, no list here knows the negations.
        not (token.isascii() and token.replace("-", "").replace("'", "").isalpha())
        or (names_too and written != token)
        or len(token) == 1
        or is_identifier(written)
        or _NEGATED.fullmatch(token)
    )


def _is_respelt(word: str, rival: str) -> bool:
    is_close = sorted(word) == sorted(rival) or SequenceMatcher(None, word, rival).ratio() >= 0.85
    return word != rival and word[0] == rival[0] and is_close
