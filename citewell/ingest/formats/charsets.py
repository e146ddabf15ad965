"""A file's bytes as text, whether or not it names its charset."""

import codecs
import re
from contextlib import suppress

from citewell.core.decoding import NotTextError, decode
from citewell.ingest.formats.values import UnreadableError

_DECLARED = re.compile(rb"<(?:\?xml[^<>]*encoding|meta[^<>]*charset)\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
# Names in use that Python does not know.
_ALIASES = {"x-sjis": "cp932", "windows-31j": "cp932", "iso-8859-8-i": "iso-8859-8", "windows-874": "cp874"}
# Programs name the standard and write its wider Windows form.
_WIDER = {
    "iso8859-1": "cp1252",
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


def codec_for(charset: str) -> str:
    """Raises LookupError if there is none."""
    name = codecs.lookup(_ALIASES.get(charset.lower(), charset)).name
    return _WIDER.get(name, name)


def declared_charset(markup: bytes) -> str | None:
    declared = _DECLARED.search(markup, 0, 8192)
    return declared[1].decode() if declared else None


def plain_text(data: bytes) -> str:
    try:
        return decode(data)
    except NotTextError as error:
        raise UnreadableError(str(error)) from None


def markup_text(data: bytes) -> str:
    """An editor that saves a page again leaves its declaration, so a byte order mark and valid UTF-8 outrank it."""
    charset = declared_charset(data)
    if charset and not data.startswith(codecs.BOM_UTF8) and (data.isascii() or not _is_utf8(data)):
        with suppress(LookupError, UnicodeError):
            codec = codec_for(charset)
            # A declaration that reads as ASCII is wrong about a charset in which it would not.
            if not codec.startswith("utf") and charset.encode().decode(codec) == charset:
                data = data.decode(codec).encode()
    return plain_text(data)


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
