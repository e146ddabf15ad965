"""Cuts SQL into its columns, sources and conditions. No parser will do: evidence is fragments, hunks and Jinja."""

import re
from dataclasses import dataclass, field

from citewell.agents.checking.said import Role, Said, in_words

_TOKEN = re.compile(
    r"--[^\n]*|/\*.*?\*/|\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}|'[^'\n]*'"
    r"|(?:(?:left|right|inner|full|cross|outer|lateral)\s+)*join\b|(?:order|group|partition)\s+by\b"
    r"|(?:is\s+(?:not\s+)?)distinct\s+from\b|[\w.$]+|\S",
    re.IGNORECASE | re.DOTALL,
)
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("where", "having", "qualify"), "filter"),
    **dict.fromkeys(("group by", "partition by"), "group"),
    **dict.fromkeys(("select", "set"), "select"),
    **dict.fromkeys(("with", "limit", "union", "except", "intersect", ";"), ""),
    "from": "source",
    "order by": "order",
}
_QUERY_AHEAD = re.compile(r"(?:\s|--[^\n]*\n)*(?:select|with)\b", re.IGNORECASE)
_NAMES_A_QUERY = re.compile(r"(?:^|\s)(\w+)\s+as\s*$", re.IGNORECASE)
_BRANCH = re.compile(r"\bwhen\s.*?\sthen\s.*?(?=\s(?:when|else|end)\b|$)", re.IGNORECASE)
_LEAD = re.compile(r"(?:select(?: distinct)?|where|having|qualify|and|(?:order|group|partition) by)\b ?", re.IGNORECASE)
_REFERENCE = re.compile(r"\{\{-?\s*(?:ref|source)\(\s*(?:['\"](\w+)['\"]\s*,\s*)?['\"](\w+)['\"]\s*\)\s*-?\}\}")
_FRAMES: dict[Role, str] = {
    "select": "It selects {}",
    "source": "It reads {}",
    "filter": "It keeps only rows where {}",
    "order": "It is sorted by {}",
    "group": "It is grouped by {}",
}


@dataclass
class _Level:
    """A query or a window. Other brackets, and CASE, only add to its depth."""

    role: Role
    scope: str
    is_named: bool = False
    depth: int = 0
    text: str = ""
    is_between: bool = False


@dataclass
class _Reader:
    levels: list[_Level] = field(default_factory=lambda: [_Level("", "")])
    found: list[Said] = field(default_factory=list)
    deletes: bool = False

    def take(self, token: str, space: str, is_query_ahead: bool) -> None:
        level, word = self.levels[-1], " ".join(token.lower().split())
        if word.startswith(("--", "/*", "{#", "{%")):
            if text := " ".join(token.strip("-/*{}#% \n").split()):
                self.found.append(Said(text, "code", text) if word.startswith("{%") else Said(text, "prose"))
        elif word == "(" and (is_query_ahead or level.text.lower().endswith("over")):
            self._open(level, space, is_query_ahead)
        elif word == ")" and not level.depth:
            self.end_clause("")
            if len(self.levels) > 1 and not self.levels.pop().is_named:
                self._add(token, "")
        else:
            if not level.depth:
                self._divide(level, word)
            level.depth = max(0, level.depth + (word in ("(", "[", "case")) - (word in (")", "]", "end")))
            level.is_between = word == "between" or (level.is_between and word != "and")
            self._add(token, space)

    def _open(self, level: _Level, space: str, is_query: bool) -> None:
        if name := _NAMES_A_QUERY.search(level.text) if is_query and not level.depth else None:
            if len(level.text.split()) > 3:  # "create view totals as"
                self.end_clause("")
            level.text = ""
            self.found.append(Said(f"In the step {name[1]}", "code", scope=name[1]))
        else:
            self._add("(", space)
        self.levels.append(_Level("", name[1] if name else level.scope, is_named=bool(name)))

    def _divide(self, level: _Level, word: str) -> None:
        self.deletes = word == "delete" or (self.deletes and word != ";")
        if word.endswith("join") and "_" not in word:
            self.end_clause("join")
        elif word in _ROLES:
            self.end_clause(_ROLES[word])
        elif word in ("and", "or") and not level.is_between and level.role != "join" and not _is_ddl(level):
            self.end_clause(level.role if level.role == "filter" else "condition")
        elif word in ("on", "when") and not level.role:
            self.end_clause("join" if word == "on" else "case")
        elif word == ",":
            level.role = level.role or "select"
            self.end_clause(level.role)

    def _add(self, token: str, space: str) -> None:
        """A subquery or window is part of the clause around it too."""
        for level in reversed(self.levels):
            level.text += space + " ".join(token.split())
            if level.is_named:
                break

    def end_clause(self, next_role: Role) -> None:
        level = self.levels[-1]
        code, role = in_words(_REFERENCE.sub(_table, level.text.strip(" ,;"))), level.role
        level.text, level.role = "", next_role
        code = code[lead.end() :] if (lead := _LEAD.match(code)) else code
        if role == "order" and not re.search(r"scending\b", code):
            code += " ascending"
        if re.search(r"\w", code) and code.lower() != "with":
            frame = _FRAMES.get(role, "{}")
            if self.deletes and role == "filter":  # it picks what goes, not what stays
                frame, role = "It deletes only rows where {}", "case"
            self.found.append(Said(frame.format(code), "code", code, role, level.scope))
            if len(branches := _BRANCH.findall(code)) > 1:
                alias = re.search(r"( as \w+)?$", code, re.IGNORECASE)
                named = (f"{branch}{alias[0] if alias else ''}" for branch in branches)
                self.found += [Said(branch, "code", branch, "case", level.scope) for branch in named]


def _is_ddl(level: _Level) -> bool:
    return level.text.strip().lower() == "create"  # … or replace


def clauses(sql: str) -> list[Said]:
    reader = _Reader()
    for token in _TOKEN.finditer(sql):
        space = " " * sql[token.start() - 1 : token.start()].isspace()
        reader.take(token[0], space, token[0] == "(" and bool(_QUERY_AHEAD.match(sql, token.end())))
    while reader.levels:
        reader.end_clause("")
        reader.levels.pop()
    return reader.found


def lines_of_code(text: str) -> list[Said]:
    """For any other language."""
    lines = (line.strip() for line in text.split("\n") if re.search(r"\w", line))
    return [
        Said(line.strip("#/ "), "prose")
        if line.startswith(("#", "//"))
        else Said(in_words(line), "code", in_words(line))
        for line in lines
    ]


def lines_of_yaml(text: str) -> list[Said]:
    """Each after the keys and names that it stands beneath."""
    found: list[Said] = []
    parents: list[tuple[int, str]] = []
    for line in (line for line in text.split("\n") if re.search(r"\w", line)):
        depth, own = len(line) - len(line.lstrip()), line.strip().removeprefix("- ")
        is_item = line.lstrip().startswith("- ")
        parents = [(at, name) for at, name in parents if at < depth or (at == depth and is_item and name[-1] == ":")]
        path = "" if own.startswith("#") else "".join(f"{name} " for _, name in parents[-3:])
        found += lines_of_code(path + own)
        if own.endswith(":") or (is_item and ": " in own):
            parents.append((depth, own.rpartition(": ")[2]))
    return found


def _table(reference: re.Match[str]) -> str:
    return ".".join(filter(None, reference.groups()))
