"""Tells SQL from English, by its wording and by what a macro does with it."""

import re
from typing import Literal

from citewell.lineage.vba.texts import ARGUMENT, UNKNOWN, UNSET

# run: given to a database. named: held under a name such as strSQL. shown: told to a person.
Use = Literal["run", "named", "held", "shown"]

_OPEN = UNKNOWN + ARGUMENT
_NAME = rf"(?:\[[^\]]*\]|[\w{_OPEN}{UNSET}.#@$`\"{{}}<>%-])++"
_LEAD = rf"(?:[\s;({UNSET}]|--[^\n]*\n|/\*.*?\*/)*+"
_STATEMENT = (
    rf"select\b.*?[\s*\])'{_OPEN}]from\b\s*\S|insert\s+(?:\w+\s+){{0,3}}{_NAME}\s*(?:\(|select\b|values\b|with\b|exec|[{_OPEN}])"
    rf"|update\s+{_NAME}(?:\s.*?)?\sset\s+{_NAME}\s*(?:=|(?<=[{_OPEN}]))|delete\s+(?:\S+\s+)?from\s+\S|merge\s.*?\susing\b.*?\son\b"
    rf"|with\s+(?:recursive\s+)?{_NAME}\s*(?:\([^()]*\))?\s*as\s*\(|truncate\s+table\s+\S"
    rf"|(?:create|alter)\s+(?:\w+\s+){{0,3}}(?:table|view)\s+(?:if not exists\s+)?{_NAME}\s*(?:\(|as\b|add\b|rename\b)"
    rf"|(?:exec|execute|\{{?\s*call)\s+{_NAME}\s*(?:$|[;(@'?\d}}{_OPEN}]|n')"
)
_PREAMBLE = r"(?:set|use|declare|begin|if|drop|parameters|transform)\b.{0,2000}?[\s;]"
_FLAGS = re.IGNORECASE | re.DOTALL
_SHAPE = re.compile(rf"{_LEAD}(?P<preamble>{_PREAMBLE})?(?P<statement>{_STATEMENT})", _FLAGS)
_OPENING = re.compile(
    rf"{_LEAD}\{{?\s*(?:select|insert|update|delete|merge|with|truncate|create|alter|exec|execute|call"
    r"|set|use|declare|begin|if|drop|parameters|transform)\b",
    _FLAGS,
)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|\[[^\]]*\]|--[^\n]*|/\*.*?\*/", re.DOTALL)
_PROSE = re.compile(
    r"\b(?:select|from|into|update|delete|call|execute)\s+(?:the|an?|your|this|that|these|those|one|which|each)\s+"
    r"(?!(?:from|where|set|as|join|inner|left|on|group|order)\b)[a-z]|\bplease\b|[^\W\d][.!?:]+\s*$",
    re.IGNORECASE,
)
_SIGNS = re.compile(r"[*=@]|\w_\w|\w\.[a-z]|\w\(|\b(?:group by|order by|(?:inner|left) join)\b|\bvalues\s*\(", re.I)
_BRACKETED = re.compile(r"\b(?:from|into|update)\s+[\[`]", re.IGNORECASE)
_FOR_SQL = re.compile(r"sql|query|qry|commandtext|recordsource|rowsource")
_FOR_PEOPLE = re.compile(r"msg|message|prompt|caption|title|statusbar|inputbox|tiptext|^raise$")
_CONNECTION = re.compile(r"conn|database|^(?:[a-z]_?|ado|obj|my)?(?:cn|db)|(?:cn|con|db)\d*(?:\(\))?$")
_RECORDSET = re.compile(r"recordset|recset|^(?:[a-z]_?|ado|obj|my)?rs")
_SAVED = re.compile(r"querydef|tabledef|q[dr][fy]|tdf|^qd")
_BARE_NAME = re.compile(r"(?!\d)(?:\[[^\]]+\]|[\w.$])+")
_SPACED_NAME = re.compile(r"\w+(?: \w+)+")


def may_open_sql(text: str) -> bool:
    return bool(_OPENING.match(text))


def use_by_name(name: str) -> Use:
    """Of a variable, a property or a procedure."""
    return "shown" if _FOR_PEOPLE.search(name) else "named" if _FOR_SQL.search(name) else "held"


def runs_sql(receiver: str, method: str) -> bool:
    """`receiver` is an object's name or type. Workbooks open too, and regular expressions execute."""
    if method in ("execute", "open"):
        return bool((_CONNECTION if method == "execute" else _RECORDSET).search(receiver))
    if method == "openrecordset":  # a saved query's takes options, not SQL
        return not _SAVED.search(receiver) and not _RECORDSET.search(receiver)
    return method == "runsql"


def as_statement(text: str, method: str) -> str:
    """A database also takes a bare name: of a table to open, or of a procedure or saved query to run."""
    if method.startswith("open") and _SPACED_NAME.fullmatch(text) and not may_open_sql(text):
        text = f"[{text}]"
    if not _BARE_NAME.fullmatch(text.strip()):
        return text
    return f"SELECT * FROM {text}" if method.startswith("open") else f"EXEC {text}"


def is_sql(text: str, use: Use) -> bool:
    if use == "run":  # a procedure that runs whatever it is given says nothing itself
        rest = text.replace(UNSET, "").strip()
        return bool(rest) and (not rest.startswith(ARGUMENT) or bool(re.search(r"\b(?:from|join)\b", rest, re.I)))
    if not (shape := _SHAPE.match(text)) or _PROSE.search(code := _QUOTED.sub(" _ ", text)):
        return False
    verb = re.findall(r"[a-z]+", shape["statement"], re.IGNORECASE)[0]
    is_query = verb.lower() in ("select", "insert", "delete") and not shape["preamble"]
    has_signs = bool(_SIGNS.search(code) or _BRACKETED.search(text))
    return use == "named" or has_signs or (is_query and not verb.istitle())
