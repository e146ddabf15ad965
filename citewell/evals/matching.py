"""Whether a text holds a phrase, and whether a passage is from a named document."""

import re
import unicodedata
from urllib.parse import unquote

from citewell.core.evidence import Evidence
from citewell.core.words import UNSPACED_RUN

# A number stays whole, so that 4 is not found in 4.4; so does an identifier, and an operator or % is a word.
_TOKEN = re.compile(r"(?:(?<![\w)])-)?\d+(?:[.,:]\d+)*(?![\w])|\w+|[<>!=]=|<>|[<>=%]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_PERCENT = re.compile(r"(?<=\d) ?per ?cent\b")
COMMIT = re.compile(r"[0-9a-f]{7,64}")


def tokens(text: str) -> tuple[str, ...]:
    text = _PERCENT.sub("%", _THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold()))
    return tuple(_TOKEN.findall(UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)))


def says(text: str, phrase: str) -> bool:
    """Whole words in their order, whatever the case, spacing and punctuation."""
    return f" {' '.join(tokens(phrase))} " in f" {' '.join(tokens(text))} "


def is_from(passage: Evidence, name: str) -> bool:
    """`name` is the document's id, address or title, the end of its path, or the start of a commit's hash."""
    if name in (passage.document_id, passage.uri) or name.casefold() == passage.title.casefold():
        return True
    if COMMIT.fullmatch(passage.document_id) and COMMIT.fullmatch(name):
        return passage.document_id.startswith(name)
    ending = name.replace("\\", "/").removeprefix("./").lstrip("/")
    places = (passage.document_id.replace("\\", "/"), unquote(passage.uri.partition("#")[0]))
    if ending.endswith("/"):
        return any(f"/{ending}" in f"/{place}" for place in places)
    return any(f"/{place}".endswith(f"/{ending}") for place in places)
