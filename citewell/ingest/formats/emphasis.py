"""Type that bears on meaning: a bold line in place of a heading, and text that is struck out or raised."""

import re

BOLD_LEVEL = 6  # the deepest, so that any real heading ends its section
_HEADING = re.compile(r"(?=.*[^\W\d_]).{1,100}(?<![.,;!。])")
_STATES_FIGURE = re.compile(r"[:=]\s*\W?\d")
# These label one box or picture, and not the text that goes on after it.
_ASIDE = re.compile(
    r"\(|(?:table|figure|fig\.|chart|exhibit) ?\d|(?:note|tip|hint|info|warning|caution|important|example)s?\W*$",
    re.IGNORECASE,
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=\S)[ \t]*\n\s*")
_MOST_WORDS = 12


def reads_as_heading(text: str) -> bool:
    """A heading is never quoted, so a sentence or a "Total: 40" must stay text."""
    text = text.strip()
    if not _HEADING.fullmatch(text) or len(text.split()) > _MOST_WORDS:
        return False
    return not _STATES_FIGURE.search(text) and not _ASIDE.match(text)


def struck(text: str) -> str:
    """Each sentence has marks of its own, since it may be quoted alone. Markdown wants them within the spaces."""
    if not (core := text.strip()):
        return text
    marked = _SENTENCE_BREAK.sub(r"~~\g<0>~~", core.replace("~~", ""))
    return text.replace(core, f"~~{marked}~~", 1)


def raised(text: str) -> str:
    """Set apart if it would otherwise lengthen the figure before it: 10^6 is not 106."""
    return f"^{text}" if re.match(r"[-−+]?\d", text) else text
