"""Tells a sender's own words from the earlier messages that a reply or forward carries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from citewell.ingest.describe import date_of

_MARKS = re.compile(r"(?: ?>)+ ?")
_COMPARISON = re.compile(r" ?>[=\d$]")
_LINK = re.compile(r"\[([^\]\[]*)\]\(mailto:[^)]*\)")
_WROTE = re.compile(
    r"(?:On|Am|Le|El|Em|Il giorno|Il|Op|Den|På|W dniu) (?P<before>\D*\d.*?),? "
    r"(?:wrote|a écrit|escribió|escreveu|ha scritto|napisał\S*|(?:schrieb|schreef|skrev) (?P<name>.+?)) ?:"
    r"|(?P<alone>[^:]{1,80}?) (?:wrote|writes):"
)
_AFTER_TIME = re.compile(
    r".*\d[:.h]\d\d(?: ?[AaPp]\.? ?[Mm]\b\.?)?(?: \(?(?:[-+]\d{4}|UTC|GMT|[A-Z]{1,2}[SDE]T)\b\)?)*,? "
)
_DIVIDER = re.compile(
    r"-{2,} ?(?:original (?:message|appointment)|forwarded (?:message|by .*)|ursprüngliche nachricht"
    r"|weitergeleitete nachricht|message d'origine|message transféré|mensaje (?:original|reenviado)"
    r"|mensagem (?:original|encaminhada)|messaggio (?:originale|inoltrato)|oorspronkelijk bericht) ?-{2,}"
    r"|begin forwarded message:",
    re.IGNORECASE,
)
_FROM = re.compile(r"(?:from|von|de|da|van|från|fra|od|от|差出人|发件人|寄件者|보낸 사람) ?[:：] ?(.+)", re.IGNORECASE)
_SENT = re.compile(
    r"(?:sent|date|gesendet|datum|envoyé|enviad[oa](?: el| em)?|fecha|data|inviato|verzonden|skickat|sendt|wysłano"
    r"|отправлено|дата|送信日時|发送时间|寄件日期|보낸 날짜) ?[:：] ?(.+)",
    re.IGNORECASE,
)
_SUBJECT = re.compile(
    r"(?:subject|betreff|objet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|тема|件名|主题|主旨|제목) ?[:：]",
    re.IGNORECASE,
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d|\b\d{1,2} [A-Z][a-z]+ \d{4}|\b[A-Z][a-z]+ \d{1,2}, \d{4}")
_LONGEST_INTRODUCTION = 300
_LINES_OF_A_HEADER = 8


@dataclass(frozen=True)
class Speaker:
    name: str = ""
    day: str | None = None
    is_quoted: bool = True

    @property
    def locator(self) -> str:
        kind = "quoted message" if self.is_quoted else "message"
        return ", ".join(filter(None, (f"{kind} from {self.name}" if self.name else kind, self.day)))


@dataclass(frozen=True)
class Turn:
    speaker: Speaker
    text: str  # without its quoting marks
    depth: int


def name_in(mailbox: str) -> str:
    """The name in `"Ruiz, Ana" <ana@example.com>`, or else the address."""
    name, _, address = re.sub(r"\[mailto:", "<", mailbox[:_LONGEST_INTRODUCTION]).partition("<")
    return (name.strip("\"' ,") or re.split(r"[>\]<]", address)[0].strip())[:80]


def turns(body: str, sender: Speaker) -> Iterator[Turn]:
    for (speaker, depth), lines in groupby(_attributed(list(_unmarked(body)), sender), lambda line: line[:2]):
        if (text := "\n".join(line[2] for line in lines)).strip():
            yield Turn(speaker, text.strip("\n"), depth)


def _unmarked(body: str) -> Iterator[tuple[int, str]]:
    """Each line's depth of quoting, and its text."""
    depth, is_in_listing = 0, False
    for line in body.split("\n"):
        if depth and line.startswith("\\>"):  # within a quotation, it was no comparison after all
            line = line[1:]
        marks = None if is_in_listing or (not depth and _COMPARISON.match(line)) else _MARKS.match(line)
        is_in_listing ^= line.startswith("```")
        depth = marks[0].count(">") if marks else 0
        yield depth, line[marks.end() :] if marks else line


def _attributed(lines: list[tuple[int, str]], sender: Speaker) -> Iterator[tuple[Speaker, int, str]]:
    filled = [(depth, _bare(text)) for depth, text in lines if text.strip()]
    speakers = {0: sender}  # by depth
    speaker, position, introduced_until = sender, 0, 0
    for depth, text in lines:
        if text.strip():
            if position >= introduced_until:
                speaker = speakers.get(depth, Speaker())
                if found := _introduction(filled[position : position + _LINES_OF_A_HEADER]):
                    speaker, length = found
                    introduced_until = position + length
                    # Without marks, all that follows is the earlier message.
                    quoted_at = max([depth, *(below for below, _ in filled[introduced_until : introduced_until + 1])])
                    is_marked = quoted_at > depth
                    speakers = {above: who for above, who in speakers.items() if above <= depth}
                    speakers[depth + is_marked] = speaker
            position += 1
        yield speaker, depth, text


def _introduction(ahead: list[tuple[int, str]]) -> tuple[Speaker, int] | None:
    """The author whom these lines introduce, and how many lines that takes."""
    depth, texts = ahead[0][0], [text for _, text in ahead]
    if _DIVIDER.fullmatch(texts[0]):
        author = _header_author(texts[1:])
        return author or Speaker(), 2 if author and ahead[1][0] == depth else 1
    if author := _header_author(texts):
        return author, 1
    for length in (1, 2):  # a long introduction is wrapped
        if length == 2 and (len(texts) < 2 or texts[0].endswith(".") or _is_dated_introduction(texts[1])):
            break
        if match := _WROTE.fullmatch(" ".join(texts[:length])):
            is_marked = any(below > depth for below, _ in ahead[length : length + 1])
            before = match["before"] or ""
            time = _AFTER_TIME.match(before)
            if is_marked and match["alone"] and length == 1:
                return Speaker(name_in(match["alone"])), length
            if before and (is_marked or time or "@" in before):
                name = match["name"] or (before[time.end() :] if time else re.split(r"\d{4},? ", before)[-1])
                return Speaker(name_in(name), _day_in(before)), length
    return None


def _is_dated_introduction(text: str) -> bool:
    match = _WROTE.fullmatch(text)
    return bool(match and match["before"])


def _header_author(texts: list[str]) -> Speaker | None:
    """A "From:" line alone could be of a date range or a table, so a date or subject must follow it."""
    author = _FROM.match(texts[0]) if texts else None
    if author is None:
        return None
    below = list(takewhile(lambda text: not _FROM.match(text), texts[1:]))
    sent = next(filter(None, map(_SENT.match, below)), None)
    has_subject = any(map(_SUBJECT.match, below))
    if has_subject or (sent and ("@" in author[1] or re.search(r"\d:\d\d", sent[1]))):
        return Speaker(name_in(author[1]), _day_in(sent[1]) if sent else None)
    return None


def _bare(line: str) -> str:
    text = _LINK.sub(r"\1", line[:_LONGEST_INTRODUCTION]).replace("*", "")
    return " ".join(text.split()).removeprefix("\\")


def _day_in(text: str) -> str | None:
    match = _DAY.search(text)
    return date_of({"date": match[0]}) if match else None
