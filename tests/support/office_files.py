"""Builders of Word and PowerPoint files, and of the zips and compound files that hold Office data."""

import io
import struct
import zipfile

import docx
import pptx
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from PIL import Image

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    f'xmlns:r="{RELATIONSHIPS}"'
)
_END, _NONE = 0xFFFFFFFE, 0xFFFFFFFF


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def png():
    buffer = io.BytesIO()
    Image.new("RGB", (4, 4), "teal").save(buffer, "PNG")
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def rewritten(data, replacements):
    """The zip with {old bytes: new bytes} replaced in every member."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for old, new in replacements.items():
        members = {name: content.replace(old, new) for name, content in members.items()}
    return zipped(members)


def word_file(*paragraphs):
    """A paragraph that starts with "# " is a heading."""
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text.removeprefix("# "), "Heading 1" if text.startswith("# ") else None)
    return saved(document)


def add_word_xml(document, xml):
    """For what python-docx cannot write."""
    for element in list(parse_xml(f"<w:body {WORD_NAMESPACES}>{xml}</w:body>")):
        document.element.body.sectPr.addprevious(element)
    return document


def add_part(owner, name, kind, content):
    """Links a new part from a Word document's or a slide's own, and returns the link's id."""
    maker = Part if isinstance(owner, Part) else pptx.opc.package.Part
    uri = PackURI(name) if maker is Part else pptx.opc.packuri.PackURI(name)
    part = maker(partname=uri, content_type="application/xml", blob=content, package=owner.package)
    return owner.relate_to(part, f"{RELATIONSHIPS}/{kind}")


def add_word_notes(document, kind, texts_by_id):
    notes = "".join(
        f'<w:{kind} w:id="{note_id}"><w:p><w:r><w:{kind}Ref/></w:r><w:r><w:t>{text}</w:t></w:r></w:p></w:{kind}>'
        for note_id, text in texts_by_id.items()
    )
    content = f"<w:{kind}s {WORD_NAMESPACES}>{notes}</w:{kind}s>".encode()
    add_part(document.part, f"/word/{kind}s.xml", f"{kind}s", content)


def deck(*slides):
    """Each slide is (title, body) or (title, body, notes)."""
    presentation = pptx.Presentation()
    for title, body, *notes in slides:
        slide = presentation.slides.add_slide(presentation.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
        if notes:
            slide.notes_slide.notes_text_frame.text = notes[0]
    return presentation


def slides_file(*slides):
    return saved(deck(*slides))


def compound_file(tree):
    """An OLE file from {name: bytes, or a dict for a storage}. No installed library writes one of any shape."""
    sectors, small = _Sectors(512), _Sectors(64)
    entries = []

    def add(name, content, kind):
        entry = {"name": name, "kind": kind, "next": _NONE, "child": _NONE, "start": 0, "size": 0}
        entries.append(entry)
        position = len(entries) - 1
        if isinstance(content, dict):
            holder, link = entry, "child"
            for child in sorted(content, key=lambda child: (len(child), child.upper())):
                holder[link] = add(child, content[child], 1 if isinstance(content[child], dict) else 2)
                holder, link = entries[holder[link]], "next"
        else:
            entry.update(start=(small if len(content) < 4096 else sectors).add(content), size=len(content))
        return position

    add("Root Entry", tree, 5)
    entries[0].update(start=sectors.add(small.data), size=len(small.data))
    small_table = small.table()
    small_start = sectors.add(small_table)
    directory = b""
    for entry in entries:
        name = f"{entry['name']}\0".encode("utf-16-le")
        links = (_NONE, entry["next"], entry["child"])
        directory += struct.pack(
            "<64sHBB3I36xIQ", name, len(name), entry["kind"], 1, *links, entry["start"], entry["size"]
        )
    directory_start = sectors.add(directory)
    first, count = len(sectors.chain), len(sectors.chain) // 127 + 1
    sectors.chain += [0xFFFFFFFD] * count
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<8I", count, directory_start, 0, 4096, small_start, len(small_table) // 512, _END, 0)
    header += struct.pack(f"<{count}I", *range(first, first + count))
    return header.ljust(512, b"\xff") + sectors.data + sectors.table()


class _Sectors:
    def __init__(self, size):
        self.size, self.data, self.chain = size, b"", []

    def add(self, content):
        start, count = len(self.chain), -(-len(content) // self.size)
        if not count:
            return _END
        self.data += content.ljust(count * self.size, b"\0")
        self.chain += [*range(start + 1, start + count), _END]
        return start

    def table(self):
        packed = struct.pack(f"<{len(self.chain)}I", *self.chain)
        return packed + b"\xff" * (-len(packed) % 512)


def locators_of(converted, phrase):
    """Where the chunks that hold the phrase say that it is."""
    return sorted({chunk.locator for chunk in converted.chunks if phrase in chunk.text})
