"""Whether a file bears on lineage, and the version and text that are kept of it."""

import hashlib
import os
import re
from collections.abc import Callable

from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import CitewellError
from citewell.lineage.declared.reading import kind_of
from citewell.lineage.paths import DECLARING, PROJECT_FILE, SQL_ENDINGS, file_name, is_json

IsPrivate = Callable[[str, str], bool]  # tells, from a path and its text, what must never be stored

LARGEST_IN_HISTORY = 2 * 1024 * 1024
LARGEST_FILE = 20 * 1024 * 1024
_LARGEST_ARTIFACT = 500 * 1024 * 1024
_ARTIFACT = re.compile(r"manifest|catalog|lineage|events", re.IGNORECASE)
_PYTHON_MODEL = re.compile(r"^def model\(\s*dbt\b", re.MULTILINE)


def may_bear(path: str) -> bool:
    return path.lower().removesuffix(".gz").endswith((*SQL_ENDINGS, *DECLARING, ".py"))


def version_of(
    path: str, in_project: bool, read: Callable[[int], bytes], is_private: IsPrivate
) -> tuple[str, str | None]:
    """Its version, if it bears on lineage, and its text. SQL that cannot be kept still counts, as unresolved."""
    name = file_name(path).lower()
    is_artifact = bool(_ARTIFACT.search(name)) and is_json(name)
    if name.endswith(".py") and not in_project:
        return "", None
    try:
        text = decode(data := read(_LARGEST_ARTIFACT if is_artifact else LARGEST_FILE))
    except CitewellError:
        if name.startswith(("manifest.json", "catalog.json")):
            raise
        text = None
    if text is None or is_private(path, text):
        is_code = name.endswith(SQL_ENDINGS) or (in_project and name.endswith(".csv"))
        return withheld_version(path) * is_code, None
    return (blob_id(data), text) if text.strip() and _bears(path, text, in_project) else ("", None)


def blob_id(data: bytes) -> str:
    """As git names it, so that a file and its last commit share one stored text."""
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def withheld_version(path: str) -> str:
    """For a file whose text is not kept."""
    return blob_id(b"not kept: %s" % os.fsencode(path))


def text_of(data: bytes) -> str | None:
    try:
        return decode(data)
    except NotTextError:
        return None


def _bears(path: str, text: str, in_project: bool) -> bool:
    name = path.lower()
    if name.endswith(".py"):
        return bool(_PYTHON_MODEL.search(text))
    is_seed = in_project and name.endswith(".csv")
    return name.endswith((*SQL_ENDINGS, os.sep + PROJECT_FILE)) or is_seed or kind_of(path, text) is not None
