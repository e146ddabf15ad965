"""A small service of notes, and a connector for it such as a third party would write."""

from citewell.connectors import (
    Account,
    Audience,
    Connector,
    ConnectorSettings,
    Content,
    Group,
    Item,
    SignedOutError,
    Site,
)
from citewell.connectors.paging import by_token
from tests.sources.contract import ANA, BO
from tests.sources.fakes.service import FakeService, Reply, route


class FakeNotes(FakeService):
    """With a bad token it answers 200, as for nobody, and gives no sign of it."""

    def __init__(self):
        super().__init__()
        self.token = "secret-token"
        self.me = "bot"
        self.notes = {}
        self.groups = {}

    def _is_known(self, request):
        return request.headers.get("Authorization") == f"Bearer {self.token}"

    @route("GET", "/me")
    def who(self, request):
        return {"id": self.me if self._is_known(request) else None}

    @route("GET", "/notes")
    def listed(self, request):
        notes, start = list(self.notes.items()) * self._is_known(request), int(request.query.get("pageToken", 0))
        rows = [
            {"id": key, "version": note["version"], "folder": note["folder"]} for key, note in notes[start : start + 4]
        ]
        return {"notes": rows, "nextPageToken": str(start + 4) if start + 4 < len(notes) else None}

    @route("GET", "/notes/{key}")
    def note(self, request, key):
        return self.notes.get(key) or Reply(404, {"message": "no such note"})

    @route("GET", "/notes/{key}/readers")
    def readers(self, request, key):
        return {"readers": self.notes[key]["readers"] if self._is_known(request) else ["public"]}

    @route("GET", "/groups/{name}")
    def group(self, request, name):
        return {"members": self.groups.get(name)}


class NotesSettings(ConnectorSettings):
    url: str


class Notes(Connector[NotesSettings]):
    settings_type = NotesSettings
    title = "Notes"

    def __init__(self, name, settings, caller):
        super().__init__(name, settings, caller)
        self.site = Site(f"Notes ({name})", settings.url, caller)

    async def identity(self):
        if not (account := (await self.site.get("/me"))["id"]):
            raise SignedOutError("Notes does not know the token.")
        return Account(account)

    async def entries(self, cursor):
        async for row in by_token(self.site, "/notes", {}, "notes"):
            yield Item(row["id"], str(row["version"]), row["id"], place=row["folder"])

    async def readers(self, item):
        names = (await self.site.get(f"/notes/{item.id}/readers"))["readers"]
        return (tuple(map(_grantee, names)),)

    async def members(self, group):
        members = (await self.site.get(f"/groups/{group.id}"))["members"]
        return None if members is None else list(map(_grantee, members))

    async def fetch(self, item):
        note = await self.site.get(f"/notes/{item.id}")
        return Content(f"{self.site.url}/{note['folder']}/{item.id}", item.id, note["text"])


def _grantee(name):
    if name in ("public", "unknown"):
        return Audience(name)
    return Group(name[1:], name[1:]) if name.startswith("#") else Account(name, name * ("@" in name))


class NotesStage:
    name = "notes"

    def __init__(self, fake):
        self.fake = fake
        fake.groups["team"] = [BO]

    def add(self, key, text, readers=(ANA, "#team")):
        self.fake.notes[key] = {"text": text, "version": 1, "folder": "inbox", "readers": list(readers)}

    def edit(self, key, text):
        self.fake.notes[key] |= {"text": text, "version": self.fake.notes[key]["version"] + 1}

    def move(self, key):
        self.fake.notes[key]["folder"] = "archive"
        self.edit(key, self.fake.notes[key]["text"])

    def delete(self, key):
        del self.fake.notes[key]

    def restrict(self, key):
        self.fake.notes[key]["readers"] = [ANA]

    def leave_group(self):
        self.fake.groups["team"] = []

    def expire_token(self):
        self.fake.token = "another"

    def renew_token(self):
        self.fake.token = "secret-token"

    def throttled(self, seconds):
        return Reply(429, {"message": "slow down"}, {"Retry-After": seconds})

    def is_fetch(self, request):
        return request.path.startswith("/notes/") and not request.path.endswith("/readers")

    def is_listing(self, request):
        return request.path == "/notes"
