"""The spans of a passage that can stand as a claim: a statement with the neighbours it needs."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.statements import Statement, statements
from citewell.core.evidence import Evidence

_WORDS = 70
_WORDS_WITH_A_LIST = 100
_STUB_WORDS = 7
_CODE_LINES = 12
_POINTS_BACK = re.compile(
    r"(?:It|Its|They|Their|This|That|These|Those|He|She|His|Her|Such|However|But|So|Otherwise|Then|Instead|Both)\b"
    r"(?! (?:is|was) \w+ (?:to|that)\b)"
)
_COMMENT = re.compile(r"\s*(?:#|--|//|/\*|\*|@)")
_LOOKS_LIKE_CODE = re.compile(r"[={}<>]|\w\(\w|:$|^\s*[\w-]+:|\b(?:select|when|then|join)\b", re.IGNORECASE)
_CLOSER = re.compile(r"\s*(?:[)\]}]|end\b)", re.IGNORECASE)


def excerpt_spans(evidence: Evidence, whole_paragraphs: bool) -> Iterator[tuple[int, int]]:
    found = statements(evidence)
    for position, statement in enumerate(found):
        if statement.kind == "code":
            first, last = _code_around(found, position)
        elif statement.kind == "row":
            first = last = position
        else:
            first, last = _prose_around(found, position, whole_paragraphs)
        yield found[first].start, found[last].end


def _prose_around(found: Sequence[Statement], position: int, whole_paragraphs: bool) -> tuple[int, int]:
    def fits(low: int, high: int, words: int = _WORDS) -> bool:
        return low >= 0 and high < len(found) and sum(len(s.text.split()) for s in found[low : high + 1]) <= words

    first = last = position
    while fits(first - 1, last) and found[first - 1].block == found[first].block:
        if not (_POINTS_BACK.match(found[first].text) or fits(first, last, _STUB_WORDS // 2)):
            break
        first -= 1
    if found[last].text.endswith("?") and fits(first, last + 1):
        last += 1
    while fits(first, last + 1) and found[last].block == found[last + 1].block:
        if not (whole_paragraphs or fits(first, last, _STUB_WORDS) or found[last + 1].text.endswith(":")):
            break
        last += 1
    # A lead-in brings its list or listing, and the first of some steps brings the others.
    opens_steps = whole_paragraphs and found[first].kind == "item" and (not first or found[first - 1].kind != "item")
    if (found[last].text.endswith(":") or opens_steps) and fits(first, last + 1, _WORDS_WITH_A_LIST):
        kind = "item" if opens_steps else found[last + 1].kind
        last += not opens_steps
        while kind != "sentence" and fits(first, last + 1, _WORDS_WITH_A_LIST) and found[last + 1].kind == kind:
            if last - position >= _CODE_LINES or (kind == "code" and _opens_another_example(found, last + 1)):
                break
            last += 1
    return first, last


def _adjoins(found: Sequence[Statement], position: int) -> bool:
    """Whether no blank line comes before this line."""
    return found[position].start - found[position - 1].end == 1


def _opens_another_example(found: Sequence[Statement], position: int) -> bool:
    if found[position].block != found[position - 1].block:
        return True
    return not _adjoins(found, position) and bool(_COMMENT.match(found[position].text))


def _is_wrapped_prose(line: Statement) -> bool:
    return len(line.text.split()) >= 8 and not _COMMENT.match(line.text) and not _LOOKS_LIKE_CODE.search(line.text)


def _code_around(found: Sequence[Statement], position: int) -> tuple[int, int]:
    """A line with its comment and all that is nested in it. A line too short to tell anything brings its block."""
    listing = [i for i, statement in enumerate(found) if statement.block == found[position].block]
    top, bottom = listing[0], listing[-1]
    if top and found[top - 1].text.endswith(":") and found[top - 1].kind != "code" and len(listing) <= _CODE_LINES:
        end = next((i for i in listing[1:] if _opens_another_example(found, i)), bottom + 1)
        if position < end:
            return top - 1, end - 1
    if _is_wrapped_prose(found[position]):  # a line of a docstring is half a sentence
        first = last = position
        while first > top and position - first < 4 and _is_wrapped_prose(found[first - 1]) and _adjoins(found, first):
            first -= 1
        while last < bottom and last - position < 4 and _adjoins(found, last + 1):
            if not (_is_wrapped_prose(found[last + 1]) or found[last + 1].text.endswith(".")):
                break
            last += 1
        return first, last

    def depth(i: int) -> int:
        return len(found[i].text) - len(found[i].text.lstrip())

    def block_from(head: int) -> int:
        end = head
        while end < bottom and depth(end + 1) > depth(head):
            end += 1
        while end > head and end < bottom and depth(end + 1) == depth(head) and _CLOSER.match(found[end + 1].text):
            end += 1
            while end < bottom and depth(end + 1) > depth(head):  # the body after a signature's `):`
                end += 1
        return end

    first = position
    while first < bottom and _COMMENT.match(found[first].text):
        first += 1
    if _CLOSER.match(found[first].text):
        first = next((i for i in range(first - 1, top - 1, -1) if depth(i) <= depth(first)), first)
    if block_from(first) == first and not re.search(r"\s=\s", found[first].text):
        parent = next((i for i in range(first - 1, top - 1, -1) if depth(i) < depth(first)), None)
        if parent is not None and block_from(parent) - parent < _CODE_LINES:
            first = parent
    last = max(position, min(block_from(first), first + _CODE_LINES - 1))
    first = max(first, last - _CODE_LINES + 1)
    while first > top and _COMMENT.match(found[first - 1].text) and last - first < _CODE_LINES + 3:
        first -= 1
    return min(first, position), last
