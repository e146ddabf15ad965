import errno
import io

import pytest

from citewell.core.errors import StoreError
from citewell.stores.uploaded import UploadedFiles


class Failing(io.BytesIO):
    def read(self, size=-1):
        if self.tell():
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().read(size)


def test_an_upload_that_cannot_be_written_leaves_the_earlier_file_and_no_draft(home):
    files, path = UploadedFiles(home), home / "uploads" / "default" / "a.md"
    files.write(path, io.BytesIO(b"old"))
    with pytest.raises(StoreError, match="No space left"):
        files.write(path, Failing(b"new"))
    assert {each: each.read_bytes() for each in files.listed(path.parent)} == {path: b"old"}
