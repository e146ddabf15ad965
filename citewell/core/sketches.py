"""MinHash, to find the few stored texts that a new one may be a copy of."""

import hashlib
import unicodedata
import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from citewell.core.boilerplate import without_boilerplate
from citewell.core.likeness import Wording, says_the_same

# Buckets are stored, so the hash functions are fixed here rather than left to a library's next release.
# With 6 bands of 2, texts that share 70% of their word pairs meet in a bucket 98 times in 100.
_BANDS, _ROWS = 6, 2
_FACTORS = np.frombuffer(hashlib.shake_128(b"citewell").digest(8 * _BANDS * _ROWS), "<u8") | np.uint64(1)
_WORDS_OF_AN_ANCHOR = 10


class Sketch:
    """Texts that may be copies of this one share one of its `buckets`, and those that start or end alike an anchor."""

    def __init__(self, text: str, is_prose: bool) -> None:
        self._wording = wording = Wording(text)
        # In code, and in a few words, every word tells: there only boilerplate may differ.
        self._is_exact = not (is_prose and wording.is_long_enough)
        if self._is_exact:
            self.buckets, self.anchors = [_bucket(_own(text).encode())], []
            return
        tokens = wording.tokens
        pairs = np.array([zlib.crc32(f"{a} {b}".encode()) for a, b in pairwise(tokens)], np.uint64)
        least = np.outer(_FACTORS, pairs).min(axis=1).astype("<u8").reshape(_BANDS, _ROWS)
        # With the invariants in each bucket, a thousand tickets from one template are not each other's candidates.
        self.buckets = [_bucket(wording.invariants.encode() + band.tobytes()) for band in least]
        ends = (tokens[:_WORDS_OF_AN_ANCHOR], tokens[-_WORDS_OF_AN_ANCHOR:])
        self.anchors = [_bucket(" ".join(end).encode()) for end in ends]

    def is_copy_of(self, other: str) -> bool:
        if self._is_exact:
            return _own(other) == _own(self._wording.text)
        words, held = set(map(str.casefold, self._wording.tokens)), unicodedata.normalize("NFC", other).casefold()
        if 3 * sum(word in held for word in words) < 2 * len(words):  # most candidates end here, before they are parsed
            return False
        return says_the_same(self._wording, Wording(other))


def most_alike(text: str, others: Sequence[str]) -> int | None:
    """The position of the one that holds most of the text's word pairs, if that is at least half of them."""
    own, *theirs = (set(pairwise(Wording(each).tokens)) for each in (text, *others))
    shared = [len(own & pairs) for pairs in theirs]
    return shared.index(max(shared)) if shared and 2 * max(shared) >= len(own) > 0 else None


def _own(text: str) -> str:
    return "\n".join(line.rstrip() for line in without_boilerplate(text).split("\n")).strip("\n")


def _bucket(key: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little", signed=True)
