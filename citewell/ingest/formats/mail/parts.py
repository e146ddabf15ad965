"""Sorts the parts of a MIME message into bodies, attachments and pictures."""

import base64
import binascii
import email
import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message
from email.policy import Compat32

from citewell.ingest.formats import limits
from citewell.ingest.formats.charsets import declared_charset
from citewell.ingest.formats.mail.signed import signed_content
from citewell.ingest.formats.mail.text import decoded, header_text, unflowed
from citewell.ingest.formats.values import RESTRICTED, Attachment, UnreadableError
from citewell.ingest.formats.web.html import to_markdown

_PGP_MESSAGE = re.compile(
    r"^-----BEGIN PGP MESSAGE-----[^-]*(?:-(?!----)[^-]*)*-----END PGP MESSAGE-----", re.MULTILINE
)
_CONTENT_ID = re.compile(r"cid:([^\s\"'>)]+)")
_SIGNATURES = ("pkcs7-signature", "pgp-signature")


class _AsWritten(Compat32):
    """Headers stay text. The newer policy parses each by its grammar, which real mail breaks."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value if value.isascii() else decoded(value.encode("utf-8", "surrogateescape"), None)


_POLICY = _AsWritten(mangle_from_=False, max_line_length=None)


def parse(data: bytes) -> Message:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decoded(data, "utf-16").encode()
    try:
        return email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_POLICY)
    except RecursionError:
        limits.NESTING.require(float("inf"))
        raise


@dataclass(frozen=True)
class Body:
    text: str
    html: str = ""  # what `text` is the Markdown of, if it is not plain


@dataclass
class Parts:
    is_page: bool  # a saved web page's other parts are its styles, scripts and pictures
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    pictures: list[bytes] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    encryption: str = ""
    _shown_ids: set[str] = field(default_factory=set)
    _count: int = 0

    def read(self, message: Message) -> None:
        self.bodies = self._sort(message, 0)
        if self.encryption and not self.bodies:
            raise UnreadableError(f"it is encrypted ({self.encryption}); save a decrypted copy from your mail program")
        if self.encryption:
            self.notices.append(f"a part of it is encrypted ({self.encryption}) and is not read")

    def _sort(self, part: Message, depth: int) -> list[Body]:
        self._count += 1
        limits.MEMBERS.require(self._count)
        limits.NESTING.require(depth)
        kind, name = part.get_content_type(), _file_name(part)
        if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in part.defects):
            self.notices.append("it is cut short, so its last part may be incomplete; download or save it again")
        if kind == "multipart/encrypted":
            self.encryption = "PGP"
        elif name.lower().endswith(".rpmsg"):
            raise UnreadableError(RESTRICTED)
        elif kind.endswith("pkcs7-mime") or name.lower() == "smime.p7m":
            if (content := signed_content(_bytes(part))) is not None:
                return self._sort(parse(content), depth + 1)
            self.encryption = "S/MIME"
        elif kind in ("message/rfc822", "message/global"):
            self._attach_message(part, name)
        elif kind.startswith("message/"):  # a delivery report is blocks of header lines
            return [Body("\n\n".join(map(_header_lines, _children(part))))]
        elif part.is_multipart():
            choices = [self._sort(child, depth + 1) for child in _children(part)]
            if kind == "multipart/alternative":  # HTML keeps the tables that its plain twin flattens
                return max(
                    reversed(choices), key=lambda bodies: (any(b.html for b in bodies), bool(bodies)), default=[]
                )
            return [body for bodies in choices for body in bodies]
        elif not kind.endswith(_SIGNATURES):
            return self._leaf(part, name)
        return []

    def _leaf(self, part: Message, name: str) -> list[Body]:
        kind, data = part.get_content_type(), _bytes(part)
        is_attached = part.get_content_disposition() == "attachment"
        # A multipart whose boundary never appears is all text.
        is_text = kind in ("text/plain", "text/html", "text/enriched") or kind.startswith("multipart/")
        if is_text and not is_attached and (not name or self.is_page):
            body = self._html(data, part) if kind == "text/html" else self._plain(data, part)
            return [body] if body.text.strip() else []
        is_shown = part.get("content-id", "").strip("<> ") in self._shown_ids
        is_picture = kind.startswith("image/") or (is_shown and name.lower().endswith((".png", ".jpg", ".gif")))
        if (is_picture and (is_shown or not is_attached)) or (self.is_page and not is_attached):
            if not kind.startswith(("text/", "font/")) and "svg" not in kind and "script" not in kind:
                self.pictures.append(data)
        else:
            self.attachments.append(Attachment(name or f"attachment{mimetypes.guess_extension(kind) or '.bin'}", data))
        return []

    def _html(self, data: bytes, part: Message) -> Body:
        html = decoded(data, part.get_content_charset() or declared_charset(data))
        self._shown_ids.update(_CONTENT_ID.findall(html))
        return Body(to_markdown(html), html)

    def _plain(self, data: bytes, part: Message) -> Body:
        text, count = _PGP_MESSAGE.subn("", decoded(data, part.get_content_charset()))
        if count:
            self.encryption = "PGP"
        if str(part.get_param("format")).lower() == "flowed":
            text = unflowed(text, str(part.get_param("delsp")).lower() == "yes")
        return Body(text)

    def _attach_message(self, part: Message, name: str) -> None:
        for inner in _children(part):
            data = inner.as_bytes()
            # The standard forbids encoding an attached message, but some programs do.
            if part.get("content-transfer-encoding", "").strip().lower() == "base64":
                with suppress(binascii.Error):
                    data = base64.b64decode(data)
            stem = name or re.sub(r"[/\\]", "-", header_text(inner.get("subject")))[:100] or "message"
            self.attachments.append(Attachment(stem if stem.lower().endswith(".eml") else f"{stem}.eml", data))


def _children(part: Message) -> list[Message]:
    payload = part.get_payload()
    return [child for child in payload if isinstance(child, Message)] if isinstance(payload, list) else []


def _bytes(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _file_name(part: Message) -> str:
    return re.split(r"[/\\]", header_text(part.get_filename()))[-1]


def _header_lines(block: Message) -> str:
    return "\n".join(f"{name}: {header_text(value)}" for name, value in block.items())
