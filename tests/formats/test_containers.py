import gzip
import io
import sqlite3
import string
import struct

import openpyxl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from citewell.core.errors import LeftOutError
from citewell.ingest.formats import limits
from citewell.ingest.formats.containers import require_as_named
from citewell.ingest.formats.pdf.file import open_pdf
from citewell.ingest.formats.values import Original, UnreadableError
from citewell.ingest.formats.zips import open_zip
from tests.support.mail_files import PLAIN, mail, outlook_file
from tests.support.office_files import compound_file, rewritten, saved, slides_file, word_file, zipped


def pdf():
    canvas = Canvas(io.BytesIO())
    canvas.drawString(72, 720, "Refunds")
    return canvas.getpdfdata()


def picture(form):
    buffer = io.BytesIO()
    Image.new("RGB", (300, 300)).save(buffer, form)
    return buffer.getvalue()


def old_workbook():
    book = xlwt.Workbook()
    book.add_sheet("Rates").write(0, 0, "rate")
    return saved(book)


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table orders (id)")
    return connection.serialize()


WHOLE = {
    "a.pdf": pdf(),
    "a.docx": word_file("Refunds"),
    "a.pptx": slides_file(("Refunds", "Net")),
    "a.xlsx": saved(openpyxl.Workbook()),
    "a.xls": old_workbook(),
    "a.msg": outlook_file({PLAIN: "Refunds"}),
    "a.zip": zipped({"a.txt": "Refunds"}),
}
PAGE = b"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n"
BINARY_TYPES = '<Types><Override ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/></Types>'


def refusal(name, data):
    """Empty if the file passes."""
    try:
        require_as_named(Original(name, data))
        if name.lower().endswith(".pdf"):
            open_pdf(data).close()
    except UnreadableError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_file_passes_and_an_empty_or_cut_one_is_named(name):
    data = WHOLE[name]
    assert refusal(name, data) == refusal(name.upper(), data) == ""
    assert "empty (0 bytes)" in refusal(name, b"")
    assert "cut short" in refusal(name, data[: len(data) // 2])


def test_a_pdf_may_have_stray_bytes_around_it_but_no_unfinished_revision():
    assert refusal("a.pdf", b"\xef\xbb\xbf\n" + pdf() + b"\0" * 5000) == ""
    assert "cut short" in refusal("a.pdf", pdf() + b"9 0 obj\n<< /Length")


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.docx", WHOLE["a.pdf"], "it is named .docx but holds a PDF; rename it to .pdf"),
        ("a.txt", WHOLE["a.pdf"], "holds a PDF"),
        ("notes", WHOLE["a.pdf"], "it has no ending but holds a PDF"),
        ("a.pdf", WHOLE["a.docx"], "rename it to .docx"),
        ("a.docx", WHOLE["a.pptx"], "rename it to .pptx"),
        ("a.csv", WHOLE["a.xlsx"], "rename it to .xlsx"),
        ("a.csv", WHOLE["a.xls"], "rename it to .xls"),
        ("a.eml", WHOLE["a.msg"], "rename it to .msg"),
        ("a.msg", bytes(mail("Hello")), "rename it to .eml"),
        ("a.xlsx", WHOLE["a.zip"], "rename it to .zip"),
        ("a.xlsx", zipped({"[Content_Types].xml": BINARY_TYPES}), "(.xlsb); open it in Excel and save it as .xlsx"),
        ("a.docx", zipped({"mimetype": "x", "META-INF/manifest.xml": "<m/>"}), "OpenDocument"),
        ("a.docx", compound_file({"WordDocument": b"x"}), "Word 97-2003"),
        ("a.pptx", compound_file({"PowerPoint Document": b"x"}), "PowerPoint 97-2003"),
        ("a.docx", rb"{\rtf1\ansi Refunds}", "RTF"),
        ("a.xls", b"<table><tr><td>1</td></tr></table>", "rename it to .html"),
        ("a.xls", b'<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>', "Office XML"),
        ("a.xls", "sku\tprice\n".encode("utf-16"), "plain text"),
        ("a.pdf", PAGE, "sign-in or error page"),
        ("a.csv", PAGE, "a web page"),
        ("a.json", gzip.compress(b"{}"), "gzip"),
        ("a.sql", database(), "SQLite"),
        ("a.csv", b"PAR1\x15\x04\x15\x10\x00PAR1", "Parquet"),
        ("a.pdf", bytes(range(256)), "data of another kind"),
        *(("a.pdf", picture(form), f"a {form} picture") for form in ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WebP")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mislabelled_file_is_told_by_its_bytes(name, data, expected):
    assert expected in refusal(name, data)


@pytest.mark.parametrize("name", ["a.xlsx", "a.pdf", "a.csv", "a.doc"])
def test_a_git_lfs_pointer_says_how_to_get_the_file(name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1200\n"
    assert "git lfs pull" in refusal(name, pointer.encode())


@pytest.mark.parametrize("name", ["a.xlsx", "a.xlsm", "a.xltx", "a.xltm", "a.xlam", "a.xls"])
def test_any_workbook_passes_under_any_workbook_ending(name):
    assert refusal(name, WHOLE["a.xls"]) == refusal(name, WHOLE["a.xlsx"]) == ""


@pytest.mark.parametrize(
    "text",
    [
        "",
        "PAR1,PAR2\n1,2",
        "%PDF-1.7 starts a PDF",
        "GIF89a is a format",
        "BM,sales\n",
        "PK,name\n",
        "\tx\n",
        "<html></html>",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_that_starts_like_another_format_passes(text, encoding):
    assert refusal("a.md", text.encode(encoding)) == ""


@settings(max_examples=50)
@given(
    st.text(string.printable + "é€ÿ売"),
    st.sampled_from([".md", ".csv", ".json", ".html", ".sql", ""]),
)
def test_no_text_is_refused(text, ending):
    assert refusal(f"a{ending}", text.encode()) == ""


def test_encrypted_files_are_named():
    spaces = {"TransformInfo": {"StrongEncryptionTransform": {"\x06Primary": b"x"}}}
    locked = {"EncryptionInfo": b"x", "EncryptedPackage": b"x" * 5000, "\x06DataSpaces": spaces}
    assert refusal("a.docx", compound_file(locked)) == "it is encrypted; save a copy without the password"
    locked["\x06DataSpaces"] = {"TransformInfo": {"DRMEncryptedTransform": {"\x06Primary": b"x"}}}
    assert "rights management" in refusal("a.xlsx", compound_file(locked))
    archive = bytearray(WHOLE["a.zip"])
    archive[archive.index(b"PK\x01\x02") + 8] |= 1
    assert "encrypted" in refusal("a.zip", bytes(archive))


def test_doc_passes_only_as_mime_and_gz_always():
    assert refusal("page.doc", b"Date: today\r\nMIME-Version: 1.0\r\nContent-Type: multipart/related\r\n\r\n") == ""
    assert refusal("a.jsonl.gz", WHOLE["a.pdf"]) == ""
    with pytest.raises(LeftOutError, match=r"save it as \.docx"):
        require_as_named(Original("a.doc", compound_file({"WordDocument": b"x"})))


def test_zip_limits_are_applied_without_unpacking(monkeypatch):
    archive = bytearray(WHOLE["a.zip"])
    struct.pack_into("<I", archive, archive.index(b"PK\x01\x02") + 24, 501 * limits.MEGABYTE)
    assert "limit of 500 MB unpacked" in refusal("a.zip", bytes(archive))
    monkeypatch.setattr(limits, "MEMBERS", limits.Limit(2, "files within it"))
    assert open_zip(zipped({"a": "1", "b": "2"})).read("b") == b"2"
    assert "limit of 2 files" in refusal("a.zip", zipped({"a": "", "b": "", "c": ""}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_refused_in_a_part_but_not_in_an_archived_file(encoding):
    xml = f'<!--{" " * 9000}--><!DOCTYPE a [<!ENTITY rate "7">]><a>&rate;</a>'.encode(encoding)
    assert "XML entities" in refusal("a.docx", zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": xml}))
    assert refusal("a.zip", zipped({"a.xml": xml})) == ""
    assert refusal("a.docx", rewritten(WHOLE["a.docx"], {b"Refunds": b"<![CDATA[<!ENTITY a 'b'>]]>"})) == ""
