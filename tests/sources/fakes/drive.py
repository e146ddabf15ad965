"""Google's Drive, Docs, Sheets and Directory APIs at one address, and the stage for the connectors' contract."""

from tests.sources.contract import ANA, BO
from tests.sources.fakes.drive_content import without_suggestions
from tests.sources.fakes.drive_sign_in import ROBOT, FakeSignIn
from tests.sources.fakes.drive_store import MY_DRIVE, NATIVE, DriveStore
from tests.sources.fakes.drive_syntax import error, mask_of, masked, matcher, unknown_fields
from tests.sources.fakes.openapi import Spec
from tests.sources.fakes.service import Reply, route

TEAM = "team@acme.example"
# What Drive sends when `fields` is not given.
_USUAL_FIELDS = {
    "/drive/v3/files": "nextPageToken,incompleteSearch,files(kind,id,name,mimeType)",
    "/drive/v3/changes": "nextPageToken,newStartPageToken,changes(changeType,removed,fileId,file(id,name,mimeType))",
    "/permissions": "nextPageToken,permissions(id,type,role)",
}


class GoogleSpec(Spec):
    def breaches(self, request, path, reply):
        wrong = super().breaches(request, path, reply)
        if "fields" in request.query and (found := self.operation(request.method, path)):
            schema = found[1]["responses"]["200"]["content"]["application/json"]["schema"]
            unknown = unknown_fields(mask_of(request.query["fields"]), schema, self._document["components"]["schemas"])
            wrong += [f"{path} has no field {name}" for name in unknown]
        return wrong


class FakeDrive(DriveStore, FakeSignIn):
    specs = tuple(GoogleSpec(f"google-{api}") for api in ("drive", "docs", "sheets", "directory"))

    def __init__(self):
        super().__init__()
        self.page_size = 4
        self.incomplete = set()  # files that a search misses, and says so
        self.lagging = set()  # files that a search misses without a word
        self.disabled = set()  # of "docs" and "sheets"
        self.oldest_change = 0

    def settings(self, **more):
        """The connector's table, for a key in DRIVE_KEY."""
        return {
            "type": "google-drive",
            "api_url": self.url,
            "token_env": "DRIVE_KEY",
            "subject": "sync@acme.example",
            **more,
        }

    def before(self, request):
        super().before(request)
        account = None if request.path == "/token" else self.account_of(request)
        self.viewer = account if account in self.colleagues else None

    def after(self, request, reply):
        usual = next((fields for end, fields in _USUAL_FIELDS.items() if request.path.endswith(end)), "")
        if reply.status == 200:
            reply.body = masked(reply.body, mask_of(request.query.get("fields", usual)))

    @route("GET", "/drive/v3/about")
    def about(self, request):
        if "fields" not in request.query:
            return error(400, "required", "The 'fields' parameter is required for this method.")
        return {"user": {"permissionId": f"p-{self.account_of(request)}", "emailAddress": self.account_of(request)}}

    @route("GET", "/drive/v3/drives")
    def list_drives(self, request):
        rows = [{"id": key, "name": self.files[key].name} for key in self.drives if self.is_member(key)]
        return self._page(request, "drives", rows, 100)

    @route("GET", "/drive/v3/files")
    def list_files(self, request):
        query, drive = request.query, self._drive_asked(request)
        if (query.get("corpora") == "drive") != bool(drive):
            return error(403, "invalid", "The driveId parameter must be specified if and only if corpora is drive.")
        if "orderBy" in query and "fullText" in query.get("q", ""):
            return error(403, "forbidden", "A search of the text cannot be sorted.")
        parents, matches = matcher(query.get("q", ""))
        for parent in parents:
            self._found(request, parent)

        def is_searched(key):
            own = self.drive_of(key)
            if own and not self._sees_drives(request):
                return False
            if drive:
                return own == drive
            return not own or query.get("corpora") == "allDrives" or self.files[key].is_shared_itself

        keys = [key for key, file in self.files.items() if file.parent and self.is_seen(key) and is_searched(key)]
        keys = [key for key in keys if matches(self.files[key], self.is_in_bin(key)) and key not in self.lagging]
        page = self._page(request, "files", [key for key in keys if key not in self.incomplete], 1000)
        is_incomplete = not self.incomplete.isdisjoint(keys) and "pageToken" not in query
        return {**page, "files": list(map(self.described, page["files"])), "incompleteSearch": is_incomplete}

    @route("GET", "/drive/v3/files/{key}")
    def get_file(self, request, key):
        file = self._found(request, key, needs_flag=True)
        if request.query.get("alt") != "media":
            return self.described(file.id)
        return error(403, "fileNotDownloadable") if file.mime_type.startswith(NATIVE) else Reply(200, file.body)

    @route("GET", "/drive/v3/files/{key}/export")
    def export(self, request, key):
        exports, wanted = self._found(request, key).exports, request.query["mimeType"]
        if wanted not in exports:
            return error(400, "badRequest", "The requested conversion is not supported.")
        return (
            Reply(200, exports[wanted])
            if exports[wanted]
            else error(403, "exportSizeLimitExceeded", "This file is too large to be exported.")
        )

    @route("GET", "/drive/v3/files/{key}/permissions")
    def permissions(self, request, key):
        if not self._found(request, key, needs_flag=True).tells_readers:
            return error(403, "insufficientFilePermissions", "The user does not have sufficient permissions.")
        return self._page(request, "permissions", self.grants_of(key), 100)

    @route("GET", "/drive/v3/changes/startPageToken")
    def start_token(self, request):
        return {"startPageToken": f"{self._drive_asked(request) or 'own'}@{len(self.log)}"}

    @route("GET", "/drive/v3/changes")
    def changes(self, request):
        drive = self._drive_asked(request)
        feed, _, start = request.query["pageToken"].partition("@")
        if feed != (drive or "own") or int(start) < self.oldest_change:
            return error(400, "invalid", "Invalid Value")
        due = [(at, kind, key) for at, (own, kind, key) in enumerate(self.log) if at >= int(start) and own == drive]
        due = due if not drive or self._sees_drives(request) else []
        rows = [self._change(drive, kind, key) for _, kind, key in due[: self.page_size]]
        if len(due) > self.page_size:
            return {"changes": rows, "nextPageToken": f"{feed}@{due[self.page_size][0]}"}
        return {"changes": rows, "newStartPageToken": f"{feed}@{len(self.log)}"}

    @route("GET", "/v1/documents/{key}")
    def document(self, request, key):
        file = self._native(request, "docs", key)
        is_preview = request.query.get("suggestionsViewMode") == "PREVIEW_WITHOUT_SUGGESTIONS"
        tabs = without_suggestions(file.body) if is_preview else file.body
        content = {"tabs": tabs} if request.query.get("includeTabsContent") == "true" else tabs[0]["documentTab"]
        return {"documentId": key, "title": file.name, **content}

    @route("GET", "/v4/spreadsheets/{key}")
    def spreadsheet(self, request, key):
        body = self._native(request, "sheets", key).body
        if "fields" in request.query or request.query.get("includeGridData") == "true":
            return {"spreadsheetId": key, **body}
        return {"spreadsheetId": key, "sheets": [{"properties": sheet["properties"]} for sheet in body["sheets"]]}

    @route("GET", "/admin/directory/v1/groups/{address}/members")
    def members(self, request, address):
        if self.account_of(request) == ROBOT or address not in self.groups:
            return error(403, "forbidden", "Not Authorized to access this resource/api")
        rows = list(self._members(address, request.query.get("includeDerivedMembership") == "true"))
        return {key: value for key, value in self._page(request, "members", rows, 200).items() if value}

    @route("GET", "/admin/directory/v1/users")
    def list_users(self, request):
        assert request.query["customer"] == "C0acme"
        return self._page(request, "users", self.users, 500)

    def _members(self, address, is_derived):
        for member in self.groups[address]:
            if isinstance(member, dict):
                yield member
                continue
            yield {
                "id": f"m-{member}",
                "email": member,
                "type": "GROUP" if member in self.groups else "USER",
                "status": "ACTIVE",
            }
            if is_derived and member in self.groups:
                yield from self._members(member, True)

    def _change(self, drive, kind, key):
        if kind == "drive":
            return {"changeType": "drive", "driveId": key, "removed": False}
        if not self.is_seen(key) or self._feed_of(key) != drive:
            return {"changeType": "file", "fileId": key, "removed": True}
        return {"changeType": "file", "fileId": key, "removed": False, "file": self.described(key)}

    def _native(self, request, api, key):
        if api in self.disabled:
            said = {"code": 403, "message": f"The {api} API is disabled.", "details": [{"reason": "SERVICE_DISABLED"}]}
            raise Reply(403, {"error": said})
        return self._found(request, key)

    def _found(self, request, key, needs_flag=False):
        key = MY_DRIVE if key == "root" else key
        if self.is_seen(key):
            wanted = self.files[key].extra.get("resourceKey")
            has_key = not wanted or f"{key}/{wanted}" in request.headers.get("X-Goog-Drive-Resource-Keys", "")
            if has_key and not (needs_flag and self.drive_of(key) and request.query.get("supportsAllDrives") != "true"):
                return self.files[key]
        raise error(404, "notFound", f"File not found: {key}.")

    def _drive_asked(self, request):
        if (drive := request.query.get("driveId")) and not self.is_member(drive):
            raise error(403, "teamDriveMembershipRequired", "The attempted action requires shared drive membership.")
        return drive

    def _sees_drives(self, request):
        return request.query.get("supportsAllDrives") == request.query.get("includeItemsFromAllDrives") == "true"

    def _page(self, request, name, rows, most):
        """The second page is empty, and is not the last."""
        asked = int(request.query.get("pageSize") or request.query.get("maxResults") or 10)
        if asked > most:
            raise error(400, "invalid", f"Values must be within the range: [1, {most}]")
        token, size = request.query.get("pageToken", "0"), min(asked, self.page_size)
        if token.startswith("pause"):
            return {name: [], "nextPageToken": token.removeprefix("pause")}
        beyond = int(token) + size
        following = {"nextPageToken": f"{'pause' * (token == '0')}{beyond}"} if beyond < len(rows) else {}
        return {name: rows[int(token) : beyond], **following}


class DriveStage:
    name = "drive"

    def __init__(self, fake):
        self.fake = fake
        self.ids = {}
        fake.groups[TEAM] = [BO]
        self.drive = fake.add_drive("Finance", [ANA])
        self.inbox, self.archive = (fake.add_folder(name, self.drive) for name in ("Inbox", "Archive"))

    def add(self, key, text):
        self.ids[key] = self.fake.add_doc(key, text, self.inbox, [f"group:{TEAM}"])

    def edit(self, key, text):
        for _ in range(self.fake.page_size):  # Docs saves as one types
            self.fake.edit(self.ids[key], text)

    def move(self, key):
        self.fake.change(self.ids[key], parent=self.archive)

    def delete(self, key):
        self.fake.delete(self.ids[key])

    def restrict(self, key):
        self.fake.files[self.ids[key]].grants = []  # with no entry in the feed, which is the harder case

    def leave_group(self):
        self.fake.groups[TEAM] = []

    def expire_token(self):
        self.fake.revoke()

    def renew_token(self):
        self.fake.is_revoked = False

    def throttled(self, seconds):
        return error(403, "userRateLimitExceeded", "User rate limit exceeded.", {"Retry-After": seconds})

    def is_fetch(self, request):
        return request.path.startswith(("/v1/", "/v4/")) or "alt" in request.query or request.path.endswith("/export")

    def is_listing(self, request):
        return request.path in ("/drive/v3/files", "/drive/v3/changes")
