"""Glossaries in Markdown: tables, a section for each term, list items and definition lists."""

import re
from dataclasses import dataclass, field

from citewell.lineage.declarations import Declared, TermFacts
from citewell.lineage.declared.glossary_table import header_roles, row_terms
from citewell.lineage.declared.glossary_titles import may_name_glossary, surely_names_glossary
from citewell.lineage.declared.markdown_blocks import Heading, Prose, Table, blocks_of, front_matter_title, plain
from citewell.lineage.declared.term_fields import role_of, term_of

_HEADING = re.compile(r"(?m)^ {0,3}#{1,6}[ \t]+(.{1,200})$|^(.{1,200})\n(?:===+|---+)[ \t]*$")
_TABLE_HEADER = re.compile(r"(?m)^(.{0,500}\|.{0,500})\n[ \t]*\|?[ \t]*:?-+:?[ \t]*\|")
_LEGAL = re.compile(
    r"(?i)\b(?:terms (?:of (?:service|use|sale)|(?:and|&) conditions)|licen[cs]e|agreement|privacy policy)\b"
)
_SEPARATOR = r"(?:\s*[:–—]\s*|\s+(?:--?|=)\s+)"
_MARKED_ITEM = re.compile(
    rf"(?P<mark>\*\*|__|`|\*)(?P<name>[^*`]{{1,120}}?)(?P<colon>\s*[:.–—])?(?P=mark)(?P<more>\s*\([^()]{{1,80}}\))?"
    rf"(?P<separator>{_SEPARATOR})?\s*(?P<text>.*)"
)
_PLAIN_ITEM = re.compile(r"(?P<name>[^:.!?\s](?:[^:!?]{0,80}?))(?::(?:\s+|$)|\s*—\s*|\s+(?:--?|–|=)\s+)(?P<text>.*)")
_SYNONYM_SENTENCE = re.compile(
    r"(?i)(?:^|(?<=[.;] ))[*_]*(?:also known as|also called|synonyms?[*_]*:|aka)[*_:]* ([^.]{1,120})(?:\.|$)"
)
_ASIDE = re.compile(
    r"(?i)(?:notes?|examples?|see also|see|related(?: terms)?|sources?|references?|links?|caveats?|warning|tip|todo"
    r"|status|(?:last )?(?:updated|reviewed)|usage|details|context|history|category|type|units?|grain|why it matters)"
)
_NO_TERM = re.compile(
    r"(?i)(?:\w|\w ?[-–] ?\w|(?:table of )?contents|index|introduction|overview|about\b.*|how to\b.*|purpose"
    r"|contributing|change ?log|further reading|.*\?|.* terms)"
)
_SQL_ROLES = frozenset({"table", "column", "measure", "time", "filter"})
_SENTENCE = re.compile(r"[A-Z][^`_=(]*\.")
_LONGEST_NAME = 8  # words


def looks_like_markdown_glossary(stem: str, text: str) -> bool:
    headings = [plain(one or other) for one, other in _HEADING.findall(text)]
    if surely_names_glossary(stem):
        return True
    is_hinted = any(map(may_name_glossary, (stem, front_matter_title(text), *headings))) or any(
        header_roles([plain(cell) for cell in row.strip().strip("|").split("|")], is_announced=False)
        for row in (_TABLE_HEADER.findall(text) if "|" in text else ())
    )
    # Contracts define terms too, and many pages have a heading that only links to the glossary.
    return is_hinted and not _LEGAL.search(" ".join(headings[:1])) and bool(read_markdown_glossary(stem, text).terms)


def read_markdown_glossary(stem: str, text: str) -> Declared:
    page = _Page(is_glossary=may_name_glossary(stem) or may_name_glossary(front_matter_title(text)))
    blocks = blocks_of(text)
    has_title = sum(isinstance(block, Heading) and block.level == 1 for block in blocks) == 1
    for position, block in enumerate(blocks):
        if isinstance(block, Heading):
            page.heading(block, is_title=has_title and block.level == 1)
        elif isinstance(block, Table):
            page.table(block)
        elif page.scope is not None:
            following = blocks[position + 1] if position + 1 < len(blocks) else None
            page.prose(block, is_defined_next=isinstance(following, Prose) and following.text.startswith(": "))
    terms = [*page.table_terms, *(term for draft in page.drafts if (term := draft.term()))]
    return Declared(terms=tuple(sorted(terms, key=lambda term: term.lines)), problems=tuple(page.problems))


@dataclass
class _Draft:
    name: str
    first: int
    last: int
    depth: int = 0  # of the list it is an item of, or of its heading
    sentences: list[str] = field(default_factory=list)
    fields: list[tuple[str, str]] = field(default_factory=list)
    open_role: str = ""  # of a label whose value is on the lines that follow
    is_group: bool = False

    def add(self, role: str, text: str, line: int) -> None:
        self.last = line
        if role in ("", "definition", "description"):
            self.sentences.append(text)
        elif text:
            self.fields.append((role, text.removesuffix(".") if text.count(".") == 1 or "`" in text else text))

    def term(self) -> TermFacts | None:
        definition = plain(" ".join(filter(None, self.sentences)))
        synonyms = [("synonym", re.sub(r"\s+or\s+", ", ", found)) for found in _SYNONYM_SENTENCE.findall(definition)]
        if self.is_group or not (definition or self.fields):
            return None
        fields = [("term", self.name), ("definition", definition), *self.fields, *synonyms]
        return term_of(fields, (self.first, self.last))


class _Page:
    def __init__(self, is_glossary: bool) -> None:
        self.scope: int | None = 0 if is_glossary else None  # the level of the heading that opened the glossary
        self.drafts: list[_Draft] = []
        self.table_terms: list[TermFacts] = []
        self.problems: list[str] = []
        self._section: _Draft | None = None
        self._item: _Draft | None = None
        self._skipped_level: int | None = None

    def heading(self, heading: Heading, is_title: bool) -> None:
        name, section = heading.text.removesuffix(":"), self._section
        self._item = self._skipped_level = None
        if self.scope is not None and heading.level <= self.scope:
            self.scope = None
        if section and heading.level > section.depth and (role_of(name) or _ASIDE.fullmatch(name)):
            section.open_role = role_of(name) or "aside"
            return
        if section and heading.level > section.depth:
            self._mark_group()
        self._section = None
        if may_name_glossary(name):
            self.scope = heading.level if self.scope is None else self.scope
        elif re.fullmatch(r"(?i)see also|references|further reading|contributing|change ?log|how to\b.*", name):
            self._skipped_level = heading.level
        elif self.scope is not None and not is_title and _is_name(name) and not _NO_TERM.fullmatch(name):
            self._section = _Draft(name, heading.line, heading.line, heading.level)
            self.drafts.append(self._section)

    def table(self, table: Table) -> None:
        section = self._section
        is_announced = self.scope is not None and self._skipped_level is None
        roles = header_roles(table.header, is_announced)
        if section and len(table.header) == 2 and all(role_of(cells[0]) for _, cells in table.rows):
            for (_, line), (label, value) in table.rows:
                section.add(role_of(label), value, line)
            return
        if not roles and is_announced and len(table.header) == 2 and not (section and section.sentences):
            roles = ["term", "definition"]
        if roles:
            if (
                section
                and "column" in roles
                and "table" not in roles
                and re.fullmatch(r"[\w.`]*[_.`][\w.`]*", section.name)
            ):
                # A data dictionary puts the columns of each table under its name.
                roles, rows = ["table", *roles], [(lines, [section.name, *cells]) for lines, cells in table.rows]
            else:
                rows = table.rows
                self._mark_group()
            self.table_terms += row_terms(roles, rows, self.problems)

    def prose(self, line: Prose, is_defined_next: bool) -> None:
        if self._skipped_level is not None:
            return
        item = self._item
        is_within_item = item is not None and (not line.starts_block or line.depth > item.depth)
        if item and line.text.startswith(": "):
            line, is_within_item = Prose(line.text[2:].strip(), line.line, line.depth, starts_block=False), True
        elif is_defined_next and _is_name(plain(line.text)):
            self._open_item(plain(line.text), "", line)
            return
        name, text, is_marked = _labelled(line.text)
        is_sibling = item is not None and line.starts_block and 0 < line.depth <= item.depth
        holder = None if is_sibling else item or self._section
        role = role_of(name) if name else ""
        if role in _SQL_ROLES and is_marked and line.starts_block and _SENTENCE.fullmatch(text) and not self._section:
            holder = None  # a term that happens to be called Table or Filter
        if holder and (role not in ("", "term", "name", "metric") or _ASIDE.fullmatch(name)):
            holder.add(role, plain(text) if role else line.text, line.line)
            holder.open_role = "" if text else role
        elif name and not _ASIDE.fullmatch(name) and self._starts_item(line, text, is_marked, is_within_item):
            self._open_item(name, text, line)
        elif item and (is_within_item or not (item.sentences or is_sibling)):
            self._continue(item, line)
        else:
            self._item = None
            if self._section:
                self._continue(self._section, line)

    def _starts_item(self, line: Prose, text: str, is_marked: bool, is_within_item: bool) -> bool:
        section, item = self._section, self._item
        if item and line.depth > item.depth and item.sentences:
            return False  # a point within a definition
        if is_marked:
            return True
        if not text or (is_within_item and line.depth and not line.starts_block):
            return False
        return section is None or (line.depth > 0 and (not section.sentences or _introduces(section)))

    def _open_item(self, name: str, text: str, line: Prose) -> None:
        self._mark_group()
        self._item = _Draft(name, line.line, line.line, line.depth, [text] if text else [])
        self.drafts.append(self._item)

    def _mark_group(self) -> None:
        if self._section and _introduces(self._section):
            self._section.is_group = True

    @staticmethod
    def _continue(draft: _Draft, line: Prose) -> None:
        draft.add(draft.open_role, plain(line.text) if draft.open_role else line.text, line.line)


def _introduces(section: _Draft) -> bool:
    """Text above further terms may define their heading, or only lead in to them."""
    opening = " ".join(section.sentences)
    return not section.fields and (
        not opening or bool(re.search(r"(?i)\b(?:terms|words|definitions|below|following)\b", opening))
    )


def _is_name(text: str) -> bool:
    return 0 < len(text.partition("(")[0].split()) <= _LONGEST_NAME


def _labelled(text: str) -> tuple[str, str, bool]:
    """The name that a line starts with, what it says of it, and whether the name is set off by markup."""
    if match := _MARKED_ITEM.match(text):
        is_bold = len(match["mark"]) == 2
        name = plain(match["name"] + (match["more"] or ""))
        says_more = is_bold and (not match["text"] or match["text"].startswith(("is ", "are ", "means ", "refers ")))
        if (match["colon"] or match["separator"] or says_more) and _is_name(name):
            return name, match["text"], is_bold
    if (match := _PLAIN_ITEM.match(plain(text))) and len(match["name"].partition("(")[0].split()) <= 5:
        return match["name"].strip(), match["text"], False
    return "", text, False
