"""The contents of files: one call each, or one tarball where many are wanted."""

import asyncio
import io
import tarfile
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress

from citewell.connectors.errors import RateLimitedError, SourceError
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.github.trees import Blob
from citewell.core.errors import TooLargeError
from citewell.lineage.file_versions import blob_id

_RAW = {"Accept": "application/vnd.github.raw+json"}
_CALLS_BEFORE_A_TARBALL = 20
_LARGEST_TARBALL = 128 * 2**20
_LARGEST_UNPACKED = 256 * 2**20
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def is_lfs_pointer(data: bytes) -> bool:
    return len(data) < 1024 and data.startswith(_LFS_POINTER)


async def read_blob(api: Api, repo: Repo, sha: str, limit: int) -> bytes:
    data = (await api.send("GET", repo.target("/git/blobs/{}", sha), headers=_RAW, file_limit=limit)).content
    if blob_id(data) != sha:
        raise api.unexpected("the file that was asked for")
    return data


class Blobs:
    """Of one commit. Nothing says beforehand how many will be asked for, so the first few are fetched singly."""

    def __init__(self, api: Api, repo: Repo, commit: str, tree: Mapping[str, Blob], wanted: Collection[str]) -> None:
        self._api = api
        self._repo = repo
        self._commit = commit
        self._wanted = {path: tree[path] for path in wanted}
        is_small = sum(blob.size for blob in tree.values()) <= _LARGEST_UNPACKED
        self._may_unpack = is_small and len(wanted) >= 2 * _CALLS_BEFORE_A_TARBALL
        self._calls = 0
        self._unpacked: dict[str, bytes] = {}
        self._unpacking = asyncio.Lock()

    async def read(self, sha: str, limit: int) -> bytes:
        async with self._unpacking:
            self._calls += 1
            if self._may_unpack and self._calls > _CALLS_BEFORE_A_TARBALL:
                self._may_unpack = False
                self._unpacked = await self._from_tarball()
        return self._unpacked[sha] if sha in self._unpacked else await read_blob(self._api, self._repo, sha, limit)

    async def _from_tarball(self) -> dict[str, bytes]:
        try:
            packed = await self._api.download(self._repo.target("/tarball/{}", self._commit), _LARGEST_TARBALL)
        except RateLimitedError:
            raise
        except (SourceError, TooLargeError):  # it comes from another host, which a firewall may close
            return {}
        return await asyncio.to_thread(_unpacked, packed, self._wanted)


def _unpacked(packed: bytes, wanted: Mapping[str, Blob]) -> dict[str, bytes]:
    """By what each hashes to, as .gitattributes can leave a file out of a tarball or rewrite it there."""
    found = {}
    with suppress(tarfile.TarError, EOFError, OSError, zlib.error), tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        for member in tar:
            blob = wanted.get(member.name.partition("/")[2])
            if blob and member.isfile() and member.size == blob.size and (file := tar.extractfile(member)):
                data = file.read()
                found[blob_id(data)] = data
    return found
