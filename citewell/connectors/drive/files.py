"""What Drive says of a file."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

ID = re.compile(r"[\w-]+", re.ASCII)
NATIVE = "application/vnd.google-apps."
FOLDER, SHORTCUT = f"{NATIVE}folder", f"{NATIVE}shortcut"
DOC, SHEET, SLIDES = f"{NATIVE}document", f"{NATIVE}spreadsheet", f"{NATIVE}presentation"
RESOURCE_KEYS = "X-Goog-Drive-Resource-Keys"

# Drive leaves out whatever is not named.
FIELDS = (
    "id,name,mimeType,parents,driveId,trashed,version,modifiedTime,md5Checksum,size,webViewLink,resourceKey,"
    "inheritedPermissionsDisabled,shortcutDetails(targetId,targetResourceKey),"
    "capabilities(canDownload,canListChildren),clientEncryptionDetails(encryptionState)"
)


class Reference(NamedTuple):
    id: str
    resource_key: str = ""  # an old file that is shared by link is not found without it

    @property
    def headers(self) -> dict[str, str]:
        return {RESOURCE_KEYS: "/".join(self)} if all(map(ID.fullmatch, self)) else {}


@dataclass(frozen=True, slots=True)
class DriveFile:
    reference: Reference
    name: str
    mime_type: str
    parent: str  # empty if the account cannot see it
    drive: str  # empty outside shared drives
    revision: int  # rises with any change, also one to its sharing
    modified: str
    checksum: str
    size: int
    link: str
    target: Reference | None  # of a shortcut
    is_trashed: bool
    is_limited: bool  # the grants of the folders above stop here
    is_encrypted: bool
    can_download: bool
    can_list: bool

    @property
    def id(self) -> str:
        return self.reference.id

    @property
    def is_folder(self) -> bool:
        return self.mime_type == FOLDER


class Listed(NamedTuple):
    """An item's `data`."""

    file: DriveFile
    is_limited: bool = False
    why_left_out: str = ""


def file_of(row: Any) -> DriveFile | None:
    """None if the row lacks what every file has."""
    if not (isinstance(row, dict) and row.get("id") and row.get("mimeType")):
        return None
    shortcut, can = row.get("shortcutDetails") or {}, row.get("capabilities") or {}
    target = Reference(shortcut.get("targetId") or "", shortcut.get("targetResourceKey") or "")
    return DriveFile(
        reference=Reference(row["id"], row.get("resourceKey") or ""),
        name=row.get("name") or "Untitled",
        mime_type=row["mimeType"],
        parent=next(iter(row.get("parents") or ()), ""),
        drive=row.get("driveId") or "",
        revision=int(row.get("version") or 0),
        modified=row.get("modifiedTime") or "",
        checksum=row.get("md5Checksum") or "",
        size=int(row.get("size") or 0),
        link=row.get("webViewLink") or f"https://drive.google.com/open?id={row['id']}",
        target=target if target.id else None,
        is_trashed=bool(row.get("trashed")),
        is_limited=bool(row.get("inheritedPermissionsDisabled")),
        is_encrypted=(row.get("clientEncryptionDetails") or {}).get("encryptionState") == "encrypted",
        can_download=can.get("canDownload") is not False,
        can_list=can.get("canListChildren") is not False,
    )
