"""Outlook messages. Each is rebuilt in MIME form, so that it reads exactly as its .eml would."""

import io
import mimetypes
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime

import compressed_rtf
import olefile
from oxmsg.domain import constants as pid
from oxmsg.domain.encodings import encoding_from_codepage
from oxmsg.domain.model import UnrecognizedCodePageError, UnsupportedEncodingError
from oxmsg.storage import Storage

from citewell.core.words import well_formed
from citewell.ingest.formats import limits
from citewell.ingest.formats.mail import mail_rtf
from citewell.ingest.formats.mail.eml import convert_mail
from citewell.ingest.formats.mail.parts import parse
from citewell.ingest.formats.mail.text import decoded, header_text
from citewell.ingest.formats.values import CUT, Converted, Original, UnreadableError

# The bytes before the first fixed-size property.
_FILE_HEADER, _EMBEDDED_HEADER, _ROW_HEADER = 32, 24, 8
_RECIPIENT_KINDS = {"To": (1, 0x0E04), "Cc": (2, 0x0E03), "Bcc": (3, 0x0E02)}  # and where their names alone are kept
# Name, SMTP address and native address: of the person it was sent for, then of the one who sent it.
_AUTHORS = ((0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F))
_RECIPIENT = (0x3001, 0x39FE, 0x3003)
_RECIPIENT_KIND, _DELIVERED, _RTF, _CONTENT_ID, _SHORT_NAME, _IS_HIDDEN = 0x0C15, 0x0E06, 0x1009, 0x3712, 0x3704, 0x7FFE
_FLAGS, _SHOWN_IN_BODY = 0x3714, 4
_EMBEDDED = "__substg1.0_3701000D"
_MAIL_CLASSES = ("ipm.note", "ipm.post", "ipm.stickynote", "report.")


def convert(original: Original) -> Iterator[Converted]:
    try:
        with olefile.OleFileIO(io.BytesIO(original.data)) as compound:
            item = _Item(Storage.from_ole(compound), _FILE_HEADER, None)
    except (OSError, RecursionError):
        raise UnreadableError(CUT) from None
    notices: list[str] = []
    converted = convert_mail(_as_mime(item, notices, 0), original)
    yield replace(converted, notices=tuple(dict.fromkeys((*notices, *converted.notices))))


class _Item:
    """The properties of a message, recipient or attachment. `oxmsg.Message` fails on a wrong code page."""

    def __init__(self, storage: Storage, header_size: int, charset: str | None) -> None:
        self.storage = storage
        self._streams = {stream.name.upper(): stream.bytes_ for stream in storage.streams}
        table = self._streams.get("__PROPERTIES_VERSION1.0", b"")[header_size:]
        self._fixed = dict(struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16]))
        self.body_charset = _charset(self.number(pid.PID_INTERNET_CODEPAGE))
        self.charset = _charset(self.number(pid.PID_MESSAGE_CODEPAGE)) or charset or self.body_charset

    def number(self, name: int) -> int:
        return int(self._fixed.get(name, 0)) & 0xFFFFFFFF

    def time(self, name: int) -> datetime | None:
        with suppress(OverflowError):
            moment = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=self._fixed.get(name, 0) // 10)
            return moment if 1970 < moment.year < 4500 else None  # Outlook's "none" is the year 4501
        return None

    def data(self, name: int, form: int = pid.PTYP_BINARY) -> bytes | None:
        return self._streams.get(f"__SUBSTG1.0_{name:04X}{form:04X}")

    def text(self, name: int) -> str:
        if wide := self.data(name, pid.PTYP_STRING):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        return decoded((self.data(name, pid.PTYP_STRING8) or b"").rstrip(b"\0"), self.charset)

    def mailbox(self, name: int, *addresses: int) -> str:
        """Exchange's own addresses (`/O=…`) mean nothing to a reader."""
        shown = self.text(name).strip("' ")
        address = next((text for text in map(self.text, addresses) if "@" in text and text[0] != "/"), "")
        return f"{shown} <{address}>" if shown and address and shown != address else shown or address

    def rows(self, storages: Iterator[Storage]) -> list["_Item"]:
        return [_Item(storage, _ROW_HEADER, self.charset) for storage in storages]


def _charset(code_page: int) -> str | None:
    with suppress(UnrecognizedCodePageError, UnsupportedEncodingError):
        return encoding_from_codepage(code_page)
    return None


def _as_mime(item: _Item, notices: list[str], depth: int) -> Message:
    limits.NESTING.require(depth)
    message = MIMEMultipart(boundary=f"=_part_{depth}_=")  # fixed, so that the same file gives the same bytes
    for name, value in _headers(item).items():
        if value := " ".join(well_formed(value).split()):
            message[name] = value if value.isascii() else Header(value, "utf-8").encode()
    if not (kind := item.text(pid.PID_MESSAGE_CLASS) or "IPM.Note").lower().startswith(_MAIL_CLASSES):
        notices.append(f"it holds an Outlook item ({kind}) whose own fields, such as times and places, are not read")
    attachments = item.rows(item.storage.iter_attachment_storages())
    # A signed or encrypted message keeps its whole MIME form as its one attachment. Its body is a copy or a stand-in.
    if not (".smime" in kind.lower() and len(attachments) == 1):
        text, subtype = _body(item, notices)
        message.attach(MIMEText(well_formed(text), subtype, "utf-8"))
    for attachment in attachments:
        if (part := _attachment(attachment, notices, depth)) is not None:
            message.attach(part)
    return message


def _headers(item: _Item) -> dict[str, str]:
    transport = parse(item.text(pid.PID_TRANSPORT_MESSAGE_HEADERS).encode())
    sent = item.time(pid.PID_CLIENT_SUBMIT_TIME) or item.time(_DELIVERED)
    authors = (item.mailbox(*author) for author in _AUTHORS)
    headers = {
        "Subject": item.text(pid.PID_SUBJECT),
        "From": header_text(transport.get("from")) or next(filter(None, authors), ""),
        # The header keeps the sender's time zone, and so the day as the sender saw it.
        "Date": transport.get("date") or (format_datetime(sent) if sent else ""),
    }
    recipients = item.rows(item.storage.iter_recipient_storages())
    for name, (kind, listed) in _RECIPIENT_KINDS.items():
        people = (row.mailbox(*_RECIPIENT) for row in recipients if (row.number(_RECIPIENT_KIND) & 3 or 1) == kind)
        headers[name] = ", ".join(filter(None, people)) or item.text(listed)
    return headers


def _body(item: _Item, notices: list[str]) -> tuple[str, str]:
    if html := decoded((item.data(pid.PID_HTML) or b"").rstrip(b"\0"), item.body_charset) or item.text(pid.PID_HTML):
        return html, "html"
    plain, rtf = item.text(pid.PID_BODY), ""
    if packed := item.data(_RTF):
        try:
            rtf = compressed_rtf.decompress(packed).decode("cp1252", "replace")
        except Exception:  # the library raises nothing narrower
            if not plain.strip():
                notices.append("its Rich Text body is damaged and is not read; save the message again")
    if mail_rtf.wraps_html(rtf):
        return mail_rtf.unwrapped(rtf), "html"
    return plain if plain.strip() else mail_rtf.unwrapped(rtf), "plain"


def _attachment(row: _Item, notices: list[str], depth: int) -> Message | None:
    name = row.text(pid.PID_ATTACH_LONG_FILENAME) or row.text(_SHORT_NAME) or row.text(pid.PID_DISPLAY_NAME)
    for storage in row.storage.storages:
        if storage.name == _EMBEDDED and any(stream.name.startswith("__properties") for stream in storage.streams):
            return MIMEMessage(_as_mime(_Item(storage, _EMBEDDED_HEADER, row.charset), notices, depth + 1))
    data, kind = row.data(pid.PID_ATTACH_DATA_BINARY), row.text(pid.PID_ATTACH_MIME_TAG).lower()
    if data is None:
        notices.append(f"the attachment {name or 'with no name'} is a link or an embedded object, and is not read")
        return None
    if kind == "multipart/signed":
        return parse(data)
    part = MIMEApplication(data)
    for stated in (mimetypes.guess_type(name)[0] or "", kind):
        if re.fullmatch(r"image/[a-z.+-]+|application/(?:x-)?pkcs7-mime", stated):
            part.replace_header("Content-Type", stated)
    disposition = "inline" if row.number(_IS_HIDDEN) & 1 or row.number(_FLAGS) & _SHOWN_IN_BODY else "attachment"
    part.add_header("Content-Disposition", disposition, filename=("utf-8", "", well_formed(name)))
    if (content_id := "".join(row.text(_CONTENT_ID).split())) and content_id.isascii():
        part["Content-ID"] = content_id
    return part
