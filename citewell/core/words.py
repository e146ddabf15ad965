"""English words as retrieval and the agents compare them."""

import re
from functools import lru_cache

import snowballstemmer

from citewell.core.errors import UsageError
from citewell.core.names import split_camel_case

MAX_QUESTION_CHARACTERS = 4000

STOP_WORDS = frozenset(
    """a about actually again all also am an and any anybody anyone anything are aren as at be because been
    being both but by can could d did didn do does doesn doing don each either else even ever exactly explain
    for from get gets got had has have having he hello her here hers hey hi him his how i if in into is isn it
    its just know let like ll m many may me mean means meant might more much must my no nor not of ok okay on
    or other our ours please re really s shall she should so some somebody someone something such t tell than
    thank thanks that the their theirs them then there these they this those to too us ve very want was wasn
    we were what whats when where whether which while who whom whose why will with would yes you your
    yours""".split()  # noqa: SIM905
)

_WORD = re.compile(r"[^\W_]+")
# Scripts written without spaces: kana, Han ideographs and Hangul.
UNSPACED_RUN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def words(text: str) -> list[str]:
    """Lower-case words. A run of unspaced script gives its overlapping pairs of characters."""
    return _WORD.findall(UNSPACED_RUN.sub(_pairs, text).lower())


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def stems(text: str) -> set[str]:
    return set(map(stem, content_words(split_camel_case(text))))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def estimate_tokens(text: str) -> int:
    """On the high side for prose, since code and identifiers take more tokens."""
    return len(text.encode("utf-8", "replace")) // 3 + 1


def well_formed(text: str) -> str:
    """The text with lone surrogates replaced, as no store, terminal or wire accepts them."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Without control and direction characters, with which a document could repaint or reorder the screen."""
    return _UNPRINTABLE.sub("\ufffd", text)


def tidied(question: str) -> str:
    return well_formed(question).replace("\0", " ").replace("\xa0", " ").strip()


def checked_question(question: str) -> str:
    question = tidied(question)
    if not question:
        raise UsageError("The question is empty. Say what you want to know, in quotes.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question has {len(question):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}. "
            "Ingest long text as a file, then ask about it."
        )
    return question


def _pairs(run: re.Match[str]) -> str:
    text = run[0]
    return f" {' '.join(text[i : i + 2] for i in range(max(1, len(text) - 1)))} "


def fits_a_header(secret: str) -> bool:
    """One that does not must be refused first, as the HTTP library's error would show it."""
    return secret.isascii() and secret.isprintable()
