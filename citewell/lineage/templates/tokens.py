"""A template's code without its layout, for telling a change from a tidy-up."""

import re

from citewell.lineage.templates.scanning import RAW_END

# A quote or comment left open runs to the end, so that no text is scanned twice.
SQL_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z))
      |(?P<quoted>'\\'(?=[\s,)])|'(?:[^'\\]++|\\.|'')*+'?|"(?:[^"\\]++|\\.)*+"?|`[^`]*+`?)
      |[\w\U000f0000-\U000fffff]++|<=|>=|<>|!=|::|\|\||\S""",
    re.DOTALL | re.VERBOSE,
)
_TAG_START = re.compile(r"\{\{[-+]?|\{%[-+]?|\{#")
_JINJA_TOKEN = re.compile(
    r"""(?P<quote>['"])(?P<string>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)?|(?P<end>[-+]?%\}|-?\}\})|\w++|[=!<>]=|\S""",
    re.DOTALL,
)
_TAG = "\ufdd0"  # not a character; holds a tag's place while the SQL is read
_HAS_EFFECT = frozenset({"{%", "ref", "source", "config"})  # even inside an SQL comment


def code_tokens(text: str) -> tuple[str, ...]:
    """Equal for two texts only if they differ in nothing but layout, comments, case or Jinja's quotes."""
    sql, found = _tags_apart(text.replace(_TAG, "\ufffd").replace("\r\n", "\n"))
    tags = iter(found)
    tokens: list[str] = []
    for token in SQL_TOKEN.finditer(sql):
        first, *others = token[0].split(_TAG)
        if token["comment"]:
            for _ in others:
                if not _HAS_EFFECT.isdisjoint(tag := next(tags)):
                    tokens += ["--", *tag]
            continue
        tokens.append(first if token["quoted"] else first.lower())
        for part in others:
            tokens += [*next(tags), part]
    return tuple(filter(None, tokens))


def _tags_apart(text: str) -> tuple[str, list[list[str]]]:
    parts, tags, position = [], [], 0
    last_comment_end = text.rfind("#}")
    while start := _TAG_START.search(text, position):
        parts.append(text[position : start.start()])
        if start[0] != "{#":
            tag, position = _tag(text, start)
            tags.append(tag)
            parts.append(_TAG)
            if tag == ["{%", "raw", "%}"]:
                end = RAW_END.search(text, position)
                parts.append(text[position : (position := end.start() if end else len(text))])
        elif start.end() <= last_comment_end:
            position = text.index("#}", start.end()) + 2
        else:
            parts.append(start[0])
            position = start.end()
    return "".join([*parts, text[position:]]), tags


def _tag(text: str, start: re.Match[str]) -> tuple[list[str], int]:
    """A tag's tokens, and where it ends."""
    tokens, position, braces = [start[0][:2]], start.end(), 0
    while token := _JINJA_TOKEN.search(text, position):
        position = token.end()
        if token["quote"]:
            tokens.append("'" + re.sub(r"""(\\\\)|\\(['"])""", r"\1\2", token["string"]) + "'")
        elif token["end"] and not (braces and token[0] == "}}"):
            return [*tokens, token[0][-2:]], position
        elif token[0] in ("}", "}}"):
            tokens.append("}")
            position, braces = token.start() + 1, max(braces - 1, 0)
        else:
            tokens.append(token[0].lower())
            braces += token[0] == "{"
    return tokens, len(text)
