"""Jira's wiki markup as Markdown. What could as well be SQL or a snake_case name is left as written."""

import re
from collections.abc import Iterator, Mapping

from citewell.core.fences import fenced
from citewell.ingest.formats.composer import as_plain_text
from citewell.ingest.formats.emphasis import struck
from citewell.ingest.formats.table_shapes import as_labelled_values
from citewell.ingest.formats.web.html_markdown import inline_code, link
from citewell.ingest.tables import markdown_table

_LISTING = re.compile(r"(?<![{\\])\{(code|noformat)(?::([^{}\n]*))?\}(.*?)(?:\{\1\}|\Z)", re.DOTALL)
_BOX = re.compile(r"(?<![{\\$])\{(panel|quote|info|note|tip|warning|expand)(?::([^{}\n]*))?\}")
_STYLE = re.compile(
    r"(?<![{\\$])\{(?:color|anchor|section|column|toc)(?::[^{}\n]*)?\}|\{[*_+]\}|\{\}(?=\}\})|(?<=\{\{)\{\}"
)
_HEADING = re.compile(r"\s*h([1-6])\.\s+(.*)")
_ITEM = re.compile(r"\s*([*#]{1,10}|-)\s+(?!from\b|FROM\b)(.*)")
_CELL = re.compile(r"(?:\[[^\[\]\n]*\]|\{\{[^{}\n]*\}\}|![^!|\s][^!|\n]*\.\w{3,4}\|[^!|\n]*!|\\\||[^|])+")
_INLINE = re.compile(
    r"\{\{(?P<code>[^\s{}](?:[^{}\n]*[^\s{}])?)\}\}"
    r"|\[~(?P<person>[^\[\]\n]+)\]"
    r"|\[\^(?P<file>[^\[\]\n]+\.\w+)\]"
    r"|\[(?:(?P<text>[^\[\]|\n]*)\|)?(?P<address>(?:https?://|mailto:)[^\[\]|\s]+)(?:\|[^\[\]\n]*)?\]"
    r"|!(?P<picture>[^!|\s][^!|\n]*\.(?i:png|jpe?g|gif|svg|bmp|webp))(?:\|[^!\n]*)?!"
    r"|(?P<bare>https?://\S+)"
    r"|(?<![^\s(])(?P<mark>[*+])(?P<stressed>[^\W_](?:[^*+\n]*[^\s*+(,])?)(?P=mark)(?![^\s.,:;!?)])"
    r"|(?<!\S)-(?P<struck>[^\W_](?:[^-\n]*[\w.%])?)-(?![^\s.,:;!?])"
    r"|(?<!\S)(?P<break>\\\\)(?!\S)"
    r"|\\(?P<escaped>[-_*{}\[\]|!+#])"
)


def wiki_to_markdown(markup: str, people: Mapping[str, str] | None = None) -> str:
    """`people` gives the display names of the accounts that may be mentioned."""
    markup = markup.replace("\r\n", "\n").replace("\r", "\n")
    blocks, start = [], 0
    for match in _LISTING.finditer(markup):
        blocks.append("\n".join(_lines(markup[start : match.start()], people or {})))
        options = _options(match[2])
        language = options.get("language") or options.get("", "")
        blocks += [as_plain_text(options.get("title", "")), fenced(match[3].strip("\n").rstrip(), language.lower())]
        start = match.end()
    blocks.append("\n".join(_lines(markup[start:], people or {})))
    tidy = (block if block.startswith("```") else re.sub(r"\n{3,}", "\n\n", block).strip() for block in blocks)
    return "\n\n".join(filter(None, tidy))


def _options(written: str | None) -> dict[str, str]:
    """An option without a name is under the empty one."""
    pairs = (option.partition("=") for option in (written or "").split("|"))
    return {name.strip() if equals else "": (value if equals else name).strip() for name, equals, value in pairs}


def _lines(markup: str, people: Mapping[str, str]) -> Iterator[str]:
    open_boxes: set[str] = set()

    def box_title(match: re.Match[str]) -> str:
        open_boxes.symmetric_difference_update({match[1]})
        options = _options(match[2])
        is_named = match[1] in open_boxes and match[1] in ("info", "note", "tip", "warning")
        return f"\n\n{f'{match[1].capitalize()}: ' if is_named else ''}{options.get('title', options.get('', ''))}\n\n"

    waiting = _BOX.sub(box_title, _STYLE.sub("", markup)).split("\n")[::-1]
    numbers: list[int] = []
    while waiting:
        line = waiting.pop().rstrip()
        if item := _ITEM.match(line):
            depth = len(item[1])
            numbers = [*numbers, *[0] * depth][:depth]
            numbers[-1] = numbers[-1] + 1 if item[1].endswith("#") else 0
            indent = "".join("   " if sign == "#" else "  " for sign in item[1][:-1])
            yield f"{indent}{f'{numbers[-1]}.' if numbers[-1] else '-'} {_inline(item[2], people)}"
            continue
        numbers = []
        if heading := _HEADING.match(line):
            yield f"\n{'#' * int(heading[1])} {_inline(heading[2], people)}\n"
        elif line.lstrip().startswith("|") and line.endswith("|") and _CELL.search(line.strip()):
            yield f"\n{_table(line, waiting, people)}\n"
        elif line.startswith("bq. "):
            yield f"\n> {_inline(line[4:], people)}\n"
        else:
            yield "" if line.strip() == "----" else as_plain_text(_inline(line, people))


def _table(first: str, waiting: list[str], people: Mapping[str, str]) -> str:
    """Takes the rows after the first off `waiting`. A row runs on over lines until one ends with a bar."""
    rows = [[first.strip()]]
    while waiting and (line := waiting[-1].strip()) and (line.startswith("|") or not rows[-1][-1].endswith("|")):
        if line.startswith("|") and (rows[-1][-1].endswith("|") or len(rows[-1]) == 1) and line != "|":
            rows.append([])
        rows[-1].append(waiting.pop().strip())
    cells = [[_inline(cell, people) for cell in _CELL.findall(" ".join(row))] for row in rows]
    items = None if " ".join(rows[0]).count("||") > 1 else as_labelled_values(cells)
    return "\n".join(items) if items else markdown_table(cells)


def _inline(text: str, people: Mapping[str, str]) -> str:
    def replacement(match: re.Match[str]) -> str:
        if match["code"]:
            return inline_code(re.sub(r"\\(?=[-_*\[\]])", "", match["code"]))
        if account := match["person"]:
            unknown = "someone" if account.startswith("accountid:") else account
            return f"@{people.get(account.removeprefix('accountid:'), unknown)}"
        if address := match["address"]:
            return link(_inline(match["text"] or "", people).strip() or address.removeprefix("mailto:"), address)
        if match["picture"]:
            return f"Picture: {match['picture'].rpartition('/')[2]}"
        if match["stressed"]:
            return _inline(match["stressed"], people)
        if match["struck"]:
            return struck(_inline(match["struck"], people))
        return match["file"] or match["bare"] or match["escaped"] or "\n"

    return _INLINE.sub(replacement, text)
