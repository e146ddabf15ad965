"""Masks the passwords in connection strings and in VBA source. Every line keeps its number, and SQL stays whole."""

import re

LEFT_OUT = "(left out)"

_SECRET = r"(?:pwd|passw(?:or)?d|secret|token|(?:api|account|access)[_-]?key)"
_VALUE = r"""(?:\{[^}\n]{1,200}\}|'[^'\n]+'|""[^"\n]+""|(?!["' ])(?:(?!'[ \t]*(?:[,)]|$))[^;\n])+)"""
# SQL compares columns of these names too, but only after a keyword, a comma or a table's name.
_SETTING = re.compile(
    rf"(?:;[ \t]*|OLEDB:[a-z ]{{0,20}})\w{{0,30}}{_SECRET}[ \t]*=[ \t]*({_VALUE})"
    rf"|(?:\A|')[ \t]*\w{{0,30}}{_SECRET}(?:=|[ \t]*=[ \t]*(?=[^\s;]+;))({_VALUE})"
    rf"|(?:[?&]|=[^\s=,]{{1,100}} )(?:\w{{0,30}}{_SECRET}|sig)=([^\s&;'\"]+)"
    r"|://[^\s/:@]+:([^\s/@]+)@"
    r"|\b(?:Bearer|Basic) (?=[a-z]*[^a-z\s])([\w.~+/=-]{16,})",
    re.IGNORECASE | re.MULTILINE,
)

_STRING = r'"(?:[^"\n]|"")*+"'
_GAP = r"(?:[ \t]|_\r?\n)*+"
# A comment is taken only up to its first quote, so that code which is commented out is masked like any other.
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|'[^\"\r\n]*")
_OPEN_SETTING = rf"{_SECRET}=['{{]?\"{_GAP}[&+]{_GAP}"
_JOINED_ON = re.compile(rf"{_OPEN_SETTING}\Z", re.IGNORECASE)
_JOINED_NAME = re.compile(rf"{_OPEN_SETTING}(\w+)", re.IGNORECASE)
_ASSIGNED = re.compile(rf'\b(\w++)\$?(?:"\))?(?: As String)?{_GAP}(?::?=|<>){_GAP}\Z', re.IGNORECASE)
_SECRET_NAME = re.compile(rf"(?:{_SECRET}|^(?:str|s|db|my)?_?(?:pw|pass))\d*$", re.IGNORECASE)
# A connection opens with its source, its user and its password.
_ARGUMENT = re.compile(
    rf"\.(?:(?:Un)?Protect\(?|Open\(?(?:{_GAP}(?:{_STRING}|[\w.]+){_GAP},){{2}}){_GAP}\Z", re.IGNORECASE
)
_SQL = re.compile(r"\s*(?:select|with|insert|update|delete|merge|exec\w*)\s", re.IGNORECASE)
_LOOK_BACK = 400


def masked_settings(text: str) -> str:
    """Such as `PWD=…;` and the password in a URL."""

    def masked(match: re.Match[str]) -> str:
        start, end = match.span(match.lastindex or 0)
        return text[match.start() : start] + LEFT_OUT + text[end : match.end()]

    return _SETTING.sub(masked, text)


def masked_vba(source: str) -> str:
    """Also the strings that are given to something named for a password, or that end up as one."""
    joined_names = {name.lower() for name in _JOINED_NAME.findall(source)}

    def is_password(before: str) -> bool:
        if assigned := _ASSIGNED.search(before):
            return assigned[1].lower() in joined_names or bool(_SECRET_NAME.search(assigned[1]))
        return bool(_ARGUMENT.search(before))

    def masked(match: re.Match[str]) -> str:
        if match[0].startswith("'"):
            return masked_settings(match[0])
        content, before = match[0][1:-1], source[max(0, match.start() - _LOOK_BACK) : match.start()]
        if _JOINED_ON.search(before):
            content = re.sub(r"\A[^;]+", LEFT_OUT, content)
        elif content and is_password(before) and not _SQL.match(content):
            content = LEFT_OUT
        return f'"{masked_settings(content)}"'

    return _STRING_OR_COMMENT.sub(masked, source)
