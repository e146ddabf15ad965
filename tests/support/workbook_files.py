"""Builds workbooks, with and without macros."""

import io
import struct
import zipfile

import xlsxwriter

from tests.support.office_files import compound_file


def built_workbook(fill) -> bytes:
    """`fill` is given an XlsxWriter workbook."""
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"in_memory": True, "default_date_format": "d mmm yyyy"}) as book:
        fill(book)
    return saved.getvalue()


def workbook(sheets: dict[str, list[list]]) -> bytes:
    """Rows by sheet name. None leaves a cell empty, and a pair is a formula with its saved value."""
    return built_workbook(lambda book: [write_rows(book.add_worksheet(name), rows) for name, rows in sheets.items()])


def write_rows(sheet, rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, tuple):
                sheet.write_formula(row, column, cell[0], None, cell[1])
            elif cell is not None:
                sheet.write(row, column, cell)
    return sheet


def macro_workbook(modules: dict[str, str]) -> bytes:
    """An .xlsm file. Each module's source is given as the VBA editor shows it."""

    def fill(book):
        book.add_worksheet("Start").write("A1", "Press the button to refresh.")
        book.add_vba_project(io.BytesIO(vba_project(modules)), is_stream=True)

    return built_workbook(fill)


def with_parts(data: bytes, changes: dict) -> bytes:
    """The package with parts set to new content, or changed by a function of their text."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: old.read(name) for name in old.namelist()}
        for name, change in changes.items():
            parts[name] = change(parts[name].decode()) if callable(change) else change
        for name, content in parts.items():
            new.writestr(name, content)
    return saved.getvalue()


def vba_project(modules: dict[str, str]) -> bytes:
    return compound_file(vba_streams(modules))


def vba_streams(modules: dict[str, str]) -> dict:
    """The streams of [MS-OVBA], with source but no compiled code."""
    stored = {
        name: f'Attribute VB_Name = "{name}"\n{source}'.replace("\n", "\r\n").encode("cp1252")
        for name, source in modules.items()
    }
    sources = {name: _compressed(source) for name, source in stored.items()}
    return {
        "PROJECT": "".join(f"Module={name}\r\n" for name in modules).encode("cp1252"),
        "VBA": {"dir": _compressed(_directory(modules)), "_VBA_PROJECT": b"\xcc\x61\xff\xff\0\0\0", **sources},
    }


def _record(code, data=b""):
    return struct.pack("<HI", code, len(data)) + data


def _directory(modules):
    english = struct.pack("<I", 0x409)
    records = [
        *(_record(0x01, struct.pack("<I", 1)), _record(0x02, english), _record(0x14, english)),
        *(_record(0x03, struct.pack("<H", 1252)), _record(0x04, b"VBAProject")),
        *map(_record, (0x05, 0x40, 0x06, 0x3D)),
        *(_record(0x07, bytes(4)), _record(0x08, bytes(4)), _record(0x09, bytes(4)) + bytes(2)),
        *(_record(0x0C), _record(0x3C), _record(0x0F, struct.pack("<H", len(modules))), _record(0x13, b"\xff\xff")),
    ]
    for name in modules:
        narrow, wide = name.encode("cp1252"), name.encode("utf-16-le")
        records += [_record(0x19, narrow), _record(0x47, wide), _record(0x1A, narrow), _record(0x32, wide)]
        records += [_record(0x31, bytes(4)), _record(0x21), _record(0x2B)]
    return b"".join([*records, _record(0x10)])


def _compressed(data):
    """Literals only, in groups of eight behind a byte of flags."""
    container = b"\x01"
    for start in range(0, len(data), 3584):
        piece = data[start : start + 3584]
        tokens = b"".join(b"\0" + piece[at : at + 8] for at in range(0, len(piece), 8))
        container += struct.pack("<H", 0xB000 | len(tokens) - 1) + tokens
    return container
