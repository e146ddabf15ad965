"""The judge's own reading of passages. It shares nothing with the reviewer's, so that their faults differ."""

import re
from collections.abc import Iterator, Sequence

from citewell.core.document import PROSE_LANGUAGES
from citewell.core.evidence import Evidence
from citewell.core.words import stems
from citewell.evals.matching import tokens

_MARKUP = re.compile(r"\]\([^)\s]*\)|^\s*(?:```.*|>+|#+ )", re.MULTILINE)
_WRAPPED = re.compile(r"(?<=[\w,])\n *(?=[a-z])")
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)*])\s+")
_BULLET = re.compile(r"^\s*(?:[-*+] (?:\[[ x]\] )?|\d+[.)] )", re.MULTILINE)
_TABLE_RULE = re.compile(r"[|\s:-]+")
_LEAD_INS = (("from",), ("in",))
_PREMISE_SENTENCES = 4
_PREMISE_CHARACTERS = 1200


def sentences(text: str, is_prose: bool = True) -> list[str]:
    """Sentences, lines of code, and a table's rows with their columns' names."""
    if is_prose:  # every other block is within a fence
        text = "```".join(block if at % 2 else _WRAPPED.sub(" ", block) for at, block in enumerate(text.split("```")))
    lines = _with_column_names(_BULLET.sub("", _MARKUP.sub("", text)).split("\n"))
    return [piece.strip() for line in lines for piece in _BREAK.split(line) if tokens(piece)]


def repeats(claim: str, passages: Sequence[Evidence]) -> bool:
    """Whether the claim is nothing but whole sentences of the passages, and their titles."""
    titles = {tokens(part) for p in passages for part in (p.context, p.title, *p.heading.split(" > "))}
    said = {tokens(sentence) for passage in passages for sentence in _sentences_of(passage)}
    words, pieces = tokens(" ".join(sentences(claim))), {*said, *titles, *_LEAD_INS} - {()}
    reached = {0: False}  # how far the pieces lead into the claim, and whether one of them was a sentence
    for start in range(len(words)):
        for piece in pieces if start in reached else ():
            if words[start : (end := start + len(piece))] == piece:
                reached[end] = reached.get(end, False) or reached[start] or piece in said
    return reached.get(len(words), False)


def premise(claim: str, passages: Sequence[Evidence]) -> str:
    """The few sentences that between them hold most of the claim's words: a small model is lost in more."""
    found = [(passage.context, sentence) for passage in passages for sentence in _sentences_of(passage)]
    wanted = stems(claim)
    shared = [stems(sentence) & wanted for _, sentence in found]
    chosen: list[int] = []
    for _ in range(min(_PREMISE_SENTENCES, len(found))):
        _, _, best = max((len(s & wanted), len(s), -at) for at, s in enumerate(shared) if at not in chosen)
        if chosen and not shared[-best] & wanted:
            break
        chosen.append(-best)
        wanted -= shared[-best]
    pieces = dict.fromkeys(piece for at in sorted(chosen) for piece in (f"{found[at][0]}:", found[at][1]))
    return " ".join(piece for piece in pieces if piece != ":")[:_PREMISE_CHARACTERS]


def _sentences_of(passage: Evidence) -> list[str]:
    return sentences(passage.text, passage.language in PROSE_LANGUAGES)


def _with_column_names(lines: Sequence[str]) -> Iterator[str]:
    header: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
        if "|" not in line:
            header = []
            yield line
        elif "-" in following and "|" in following and _TABLE_RULE.fullmatch(following):
            header = cells
        elif not header:
            yield line
        elif not _TABLE_RULE.fullmatch(line):
            yield "; ".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=False) if cell)
