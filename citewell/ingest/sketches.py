"""MinHash, to find the few stored texts that a new one may be a copy of."""

import hashlib
import zlib
from itertools import pairwise

import numpy as np

from citewell.core.boilerplate import without_boilerplate
from citewell.core.index import Sketch
from citewell.core.likeness import Wording, says_the_same

# Buckets are stored, so the hash functions are fixed here rather than left to a library's next release.
# With 6 bands of 2, texts that share 70% of their word pairs meet in a bucket 98 times in 100.
_BANDS, _ROWS = 6, 2
_FACTORS = np.frombuffer(hashlib.shake_128(b"citewell").digest(8 * _BANDS * _ROWS), "<u8") | np.uint64(1)


def sketch_of(text: str, is_prose: bool) -> Sketch:
    """In code, and in a few words, every word tells: there only boilerplate may differ."""
    wording = Wording(text)
    if not (is_prose and wording.is_long_enough):
        own = _own(text)
        return Sketch((_bucket(own.encode()),), lambda other: _own(other) == own)
    pairs = np.array([zlib.crc32(f"{a} {b}".encode()) for a, b in pairwise(wording.tokens)], np.uint64)
    least = np.outer(_FACTORS, pairs).min(axis=1).astype("<u8").reshape(_BANDS, _ROWS)
    # With the invariants in each bucket, a thousand tickets from one template are not each other's candidates.
    buckets = tuple(_bucket(wording.invariants.encode() + band.tobytes()) for band in least)
    return Sketch(buckets, lambda other: says_the_same(wording, Wording(other)))


def _own(text: str) -> str:
    return "\n".join(line.rstrip() for line in without_boilerplate(text).split("\n")).strip("\n")


def _bucket(key: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little", signed=True)
