"""Tells from a file's bytes whether it is what its name says, before any parser is given it."""

import io
import re
import struct
import zipfile
from dataclasses import dataclass
from pathlib import PurePosixPath

import olefile

from citewell.core.errors import LeftOutError
from citewell.ingest.formats.values import CUT, ENCRYPTED, RESTRICTED, Original, UnreadableError
from citewell.ingest.formats.zips import CONTENT_TYPES, ZIP_FAULTS, open_zip


@dataclass(frozen=True)
class _Kind:
    noun: str
    endings: str  # the names it may have, the usual one first
    advice: str = ""  # where renaming would not help

    def may_be_named(self, ending: str) -> bool:
        return ending in self.endings.split()


_WORKBOOK_ENDINGS = ".xlsx .xlsm .xltx .xltm .xlam .xls"
_PDF = _Kind("a PDF", ".pdf")
_WORD = _Kind("a Word document", ".docx .docm .dotx .dotm")
_SLIDES = _Kind("a PowerPoint presentation", ".pptx .pptm .ppsx .ppsm .potx .potm")
_WORKBOOK = _Kind("an Excel workbook", _WORKBOOK_ENDINGS)
_OLD_WORKBOOK = _Kind("an Excel 97-2003 workbook", f".xls {_WORKBOOK_ENDINGS}")
_MESSAGE = _Kind("an Outlook message", ".msg")
_ZIP = _Kind("a zip archive", ".zip")
_BINARY_WORKBOOK = _Kind("a binary Excel workbook (.xlsb)", ".xlsb", "open it in Excel and save it as .xlsx")
_OLD_WORD = _Kind("a Word 97-2003 document", ".doc .dot", "open it in Word and save it as .docx")
_OLD_SLIDES = _Kind("a PowerPoint 97-2003 presentation", ".ppt .pps", "open it in PowerPoint and save it as .pptx")
_OPEN_DOCUMENT = _Kind("an OpenDocument file", ".odt .ods .odp", "open it and save it as .docx, .xlsx or .pptx")
_RTF = _Kind("Rich Text (RTF)", ".rtf", "open it in Word and save it as .docx")
_OFFICE_XML = _Kind("an Office XML file", ".xml", "open it in Office and save it as .docx or .xlsx")
_HTML = _Kind("a web page", ".html .htm", "rename it to .html or, if it is a sign-in or error page, download it again")
_MIME = _Kind("a mail message or saved web page", ".eml .mht .mhtml .doc")
_TEXT = _Kind("plain text", ".txt", "rename it to .txt, or to .csv if it is a table")
_UNKNOWN = _Kind("data of another kind", "", "open it in the program that made it and save it again")
_SAVE_AS_PDF = "save it as a PDF to have its text recognised"

# Where a signature is all letters, a text could start with it too, so a byte that no text holds must follow.
_SIGNATURES = (
    (rb"\x1f\x8b\x08", _Kind("gzip data", ".gz .tgz", "unpack it")),
    (rb"\x89PNG\r\n", _Kind("a PNG picture", ".png", _SAVE_AS_PDF)),
    (rb"\xff\xd8\xff", _Kind("a JPEG picture", ".jpg .jpeg", _SAVE_AS_PDF)),
    (rb"GIF8[79]a.{0,8}[\0-\x08]", _Kind("a GIF picture", ".gif", _SAVE_AS_PDF)),
    (rb"II\*\0|MM\0\*", _Kind("a TIFF picture", ".tif .tiff", _SAVE_AS_PDF)),
    (rb"BM.{4}\0{4}", _Kind("a BMP picture", ".bmp", _SAVE_AS_PDF)),
    (rb"RIFF.{3}[\0-\x08]WEBP", _Kind("a WebP picture", ".webp", _SAVE_AS_PDF)),
    (rb"SQLite format 3\0", _Kind("a SQLite database", ".sqlite .sqlite3 .db", "query it with `citewell sql`")),
    (rb"PAR1\x15", _Kind("a Parquet table", ".parquet", "export what you need as .csv")),
    (rb"\x09[\0\x02\x04\x08][\x04-\x10]\0.[\0-\x06][\x05\x10\x20\x40\0][\0\x01]", _OLD_WORKBOOK),
    (rb"%PDF-\d\.\d[ \t]*[\r\n]+(?:%[^\r\n]*[\r\n]+)*\s*\d+ \d+ obj", _PDF),
    (rb"\{\\rtf1 ?\\", _RTF),
)
_STREAMS = {
    "worddocument": _OLD_WORD,
    "powerpoint document": _OLD_SLIDES,
    "workbook": _OLD_WORKBOOK,
    "book": _OLD_WORKBOOK,
    "__properties_version1.0": _MESSAGE,
}
_MAIN_PARTS = (
    (rb"sheet\.binary\.macroEnabled\.main", _BINARY_WORKBOOK),
    (rb"(?:wordprocessingml|ms-word)[\w.]*\.main\+xml", _WORD),
    (rb"(?:presentationml|ms-powerpoint)[\w.]*\.main\+xml", _SLIDES),
    (rb"(?:spreadsheetml|ms-excel)[\w.]*\.main\+xml", _WORKBOOK),
)
_USUAL_PARTS = {"word/document.xml": _WORD, "ppt/presentation.xml": _SLIDES, "xl/workbook.xml": _WORKBOOK}
_NEVER_TEXT = (_PDF, _WORD, _SLIDES, _WORKBOOK, _MESSAGE, _ZIP)
_NEVER_A_PAGE = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".ipynb")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+(?:ext-.*\s+)*oid sha256:[0-9a-f]{64}\s+size \d+\s*")
_PAGE = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body|table|meta)[\s>]", re.S)
_MAIL_HEADER = re.compile(r"^(?:mime-version|content-type|message-id|received|subject|from|to): ?\S", re.MULTILINE)
_HEAD = 4096


def require_as_named(original: Original) -> None:
    data, ending = original.data, PurePosixPath(original.name).suffix.lower()
    if ending == ".gz":
        return
    if len(data) < _HEAD and _LFS_POINTER.fullmatch(data):
        raise UnreadableError("it is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if ending == ".doc":
        if _kind_of_text(data) is not _MIME:
            raise LeftOutError("the .doc format is not read; open it in Word and save it as .docx")
        return
    is_binary = any(kind.may_be_named(ending) for kind in _NEVER_TEXT)
    if is_binary and not data:
        raise UnreadableError("it is empty (0 bytes); download or save it again")
    kind = _PDF if ending == ".pdf" and _has_pdf_header(data) else _kind_by_signature(data)
    if kind is None and is_binary:
        kind = _kind_of_text(data)
    elif kind is None and ending in _NEVER_A_PAGE and _is_whole_page(data):
        kind = _HTML
    if kind is not None and not kind.may_be_named(ending):
        advice = kind.advice or f"rename it to {kind.endings.split()[0]}"
        raise UnreadableError(
            f"it {f'is named {ending}' if ending else 'has no ending'} but holds {kind.noun}; {advice}"
        )


def _kind_by_signature(data: bytes) -> _Kind | None:
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")):
        return _kind_of_zip(open_zip(data))
    if data.startswith(olefile.MAGIC):
        return _kind_of_compound_file(data)
    head = data[:_HEAD]
    return next((kind for signature, kind in _SIGNATURES if re.match(signature, head, re.DOTALL)), None)


def _kind_of_zip(archive: zipfile.ZipFile) -> _Kind:
    names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    try:
        if CONTENT_TYPES in names:
            types = archive.read(names[CONTENT_TYPES])
            by_name = (kind for name, kind in _USUAL_PARTS.items() if name in names)
            by_type = (kind for main_part, kind in _MAIN_PARTS if re.search(main_part, types))
            return next(by_name, None) or next(by_type, _ZIP)
        if "mimetype" in names and "meta-inf/manifest.xml" in names:
            return _OPEN_DOCUMENT
    except ZIP_FAULTS:
        raise UnreadableError(CUT) from None
    return _ZIP


def _kind_of_compound_file(data: bytes) -> _Kind:
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as compound:
            paths = [[name.lower() for name in path] for path in compound.listdir(storages=True)]
            sectors = compound.fat  # type: ignore[attr-defined]
            is_cut = any(len(sectors) <= following < olefile.MAXREGSECT for following in sectors)
    except (OSError, ValueError, IndexError, OverflowError, struct.error, RecursionError):
        raise UnreadableError(CUT) from None
    names = {path[0] for path in paths}
    if any(path[0].endswith("dataspaces") and "drm" in path[-1] for path in paths):
        raise UnreadableError(RESTRICTED)
    if "encryptedpackage" in names:
        raise UnreadableError(ENCRYPTED)
    if is_cut or not names:
        raise UnreadableError(CUT)
    return next((kind for name, kind in _STREAMS.items() if name in names), _UNKNOWN)


def _kind_of_text(data: bytes) -> _Kind:
    head = _lowered_head(data)
    if _PAGE.match(head):
        return _HTML
    if re.match(r"from |[\w-]+:", head.lstrip()) and len(_MAIL_HEADER.findall(head.lstrip().partition("\n\n")[0])) > 1:
        return _MIME
    if "<?mso-application" in head or "urn:schemas-microsoft-com:office:spreadsheet" in head:
        return _OFFICE_XML
    return _UNKNOWN if re.search(r"[\0-\x08]", head) else _TEXT


def _is_whole_page(data: bytes) -> bool:
    return bool(_PAGE.match(_lowered_head(data))) and data[-_HEAD:].rstrip().lower().endswith(b"</html>")


def _lowered_head(data: bytes) -> str:
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data[:_HEAD].decode(encoding, "replace").replace("\r\n", "\n").lower()


def _has_pdf_header(data: bytes) -> bool:
    """Readers allow a few stray bytes before it. A zip may hold a PDF as it is, that early."""
    return b"%PDF-" in data[:1024] and not data.startswith(b"PK")
