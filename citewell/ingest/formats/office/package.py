"""The XML parts of a Word or PowerPoint file, and the links between them.

Names lose their namespace, so that the strict, transitional, template and macro-enabled forms all read alike.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from citewell.ingest.describe import date_of
from citewell.ingest.formats import limits
from citewell.ingest.formats.values import CUT, UnreadableError
from citewell.ingest.formats.zips import ZIP_FAULTS, open_zip

TRUE = ("1", "true")  # as XML spells it
_TEMPLATE_TITLE = re.compile(
    r"(?:\w+[ -])?(?:do |de )?powerpoint(?:[ -]\w+)?|(?:word )?(?:document|presentation|slide) ?\d*|untitled|title"
    r"|no slide title|microsoft word - .*|.*\btemplate",
    re.IGNORECASE,
)
# What the blank files of python-docx and python-pptx say.
_TEMPLATE_DATES = ("2013-12-23T23:15:00Z", "2013-01-27T09:15:58Z")


@dataclass(frozen=True)
class _Link:
    kind: str  # such as "footnotes"
    target: str
    is_external: bool


class Part:
    """A file within the package. The package itself is the part with no name."""

    def __init__(self, package: "Package", name: str) -> None:
        self._package = package
        self.name = name
        self._links: dict[str, _Link] = {}
        folder, file = posixpath.split(name)
        if package.holds(listing := posixpath.join(folder, "_rels", f"{file}.rels")):
            for link in _parsed(package.read(listing)):
                target, is_external = link.get("Target", ""), link.get("TargetMode") == "External"
                if not is_external:
                    target = posixpath.normpath(posixpath.join("/", folder, target.replace("\\", "/"))).lstrip("/")
                self._links[link.get("Id", "")] = _Link(link.get("Type", "").rpartition("/")[2], target, is_external)

    def data(self) -> bytes:
        return self._package.read(self.name)

    def xml(self) -> Element:
        return _parsed(self.data())

    def linked(self, link_id: str | None) -> "Part | None":
        link = self._links.get(link_id or "")
        is_held = link is not None and not link.is_external and self._package.holds(link.target)
        return Part(self._package, link.target) if link and is_held else None

    def all_of(self, kind: str) -> Iterator["Part"]:
        return filter(None, (self.linked(link_id) for link_id, link in self._links.items() if link.kind == kind))

    def xml_of(self, kind: str) -> Element:
        """An empty element if there is no such part."""
        return next((part.xml() for part in self.all_of(kind)), Element("missing"))

    def address(self, link_id: str | None) -> str:
        link = self._links.get(link_id or "")
        return link.target if link and link.is_external else ""


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = open_zip(data)
        self._members = {_key(member.filename): member for member in self._archive.infolist()}
        root = Part(self, "")
        main = next(root.all_of("officeDocument"), None)
        if main is None:
            raise UnreadableError(CUT)
        self.main = main
        properties = root.xml_of("core-properties")
        title, modified = " ".join(properties.findtext("title", "").split()), properties.findtext("modified", "")
        self.title = "" if _TEMPLATE_TITLE.fullmatch(title[:200]) else title
        # Programs that keep no date write the first day of their calendar.
        self.updated = None if modified in _TEMPLATE_DATES or modified < "1990" else date_of({"modified": modified})

    def holds(self, name: str) -> bool:
        return _key(name) in self._members

    def read(self, name: str) -> bytes:
        try:
            return self._archive.read(self._members[_key(name)])
        except ZIP_FAULTS:
            raise UnreadableError(CUT) from None


def setting(element: Element | None, path: str, attribute: str = "val") -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else found.get(attribute, "")


def is_on(element: Element | None, path: str) -> bool:
    found = None if element is None else element.find(path)
    return found is not None and found.get("val") not in ("0", "false", "off")


def number(text: str | None, otherwise: int = 0) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,15}", text) else otherwise


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lower()


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    return name.rpartition(" ")[2]


@lru_cache(maxsize=4096)
def _attribute(name: str) -> str:
    """`r:id` becomes `r_id`, as it stands beside a plain `id`."""
    return f"r_{_local(name)}" if "/relationships " in name else _local(name)


def _parsed(data: bytes) -> Element:
    builder, depth = TreeBuilder(), 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        limits.NESTING.require(depth)
        builder.start(_local(name), {_attribute(key): value for key, value in attributes.items()})

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        element = builder.end(_local(name))
        if element.find("AlternateContent") is not None:
            element[:] = [chosen for child in element for chosen in _first_choice(child)]

    def refuse(*declaration: object) -> None:
        raise expat.ExpatError

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    try:
        parser.Parse(data, True)
    except expat.ExpatError:
        raise UnreadableError(CUT) from None
    return builder.close()


def _first_choice(element: Element) -> list[Element]:
    """The later choices repeat the first for older programs."""
    if element.tag != "AlternateContent":
        return [element]
    return next((list(choice) for choice in element if len(choice)), [])
