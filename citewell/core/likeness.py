"""Whether two texts are copies that say the same. In doubt they are not: the edit is often the answer."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate, filterfalse, takewhile
from operator import eq

from citewell.core.boilerplate import without_boilerplate
from citewell.core.evidence import Evidence
from citewell.core.names import is_identifier
from citewell.core.words import STOP_WORDS, stems

_FEWEST_WORDS = 12
_MOST_CHANGED = 0.15  # words taken out and put in, as a share of the shorter text
_SHORT_TEXT = 200  # characters
_LONG = 2000  # words, beyond which an exact comparison takes too long

_TOKEN = re.compile(
    r"`[^`\n]+`|https?://\S*[\w/]|\([$€£]?\d[\d.,]*\)|(?:(?<!\w)[-−.])?\d(?:\w|[.,:/-]\w)*"
    r"|(?i:no,)"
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
    august september october november december all any some every each only both few most least always sometimes
    byte kilobyte megabyte gigabyte terabyte millisecond"""
_OPPOSITES = """or true false yes on off up down before after above below over under more less fewer higher lower
    earlier later minimum maximum min max plus minus net gross include includes included including exclude excludes
    excluded excluding increase increases increased decrease decreases decreased rise rises rose fall falls fell
    drop drops dropped grow grows grew add adds added remove removes removed subtract subtracts subtracted allow allows
    allowed deny denies denied forbidden accept accepted reject rejected approved pass passes passed fail fails failed
    succeeded enable enabled disable disabled open closed start starts stop stops required optional must should can
    internal external upstream downstream ascending descending positive negative credit debit old new
    from to will might would could shall if permitted prohibited
    draft withdrawn outdated superseded obsolete archived"""
_NEGATION = re.compile(rf"{'|'.join(_NEGATIONS.split())}|no,|\w+n't")
_TELLING = frozenset(f"{_QUANTITIES} {_OPPOSITES}".split())
_NEGATED = re.compile(r"(?:un|non|dis|anti|mis)\S+|\S+less")
_FILLER = re.compile(
    r"\w{4,}ly|indeed|however|therefore|thus|hence|moreover|furthermore|quite|rather|now|still|also|just|very"
    r"|the|an?|that|please|thanks?"
)
_KEEPS_ITS_CASE = re.compile(r"`|http|\d*[kKMGT]i?[bB](?:ps)?$")  # Mb is not MB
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
        return list(map(_folded, self.written))

    @cached_property
    def invariants(self) -> str:
        """What all copies share exactly: numbers, negations, code and table rows."""
        tokens = self.tokens
        numbers = [token for token in tokens if not token.isalpha() and any(map(str.isdigit, token))]
        negations = filter(_NEGATION.fullmatch, tokens)
        listings = [" ".join(match[0].split()) for match in _LISTING.finditer(self.own)]
        return "\0".join((*numbers, *negations, *listings))

    @property
    def is_long_enough(self) -> bool:
        return len(self.tokens) >= _FEWEST_WORDS


@lru_cache(maxsize=20_000)
def _folded(token: str) -> str:
    return token if _KEEPS_ITS_CASE.match(token) else token.casefold()


def says_the_same(one: Wording, other: Wording) -> bool:
    """True if few words differ, and none of them is a number, identifier, name, negation or opposite."""
    if one.invariants != other.invariants or not (one.is_long_enough and other.is_long_enough):
        return False
    mine, theirs = set(one.tokens), set(other.tokens)
    if 2 * len(mine & theirs) < max(len(mine), len(theirs)):  # plainly not, and aligning them is slow
        return False
    edits = _rewordings(one, other)
    old, new = ([wording.tokens[i] for edit in edits for i in edit[side]] for side, wording in enumerate((one, other)))
    if len(old) + len(new) > max(2, _MOST_CHANGED * min(len(one.tokens), len(other.tokens))):
        return False
    # "gross is 5, net is 6" keeps its words and numbers when two of the words change places.
    is_reordered = bool(stems(" ".join(set(old) & set(new))))
    is_negated = any((a.endswith(b) or b.endswith(a)) and abs(len(a) - len(b)) > 1 for a in old for b in new)
    return not (is_reordered or is_negated) and not any(
        # A line that only one has, at its start or end, may hold names: it is a letterhead or a signature.
        _tells(wording, position, names_too=bool(rival) or not _is_at_an_edge(wording, own))
        for taken_out, put_in in edits
        for wording, own, rival in ((one, taken_out, put_in), (other, put_in, taken_out))
        for position in own
    )


def adds_to(asked: set[str], shown: Wording, copy: Wording, headings: str) -> bool:
    """Whether a copy is worded differently where the question, given by its stems, may be looking."""
    edits = _rewordings(shown, copy)
    words = (wording.tokens[i] for edit in edits for side, wording in enumerate((shown, copy)) for i in edit[side])
    if not (changed := " ".join(filterfalse(_FILLER.fullmatch, words))):
        return False
    known = f"{' '.join(Wording(headings).tokens)} {' '.join(shown.tokens)}"
    sentences = [" ".join(Wording(sentence).tokens) for sentence in _SENTENCE_END.split(copy.own)]
    # A question in other words matches no sentence, and then any of them may be the one.
    enough = min(len(asked) / 2, max(len(stems(sentence) & asked) for sentence in sentences))
    matches = (stems(sentence) & asked for sentence in sentences if sentence not in known)
    return any(len(matched) >= enough or matched & stems(changed) for matched in matches)


def headings_tell_apart(one: Evidence, other: Evidence) -> bool:
    """A short text means something else under each heading, and any text does under "Not approved"."""
    first, second = (Wording(e.heading.removeprefix(e.title).removeprefix(" > ")) for e in (one, other))
    if not (first.tokens and second.tokens) or first.tokens == second.tokens:
        return False
    return len(one.text) < _SHORT_TEXT or first.invariants != second.invariants


def _rewordings(one: Wording, other: Wording) -> list[tuple[range, range]]:
    return [
        (old, new)
        for old, new in _edits(one.tokens, other.tokens)
        if not (len(old) == len(new) == 1 and _is_respelt(one.written[old.start], other.written[new.start]))
    ]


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
        or _KEEPS_ITS_CASE.match(token)
        or _NEGATED.fullmatch(token)
    )


def _is_respelt(word: str, rival: str) -> bool:
    """One letter more or less within a long, plain word. A changed letter too often makes another word."""
    short, long = sorted((word, rival), key=len)
    if not re.fullmatch(r"[a-z]{6,}", short) or not long.isalpha() or {short, long} <= _TELLING:
        return False
    return any(long[:i] + long[i + 1 :] == short for i in range(2, len(long)))
