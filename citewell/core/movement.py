"""The words in which people say that a number moved."""

import re


def _any_form_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})(?:e|s|es|d|ed|ing|er|ped|ping)?\b", re.IGNORECASE)


_DOWN_WORDS = (
    "drop fell fall fallen down low dip declin decreas shr[aiu]nk plummet plung tank halv crash slump collaps s[aiu]nk "
    "fewer smaller worse"
)
_UP_WORDS = "ris rose risen up high jump spik increas gr[eo]w grown growth surg doubl tripl climb soar bigger larger"
DOWN = _any_form_of(_DOWN_WORDS)
UP = _any_form_of(_UP_WORDS)
MOVED = _any_form_of(
    f"{_DOWN_WORDS} {_UP_WORDS} chang mov shift br[oe]a?k broken different off wrong odd weird strange zero null empty "
    "missing flat anomaly modified edit touch"
)


def direction_of(text: str) -> int:
    """1 for a rise, -1 for a fall, and 0 if it says neither or both."""
    return bool(UP.search(text)) - bool(DOWN.search(text))
