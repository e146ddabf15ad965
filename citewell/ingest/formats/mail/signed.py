"""The message within an S/MIME signature that wraps it. The signature itself is not checked."""

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_CONTENT = bytes.fromhex("06092a864886f70d010701a0")  # the type "data", and the tag that then holds it
_OCTETS, _PIECES = 0x04, 0x24


def signed_content(data: bytes) -> bytes | None:
    """None if it is not signed data, which leaves encrypted data."""
    start = data.find(_CONTENT, 0, 512)
    if _SIGNED_DATA not in data[:32] or start < 0:
        return None
    position, _ = _contents_at(data, start + len(_CONTENT) - 1)
    if data[position : position + 1] == bytes([_PIECES]):
        position, _ = _contents_at(data, position)
    pieces = []
    while data[position : position + 1] == bytes([_OCTETS]):
        start, length = _contents_at(data, position)
        position = start + length
        pieces.append(data[start:position])
    return b"".join(pieces)


def _contents_at(data: bytes, tag: int) -> tuple[int, int]:
    """Where the contents of the BER value with this tag start, and their length (0 if it is left open)."""
    first = int.from_bytes(data[tag + 1 : tag + 2])
    if first < 0x80:
        return tag + 2, first
    start = tag + 2 + first - 0x80
    return start, int.from_bytes(data[tag + 2 : start])
