"""Splits a question into parts that each stand alone, by rule."""

import re
from collections.abc import Sequence

from citewell.agents.referents import is_bare, with_referents
from citewell.agents.roles import Part
from citewell.core.answer import Turn
from citewell.core.names import TICKET_KEY, literals
from citewell.core.periods import period_phrase
from citewell.core.words import STOP_WORDS, content_words, stems

MOST_PARTS = 5
_ASKING = r"(?:what|which|who|whom|why|when|where|how)\b"
_AUXILIARY = r"(?:is|are|was|were|does|do|did|can|could|should|will|has|have)\b"
_SEAM = re.compile(
    rf"(?<=\?)\s+(?:and\s+)?(?={_ASKING}|{_AUXILIARY}|\w[^.?]*\?)"
    rf"|[,;]\s*(?:and|also)\s+(?={_ASKING}|{_AUXILIARY})|(?:;|\s+and)\s+(?={_ASKING})"
    rf"|,\s+(?={_ASKING}(?:\s+\w+){{0,2}}?\s+(?:{_AUXILIARY}|\w+(?:ed|s)\b))",
    re.IGNORECASE,
)
_OPENS_AS_QUESTION = re.compile(rf"\W*(?:{_ASKING}|{_AUXILIARY})", re.IGNORECASE)
# "it" in "is it possible to" and "how long does it take to" stands for nothing.
_PRONOUN = re.compile(
    r"\b(?:it(?! (?:\w+|makes? sense) (?:to|that|for)\b)|its|they|them|their|he|she|him|his|her"
    r"|th(?:at|is|ose|ese)(?: ones?|(?=\s*[?.!,]*$|\s+(?:mean|work|happen|\w+ed)\b)))\b",
    re.IGNORECASE,
)
_POINTER = re.compile(
    r"\b(?:(?:is|are|was|does|do|did|of|for|in|on|about|to)\s+th(?:at|is|ose|ese)|the same)\s+\w"
    r"|\bth(?:at|is|ose|ese) (?!week|month|year)\w+\W*$",
    re.IGNORECASE,
)
_THAT_TICKET = re.compile(r"\bth(?:at|is|e) (?:ticket|issue|bug|task|change)\b", re.IGNORECASE)
_ELLIPSIS = re.compile(
    r"\W*(?:(?:and\s+)?(?:what|how) about|and(?: for)?|same for|i meant?)\s+(.+)", re.IGNORECASE | re.DOTALL
)
_PREPOSITION = r"(?:in|on|at|for|with|without|from|to|under|via|during|after|before)"
_CIRCUMSTANCE = re.compile(rf"\W*(?:(?:and\s+)?(?:what|how) about|and|same)\s+({_PREPOSITION})\s+(.+)", re.IGNORECASE)
_INNER_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+(?: [A-Z][a-z]+)*\b")
_CHATTER = re.compile(
    r"^(?:(?:hi|hello|hey|ok|okay|thanks|thank you|great|good|got it|interesting|i see|please|so)\b[\s,.!]*)+",
    re.IGNORECASE,
)
# Verbs that frame a question about a thing without being part of its name.
_FRAME = re.compile(
    r"\w{3,}ed|owns?|runs?|builds?|built|feeds?|reads?|uses?|works?|drops?|fall|fell|rise|rose|changes?|takes?"
    r"|happens?|comes?|counts?|keep|kept|need|long|often|last|define|calculate|set|make|find|start|go"
)


def split_question(question: str, history: Sequence[Turn] = ()) -> list[Part]:
    pieces = pieces_of(question)
    so_far = _so_far(history)
    earlier = so_far[-1][0] if so_far else ""
    pieces[0] = _on_another_day(pieces[0], so_far) or with_referents(pieces[0], history)
    # After "which job builds X?", "it" is the job that the reply named.
    if (
        history
        and history[-1].role == "assistant"
        and earlier.lower().startswith("which")
        and _PRONOUN.search(pieces[0])
    ):
        named = [name for name in literals(history[-1].content[:500]) if name not in earlier]
        earlier = f"`{named[0]}`" if named else earlier
    first = _standalone(pieces[0], earlier)
    parts = [Part(first)]
    for piece in pieces[1:]:
        text = _standalone(piece, first if not literals(parts[-1].text) else parts[-1].text)
        parts.append(Part(text, leans_on_earlier=text != piece))
    return list(dict.fromkeys(parts))


def last_topic(history: Sequence[Turn]) -> str:
    """The last question that named something of its own, worded to stand alone."""
    return next((text for text, is_own in reversed(_so_far(history)) if is_own), "")


def _so_far(history: Sequence[Turn]) -> list[tuple[str, bool]]:
    """Each earlier question is resolved in turn, so a subject carries through a run of follow-ups."""
    found: list[tuple[str, bool]] = []
    said = {n: _CHATTER.sub("", turn.content[:500]) for n, turn in enumerate(history) if turn.role == "user"}
    own = [n for n in said if not is_bare(said[n])][-4:]
    for n in (n for n in said if own and n >= own[0] and content_words(said[n])):
        text = _on_another_day(first := pieces_of(said[n])[0], found) or with_referents(first, history[:n])
        text = _standalone(text, found[-1][0] if found else "")
        if n in own or literals(text):
            found.append((text, n in own))
    return found


def _on_another_day(text: str, so_far: Sequence[tuple[str, bool]]) -> str:
    """The last dated question again, if the text is such as "what about 14 October?"."""
    dated = next((earlier for earlier, _ in reversed(so_far) if period_phrase(earlier)), "")
    other = ellipsis[1].strip(" ?.") if dated and (ellipsis := _ELLIPSIS.fullmatch(text)) else ""
    if not (day := period_phrase(other)) or content_words(other.replace(day, "")):
        return ""
    return dated.replace(period_phrase(dated), f"on {day}" if re.match(r"\d\d? ", day) else day, 1)


def pieces_of(question: str) -> list[str]:
    question = _CHATTER.sub("", question) or question
    pieces: list[str] = []
    start = 0
    for seam in _SEAM.finditer(question):
        piece = question[start : seam.start()]
        # "For EU orders, what is the rate?" and "when and why did it drop?" each ask one thing.
        is_question = piece.rstrip().endswith("?") or _OPENS_AS_QUESTION.match(piece)
        if is_question and len(piece.split()) > 1 and piece.count("`") % 2 == 0 and len(pieces) < MOST_PARTS - 1:
            pieces.append(piece)
            start = seam.end()
    pieces.append(question[start:])
    if len(pieces) == 1:
        return [question.strip()]
    return [f"{piece.strip(' ,;?.')}?" for piece in pieces]


def _standalone(text: str, earlier: str) -> str:
    subject = _subject(earlier)
    if not subject or stems(subject) <= stems(text):
        return text
    if (ellipsis := _ELLIPSIS.fullmatch(text)) and not _OPENS_AS_QUESTION.match(ellipsis[1]):
        other = ellipsis[1].strip(" ?.")
        return (len(other.split()) <= 5 and _reworded(earlier, subject, text, other)) or _about(text, subject)
    if literals(text):
        return text
    if TICKET_KEY.fullmatch(subject) and _THAT_TICKET.search(text):
        return _THAT_TICKET.sub(subject, text, 1)
    # A pronoun among many words of content has its subject within this text, and "he" needs a name.
    pronoun = _PRONOUN.search(text)
    if pronoun and len(content_words(text[: pronoun.start()])) <= 2 and len(content_words(text)) <= 6:
        word = pronoun[0].lower()
        if subject[0].isupper() or word not in ("he", "she", "him", "his", "her"):
            possessive = "'s" if word in ("its", "their", "his") else ""
            return f"{text[: pronoun.start()]}{subject}{possessive}{text[pronoun.end() :]}"
    has_none = _OPENS_AS_QUESTION.match(text) and not _subject(text)
    return _about(text, subject) if has_none or pronoun or _POINTER.search(text) else text


def _reworded(earlier: str, subject: str, text: str, other: str) -> str:
    """The earlier question with the part replaced that "and in France?" or "what about net_rev_eur?" stands for."""
    if literals(other) and literals(subject):
        return earlier.replace(subject, re.sub(rf"^{_PREPOSITION}\s+", "", other), 1)
    if circumstance := _CIRCUMSTANCE.fullmatch(text.rstrip(" ?.")):
        stem, phrase = earlier.rstrip(" ?."), f"{circumstance[1].lower()} {circumstance[2]}"
        same = re.search(rf"\b{circumstance[1]}(?: (?!{_PREPOSITION}\b)[\w'-]+){{1,3}}$", stem, re.IGNORECASE)
        return f"{stem[: same.start()]}{phrase}?" if same else f"{stem} {phrase}?"
    if other[:1].isupper() and len(names := _INNER_NAME.findall(earlier)) == 1:
        return earlier.replace(names[0], other, 1)
    return "" if literals(other) or literals(subject) else earlier.replace(subject, other, 1)


def _about(text: str, subject: str) -> str:
    return f"{text.rstrip(' ?.')} ({subject})?"


def _subject(question: str) -> str:
    """What a question is about: a name it gives, or else its longest run of plain content words."""
    if named := literals(question):
        return named[0]
    question = question.replace(period_phrase(question) or "\0", ",")
    runs: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"[^\W_]+(?:-[^\W_]+)*|[,.;:?()]", question):
        lower = word[0].lower()
        if lower in STOP_WORDS or _FRAME.fullmatch(lower) or not lower[0].isalpha():
            runs.append([])
        else:
            runs[-1].append(word)
    best = max(runs, key=lambda run: len(run) + any(w[0][0].isupper() and w.start() for w in run) / 2)
    return question[best[0].start() : best[-1].end()] if best else ""
