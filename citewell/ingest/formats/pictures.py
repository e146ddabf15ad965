"""Gives each picture a chunk, to which a model's description can be tied."""

import hashlib
from dataclasses import replace
from io import BytesIO

from PIL import Image

from citewell.core.document import PICTURE, Chunk
from citewell.ingest.formats.values import Converted

MOST_PICTURES = 200
_SMALLEST_SIDE = 80  # icons and rules are smaller
_LONGEST_SIDE = 1280


def with_picture_chunks(converted: Converted) -> Converted:
    chunks: dict[str, Chunk] = {}
    left_out = 0
    for number, picture in enumerate(converted.pictures, 1):
        text = f"[Picture {hashlib.sha256(picture.data).hexdigest()[:12]}]"
        if text in chunks:
            continue
        jpeg = _as_jpeg(picture.data) if len(chunks) < MOST_PICTURES else None
        left_out += jpeg is None
        if jpeg:
            locator = ", ".join(filter(None, (picture.place.locator, f"picture {number}")))
            chunks[text] = Chunk(text, PICTURE, 0, 0, "", locator, picture.place.fragment, False, jpeg)
    notices = [f"{left_out} of its pictures will not be described: they are drawings, damaged or too many"]
    return replace(
        converted,
        chunks=(*converted.chunks, *chunks.values()),
        pictures=(),
        notices=(*converted.notices, *notices * bool(left_out)),
    )


def _as_jpeg(data: bytes) -> bytes | None:
    """Empty for a picture too small to tell anything, and None for one that cannot be read."""
    try:
        # Other formats, such as EPS, would be handed to outside programs.
        image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "JPEG2000"))
        if min(image.size) < _SMALLEST_SIDE:
            return b""
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        on_white.convert("RGB").save(jpeg := BytesIO(), "JPEG", quality=85)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return jpeg.getvalue()
