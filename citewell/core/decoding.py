"""Bytes as people save them, to text with plain line ends."""

import codecs

import charset_normalizer

from citewell.core.errors import CitewellError

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class NotTextError(CitewellError):
    """The bytes are not text in any known encoding."""


def decode(data: bytes) -> str:
    # A stray NUL, as fixed-width exports leave, does not make a file binary.
    if data.count(b"\0") > len(data) // 1000 + (len(data) > 20) and not data.startswith(_WIDE_MARKS):
        raise NotTextError("it holds binary data, not text; if it is text, save it as UTF-8")
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError:
        # Short Western text fits many code pages equally well, so the likeliest is asked for first.
        match = (
            charset_normalizer.from_bytes(data, cp_isolation=["utf_16", "utf_32", "cp1252"]).best()
            or charset_normalizer.from_bytes(data).best()
        )
        if match is None:
            raise NotTextError("its encoding is unknown; save it as UTF-8") from None
        text = str(match)
    return text.removeprefix("\ufeff").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
