"""The columns, tables and values that a claim about code names, and what it says each is used for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell.agents.checking.details import Detail, Text, parsed
from citewell.agents.checking.polarity import any_of
from citewell.agents.checking.quantities import Quantity
from citewell.agents.checking.said import Role, Said, tokens_of
from citewell.core.moments import blanked
from citewell.core.names import is_file_name
from citewell.core.words import STOP_WORDS

_CUES: dict[Role, re.Pattern[str]] = {
    "filter": any_of(
        r"filter\w* keep\w* kept restrict\w* limited exclud\w+ (?:leaves?|left)_out requir\w+ whose unless "
        r"where(?!_(?:it|there)_(?:used|had|was)) "
        r"only_if ha(?:s|ve)_to must (?:rows|records)_with(?:out)? conditions? checks? tests comparison"
    ),
    "join": any_of(r"join\w* match(?:es|ed|ing)_(?:on|using|by|to|with) brings_in"),
    "order": any_of(
        r"order(?:s|ed|ing)?_by orders_the order_of sort\w* arrang\w+ rank(?:s|ed)_(?:\w+_){0,3}by \w+est_+first"
    ),
    "group": any_of(r"group(?:s|ed|ing)?_(?:\w+_){0,2}by partition\w*_by"),
    "source": any_of(r"reads? (?:built|based|draws)_on inputs?(?!_column) (?:rows|data|selects?|pulls?|built)_from"),
    "select": any_of(
        r"renam(?:es|ed(?=_(?:to|as))) alias\w* exposes? becomes (?:comes|taken|derived)_from sums? averages? "
        r"(?:highest|lowest|maximum|minimum|largest|smallest)_value holds comput\w+ calculat\w+ a_select"
    ),
}
_A_PLACE = re.compile(r"\W* (?:cte|step|model|subquery|query|file|view|job)\b", re.IGNORECASE)
_WITHIN = re.compile(r"\b(?:in|of|from|for) (?:the )?`?$", re.IGNORECASE)
_A_COLUMN = re.compile(r"\b(?:on|by|tests|column|called|whose|involving) `?$")
# An ordinary word is a name only where it stands as one.
_BEFORE_A_NAME = re.compile(
    r"(?:^|, |\b(?:of|on|by|to|with|from|whose|where|its|no|column|called|name|it|have|had|using|largest|smallest"
    r"|[a-z]{3,}(?:e[sd]|ts|ins)) )$"
)
_AFTER_A_NAME = re.compile(r"\W*$|,| (?:column|holds|becomes|comes|first|under|against|values?|was|has)\b")
_KEYWORDS = tokens_of(
    "select case then end null true false join left inner order group limit ascending descending greater less least "
    "most one plus minus over rows row between interval"
)
_NO_VALUES = tokens_of("second minute hour day week month quarter year row")
_PASSIVE = re.compile(r"`?(?: column)? (?:is|are|was|were|has to|must|in the)\b")
_NEXT_GROUP = re.compile(
    r"[;,](?! (?:de|a)scending)|\b(?:and(?! calls)|or|but|while|then|so|less|minus|for(?= \w+ed\b))\b"
)
_TABLE = re.compile(r"(?:^|\b(?:from|join) )([\w.\"]+)", re.IGNORECASE)
_ALIAS = re.compile(r"\bas \"?(\w+)\"?$", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    detail: Detail
    is_table: bool = False

    @property
    def name(self) -> str:
        return re.sub("[ -]", "_", self.detail.text.rpartition(".")[2].casefold())

    def is_in(self, code: str) -> bool:
        if self.detail.value:
            return parsed(code).gives(self.detail)
        return self.name in tokens_of(code) or bool(parsed(code).places_of(self.detail))


@dataclass(frozen=True)
class Group:
    """Things that the claim says stand together in one clause."""

    role: Role
    mentions: tuple[Mention, ...]


@dataclass(frozen=True)
class CodeClaim:
    claim: Text
    statements: Sequence[Said]

    @cached_property
    def clauses(self) -> list[Said]:
        """Those of the steps that the claim names, if it names any."""
        code = [said for said in self.statements if said.code]
        steps = {d.text.casefold() for d in self._candidates if _A_PLACE.match(self.claim.text, d.end)}
        if re.search(r"\b(?:final|outer|main) (?:select|query)\b", self.claim.text) and "final" not in self._steps:
            steps.add("")
        return [said for said in code if said.scope.casefold() in steps] or code

    @cached_property
    def edits(self) -> list[Said]:
        """Empty unless the evidence is a diff."""
        return [said for said in self.statements if said.before or said.after]

    @cached_property
    def mentions(self) -> list[Mention]:
        return [mention for group in self.groups for mention in group.mentions]

    @cached_property
    def groups(self) -> list[Group]:
        named = blanked(self.claim.text, [(d.start, d.end) for d in self._candidates])
        cues = sorted((m.start(), role) for role, cue in _CUES.items() for m in cue.finditer(named))
        groups: list[Group] = []
        for detail in self._candidates:
            role = self._role_of(detail, cues)
            if role == "select" and Mention(detail).name in self._tables - self._columns:
                role = "source"
            if not (mention := self._mention(detail, role)):
                continue
            last = groups[-1] if groups else None
            if last and last.role == role and not _NEXT_GROUP.search(named, last.mentions[-1].detail.end, detail.start):
                groups[-1] = Group(role, (*last.mentions, mention))
            else:
                groups.append(Group(role, (mention,)))
        return groups

    @cached_property
    def _code(self) -> str:
        return "\n".join(said.code for said in self.statements)

    @cached_property
    def _steps(self) -> set[str]:
        return {said.scope.casefold() for said in self.statements if said.code}

    @cached_property
    def _tables(self) -> set[str]:
        sources = (said.code for said in self.statements if said.role in ("source", "join"))
        return {name for code in sources for table in _TABLE.findall(code) for name in tokens_of(table)} | self._steps

    @cached_property
    def _columns(self) -> set[str]:
        selected = (re.sub(r"\w+\.", "", said.code) for said in self.statements if said.role == "select")
        return {name for code in selected for name in tokens_of(code)}

    @cached_property
    def _candidates(self) -> list[Detail]:
        details = [
            detail for detail in self.claim.details if detail.kind != "name" or Mention(detail).is_in(self._code)
        ]
        details += self._spoken_names(details)
        return sorted([*details, *self._plain_names(details)], key=lambda detail: detail.start)

    def _spoken_names(self, details: Sequence[Detail]) -> list[Detail]:
        """As "health score" for `health_score`, and "gold" for 'gold'."""
        values = {value.lower() for value in re.findall(r"'([A-Za-z_]{3,})'", self._code)} - _NO_VALUES - STOP_WORDS
        names = sorted({name for name in tokens_of(self._code) if "_" in name.strip("_")} | values, key=len)[::-1]
        rest = blanked(self.claim.text, [(detail.start, detail.end) for detail in details])
        said = [name.replace("_", "[ -]") for name in names if name.split("_")[0] in rest.lower()]
        found = re.finditer(rf"\b(?:{'|'.join(said)})\b", rest, re.IGNORECASE) if said else ()
        return [Detail("name", match[0], *match.span()) for match in found]

    def _plain_names(self, details: Sequence[Detail]) -> Iterator[Detail]:
        text, known = self.claim.text, tokens_of(self._code) | self._steps
        for word in re.finditer(r"\b[A-Za-z]+\b", blanked(text, [(detail.start, detail.end) for detail in details])):
            rest, lower = text[word.end() :], word[0].lower()
            if lower in self._steps and _A_PLACE.match(rest):
                yield Detail("name", word[0], *word.span())
            elif lower in known and lower not in STOP_WORDS and lower not in _KEYWORDS:
                ends = _AFTER_A_NAME.match(rest) or "".join(rest.split()[:1]) in STOP_WORDS
                if rest.startswith((" column", " in place of", " instead of")) or (
                    ends and _BEFORE_A_NAME.search(text[: word.start()])
                ):
                    yield Detail("name", word[0], *word.span())

    def _role_of(self, detail: Detail, cues: Sequence[tuple[int, Role]]) -> Role:
        if earlier := [role for position, role in cues if position < detail.start]:
            return earlier[-1]
        if not cues or _NEXT_GROUP.search(self.claim.text, detail.end, cues[0][0]):
            return ""
        # In "revenue excludes tests", revenue is what the filter serves, not what it tests.
        aliases = {alias.casefold() for said in self.clauses for alias in _ALIAS.findall(said.code)}
        is_served = detail.text.casefold() in aliases and not any(
            Mention(detail).is_in(said.code) for said in self.clauses if said.role == cues[0][1]
        )
        is_subject = _PASSIVE.match(self.claim.text, detail.end) and not is_served
        return cues[0][1] if cues[0][1] == "select" or is_subject else ""

    def _is_only_a_setting(self, detail: Detail, role: Role) -> bool:
        """As "orders" and "revenue" are in "refunded orders are left out of revenue": no clause need name them."""
        mention, before = Mention(detail), self.claim.text[: detail.start]
        if role == "filter" and mention.name in map(alias_of, self.clauses) and _WITHIN.search(before):
            return True
        roles = {said.role for said in self.clauses if mention.is_in(f"{said.code} {said.before}")}
        if detail.kind != "name" or not any(said.role for said in self.clauses):
            return False
        is_edited = any(mention.is_in(f"{said.before} {said.after}") for said in self.clauses)
        return not is_edited and (roles == {""} or (roles == {"source"} and role not in ("source", "join", "select")))

    def _mention(self, detail: Detail, role: Role) -> Mention | None:
        text = self.claim.text
        before, mention = text[: detail.start], Mention(detail)
        is_a_function = any(
            re.match(rf"(?:def|class) {re.escape(mention.name)}\b", s.code) for s in self.statements if s.kind == "code"
        )
        if is_file_name(detail.text) or _A_PLACE.match(text, detail.end) or is_a_function:
            return None
        if (
            isinstance(detail.value, Quantity)
            and detail.value.is_loose
            and (text[detail.end :].strip(". ") or detail.text == "first")
        ):
            return None
        if detail.value and any(parsed(s.text).places_of(detail) for s in self.statements if s.kind == "field"):
            return None if detail.kind != "number" else mention if mention.is_in(self._code) else None
        if not mention.is_in(self._code):
            return mention if detail.kind == "literal" and role and _A_COLUMN.search(before) else None
        if self._is_only_a_setting(detail, role):
            return None
        if detail.value or mention.name not in self._tables:
            return mention
        is_setting = role not in ("source", "join") and (_WITHIN.search(before) or not before.strip("`"))
        return None if is_setting and not re.search(r"\b(?:use|value) of `?$", before) else Mention(detail, True)


def alias_of(clause: Said) -> str:
    return alias[1].casefold() if (alias := _ALIAS.search(clause.code)) else ""
