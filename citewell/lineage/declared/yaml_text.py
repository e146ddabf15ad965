"""YAML from anyone's repository: bounded in depth and in what its aliases expand to."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from citewell.core.errors import CitewellError, one_line
from citewell.lineage.declared.entries import Entry, as_list, problem

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 100
_MAX_REPEATED = 20_000_000  # what aliases may repeat, in characters
_VALUE_SIZE = 10  # so that empty values count too
_MAX_REPAIRS = 20
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
# Controls that YAML forbids, and characters that it alone takes for line ends.
_UNREADABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class _YamlError(CitewellError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(problem(line, cause))
        self.line = line


def load_yaml(text: str) -> Any:
    """One document as plain values, with YAML's numbers and booleans."""
    text = _UNREADABLE.sub(" ", text)
    _Builder(text).documents()  # the C composer has no bounds of its own: deep nesting ends the process
    loader = _Loader(text)
    try:
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except (ValueError, KeyError, AttributeError) as error:  # a value that is not what it looks like: 2026-02-30
        line = next((node.start_mark.line + 1 for node in reversed(loader.recursive_objects)), 1)
        raise _YamlError(line, f"a value cannot be read ({one_line(error, 80)}); put it in quotes") from None


def load_entries(text: str, is_section: Callable[[str], bool], problems: list[str]) -> list[Any]:
    """Every document, with mappings as entries and scalars as written. A broken entry loses only itself."""
    lines = _UNREADABLE.sub(" ", text).split("\n")
    for _ in range(_MAX_REPAIRS):
        builder = _Builder("\n".join(lines))
        try:
            documents = builder.documents()
        except _YamlError as error:
            problems.append(str(error))
            if not _blank_entry(lines, error.line - 1, is_section):
                return []
        else:
            problems.extend(builder.repeated_keys)
            return documents
    problems.append(problem(1, "the file has too many YAML errors for any of it to be used; correct those named"))
    return []


def _blank_entry(lines: list[str], broken: int, is_section: Callable[[str], bool]) -> bool:
    """Empties all of the entry around a line: a metric without its broken filter would state something else."""
    written = [(number, _depth(line)) for number, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
    for position, ((number, _), (_, below)) in enumerate(pairwise(written)):
        if re.match(r" *\t\s*- ", lines[number]):  # a tab has no width, so the next line shows where the item stands
            written[position] = (number, below if below % 1 else below - 1.5)
    around: list[tuple[int, float]] = []
    for number, depth in written:
        if number <= broken:
            around = [*(outer for outer in around if outer[1] < depth), (number, depth)]
    sections = [level for level, (number, _) in enumerate(around) if _opens_section(lines[number], is_section)]
    if not (inside := around[sections[-1] + 1 if sections else 0 :]):
        return False
    first, depth = inside[0]
    beyond = next((number for number, other in written if number > broken and other <= depth), len(lines))
    lines[first:beyond] = [""] * (beyond - first)
    return True


def _opens_section(line: str, is_section: Callable[[str], bool]) -> bool:
    key, colon, rest = line.partition(":")
    return bool(colon) and not rest.partition("#")[0].strip() and is_section(key.strip())


def _depth(line: str) -> float:
    """A list may start in its key's own column, and is still beneath it."""
    content = line.lstrip()
    return len(line[: -len(content)].expandtabs()) + (0.5 if content[:2].strip() == "-" else 0)


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> _YamlError:
    # An unclosed quote or bracket is noticed far below the place to correct.
    is_unclosed = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
    mark = (error.context_mark if is_unclosed else None) or error.problem_mark
    line = min(mark.line + 1, text.rstrip().count("\n") + 1) if mark else 1
    return _YamlError(line, f"this is not valid YAML ({one_line(error.problem or '', 120)}); check quotes and indents")


@dataclass(frozen=True)
class _Built:
    value: Any
    first: int
    last: int
    size: int  # with its aliases expanded
    height: int = 0
    text: str | None = None  # of a scalar: as a key, even NULL is a word


class _Builder:
    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, _Loader)
        self._anchors: dict[str, _Built] = {}
        self._repeated = 0
        self.repeated_keys: list[str] = []

    def documents(self) -> list[Any]:
        try:
            return [self._build(event, 0).value for event in self._events if isinstance(event, yaml.NodeEvent)]
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, self._text) from None

    def _build(self, event: Any, depth: int) -> _Built:
        first = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            built = self._alias(event.anchor or "", first)
        elif isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
            built = _Built(value, first, self._last_line(event), len(event.value) + _VALUE_SIZE, text=event.value)
        else:
            built = self._collection(event, depth) if depth <= _MAX_DEPTH else _Built(None, first, first, 0)
        if depth + built.height > _MAX_DEPTH:
            raise _YamlError(first, f"the YAML is nested more than {_MAX_DEPTH} deep; flatten it")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = built
        return built

    def _last_line(self, event: Any) -> int:
        first: int = event.start_mark.line + 1
        if getattr(event, "style", "") in ("|", ">"):  # a block takes in the empty lines after it
            return first + self._text[event.start_mark.index : event.end_mark.index].rstrip().count("\n")
        return int(event.end_mark.line + 1)

    def _alias(self, name: str, line: int) -> _Built:
        if (target := self._anchors.get(name)) is None:
            raise _YamlError(line, f"the alias *{name[:40]} has no anchor before it; define one or quote the text")
        self._repeated += target.size
        if self._repeated > _MAX_REPEATED:
            raise _YamlError(line, "the YAML aliases expand to too much text; use fewer of them")
        return _Built(target.value, line, line, target.size, target.height, target.text)

    def _collection(self, start: Any, depth: int) -> _Built:
        parts: list[_Built] = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            parts.append(self._build(event, depth + 1))
        first = start.start_mark.line + 1
        last = parts[-1].last if parts and not start.flow_style else self._last_line(event)
        is_list = isinstance(start, yaml.SequenceStartEvent)
        value = [part.value for part in parts] if is_list else self._entry(parts, first, last)
        size = _VALUE_SIZE + sum(part.size for part in parts)
        return _Built(value, first, last, size, 1 + max((part.height for part in parts), default=0))

    def _entry(self, parts: list[_Built], first: int, last: int) -> Entry:
        entry = Entry(lines=(first, last))
        merged: list[Any] = []
        for key, part in zip(parts[::2], parts[1::2], strict=True):
            if key.text == "<<":
                merged += as_list(part.value)
            elif key.text:
                if key.text in entry and entry[key.text] != part.value:
                    cause = f"'{key.text[:60]}' is given again on line {key.first}, which replaces this; keep one"
                    self.repeated_keys.append(problem(entry.lines_of(key.text)[0], cause))
                entry[key.text] = part.value
                entry.key_lines[key.text] = (key.first, max(key.first, part.last))
        for other in merged:
            if isinstance(other, Entry):
                entry.update({name: value for name, value in other.items() if name not in entry})
        return entry
