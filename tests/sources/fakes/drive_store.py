"""What a fake Drive holds, and the plain methods by which a test changes it."""

import hashlib
import mimetypes
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.sources.fakes.drive_content import group, tab, user

NATIVE = "application/vnd.google-apps."
MY_DRIVE = "my-root"
_PAGES = {
    "document": "docs.google.com/document",
    "spreadsheet": "docs.google.com/spreadsheets",
    "presentation": "docs.google.com/presentation",
}


@dataclass
class Stored:
    id: str
    name: str
    mime_type: str
    parent: str | None
    grants: list
    body: object = None  # bytes, a Doc's tabs or a spreadsheet
    exports: dict = field(default_factory=dict)  # by type; None for one past the limit
    extra: dict = field(default_factory=dict)  # further fields of its description
    version: int = 1
    modified: str = ""
    is_trashed: bool = False
    is_hidden: bool = False  # from the account, as is all within it
    is_shared_itself: bool = False  # so that it is seen even in a hidden folder
    tells_readers: bool = True


class DriveStore:
    """A grant is an address, "group:ADDRESS" or a permission. `parent` is the id of a folder or a shared drive."""

    def __init__(self):
        super().__init__()
        self.files = {MY_DRIVE: Stored(MY_DRIVE, "My Drive", f"{NATIVE}folder", None, [])}
        self.drives = {}  # by id, whether the account is a member
        self.groups = {}  # by address, the addresses of the members, or members as the Directory gives them
        self.users = []
        self.viewer = None  # a colleague who is calling, and sees only what is granted to them
        self.log = []  # of (feed, kind, id)
        self._now = datetime(2026, 3, 2, 9)
        self._made = 0

    def add_drive(self, name, readers=(), is_member=True):
        key = self._id("drive")
        self.files[key] = Stored(key, name, f"{NATIVE}folder", None, _grants(readers), is_hidden=not is_member)
        self.drives[key] = is_member
        return key

    def add_folder(self, name, parent=MY_DRIVE, readers=(), **more):
        return self.add(name, f"{NATIVE}folder", None, parent, readers, **more)

    def add_doc(self, name, content, parent=MY_DRIVE, readers=(), **more):
        """`content` is text, or a list of `drive_content.tab`."""
        return self.add(name, f"{NATIVE}document", _tabs(content), parent, readers, **more)

    def add_sheet(self, name, sheets, parent=MY_DRIVE, readers=(), names=(), **more):
        """`sheets` is a list of `drive_content.sheet`."""
        body = {"sheets": sheets, **({"namedRanges": list(names)} if names else {})}
        return self.add(name, f"{NATIVE}spreadsheet", body, parent, readers, **more)

    def upload(self, name, data, parent=MY_DRIVE, readers=(), mime_type=None, **more):
        mime_type = mime_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
        return self.add(name, mime_type, data.encode() if isinstance(data, str) else data, parent, readers, **more)

    def add_shortcut(self, target, parent=MY_DRIVE, readers=()):
        key = self.files[target].extra.get("resourceKey")
        details = {"targetId": target, **({"targetResourceKey": key} if key else {})}
        return self.add("Shortcut", f"{NATIVE}shortcut", None, parent, readers, extra={"shortcutDetails": details})

    def add(self, name, mime_type, body, parent=MY_DRIVE, readers=(), **more):
        key = self._id("file")
        self.files[key] = Stored(
            key, name, mime_type, parent, _grants(readers), body, **{"modified": self._tick(), **more}
        )
        self._note(key)
        return key

    def edit(self, key, content):
        is_doc = self.files[key].mime_type == f"{NATIVE}document"
        self.change(key, body=_tabs(content) if is_doc else content, modified=self._tick())

    def share(self, key, readers):
        """In place of its own grants. No modified time moves, and nothing is logged for what a folder holds."""
        self.change(key, grants=_grants(readers))

    def change(self, key, **values):
        """Such as `parent`, `name`, `is_trashed` or `is_hidden`."""
        before = self._feed_of(key)
        vars(self.files[key]).update(values, version=self.files[key].version + 1)
        if before != self._feed_of(key):
            self.log.append((before, "file", key))
        self._note(key)

    def delete(self, key):
        self._note(key)
        for doomed in [each for each in self.files if key in (file.id for file in self.chain(each))]:
            del self.files[doomed]

    def chain(self, key):
        """The file, and the folders above it."""
        return [self.files[key], *self.chain(self.files[key].parent)] if key else []

    def drive_of(self, key):
        top = self.chain(key)[-1].id
        return top if top in self.drives else None

    def is_member(self, drive):
        return drive in self.drives and (self.is_seen(drive) if self.viewer else self.drives[drive])

    def is_seen(self, key):
        if self.viewer:
            return key in self.files and any(grant.get("emailAddress") == self.viewer for grant in self.grants_of(key))
        for file in self.chain(key) if key in self.files else ():
            if file.is_shared_itself or file.is_hidden:
                return not file.is_hidden
        return key in self.files

    def is_in_bin(self, key):
        return any(file.is_trashed for file in self.chain(key))

    def grants_of(self, key):
        grants = []
        for file in self.chain(key):
            grants += file.grants
            if file.extra.get("inheritedPermissionsDisabled"):
                break
        return grants

    def described(self, key):
        file = self.files[key]
        page = _PAGES.get(file.mime_type.removeprefix(NATIVE))
        link = f"https://{page}/d/{key}/edit" if page else f"https://drive.google.com/file/d/{key}/view"
        resource_key = f"&resourcekey={file.extra['resourceKey']}" if "resourceKey" in file.extra else ""
        is_upload = isinstance(file.body, bytes)
        row = {
            "kind": "drive#file",
            "id": key,
            "name": file.name,
            "mimeType": file.mime_type,
            "parents": [file.parent] if self.is_seen(file.parent) else None,
            "driveId": self.drive_of(key),
            "trashed": self.is_in_bin(key),
            "version": str(file.version),
            "modifiedTime": file.modified or None,
            "webViewLink": f"{link}?usp=drivesdk&ouid=1077{resource_key}",
            "size": str(len(file.body)) if is_upload else None,
            "md5Checksum": hashlib.md5(file.body).hexdigest() if is_upload else None,
            "capabilities": {"canDownload": True, "canListChildren": file.mime_type == f"{NATIVE}folder"},
            **file.extra,
        }
        return {name: value for name, value in row.items() if value is not None}

    def _feed_of(self, key):
        return drive if self.drives.get(drive := self.drive_of(key)) else None

    def _note(self, key):
        self.log.append((self._feed_of(key), "drive" if key in self.drives else "file", key))

    def _tick(self):
        self._now += timedelta(seconds=1)
        return f"{self._now.isoformat()}.000Z"

    def _id(self, kind):
        self._made += 1
        return f"{kind}-{self._made}"


def _tabs(content):
    return [tab("Tab 1", content)] if isinstance(content, str) else content


def _grants(readers):
    return [r if isinstance(r, dict) else group(r[6:]) if r.startswith("group:") else user(r) for r in readers]
