"""A fake Confluence Data Center, beneath a context path."""

from urllib.parse import quote_plus

from tests.sources.fakes.confluence import FakeConfluence, error
from tests.sources.fakes.service import route

READ = {"operationKey": "read", "targetType": "space"}


class FakeConfluenceDataCenter(FakeConfluence):
    prefix = "/confluence"
    user_parameter = "key"

    def __init__(self):
        super().__init__()
        self.is_admin = True  # the account that syncs
        self.is_old = False  # with no scan, and permissions only by JSON-RPC

    def settings(self):
        """The keys of a connector for it, but for `token_env`."""
        return {"type": "confluence", "url": self.url}

    def header(self, user):
        return f"Bearer {user.token}"

    def web_path(self, page):
        day = f"{page.day.replace('-', '/')}/" * (page.type == "blogpost")
        return f"/display/{page.space.key}/{day}{quote_plus(page.title)}"

    def user_row(self, user):
        return {"type": "known", "userKey": user.id, "username": user.login, "displayName": user.name}

    def group_row(self, name):
        return {"type": "group", "name": name}

    def next_start(self, start, size):
        """It counts too few, so that following the link alone never gets far."""
        return max(1, size - 1)

    def search_page(self, request, rows, shown):
        return self.by_offset(request, rows, shown)

    def _shown(self, request):
        return lambda content: self.content_row(content, request.query.get("expand", "").split(","))

    @route("GET", "/rest/api/space")
    def list_spaces(self, request):
        return self.by_offset(request, self.open_spaces(request), self.space_row)

    @route("GET", "/rest/api/space/{key}")
    def get_space(self, request, key):
        return self.space_row(self.one_space(request, key=key if key.startswith("~") else key.upper()))

    @route("GET", "/rest/api/content/scan")
    def scan(self, request):
        if self.is_old:
            return error(404, "No content found with id scan")
        space = self.one_space(request, key=request.query["spaceKey"])
        return self.by_cursor(request, self.among(request, type="page", space=space), self._shown(request))

    @route("GET", "/rest/api/content")
    def list_content(self, request):
        space = self.one_space(request, key=request.query["spaceKey"])
        rows = self.among(request, type=request.query.get("type", "page"), space=space)
        return self.by_offset(request, rows, self._shown(request))

    @route("GET", "/rest/api/content/{id}")
    def get_content(self, request, key):
        content = self.visible(request, key)
        return self._shown(request)(content) if content.status == "current" else error(404, "No current content")

    @route("GET", "/rest/api/content/{id}/label")
    def labels(self, request, key):
        return self.by_offset(request, self.label_rows(self.visible(request, key)))

    @route("GET", "/rest/api/content/{id}/child/{type}")
    def children(self, request, key, kind):
        rows = self.among(request, type=kind, container=self.visible(request, key))
        own = [row for row in rows if not row.parent or request.query.get("depth") == "all"]
        return self.by_offset(request, own, self._shown(request))

    @route("GET", "/download/attachments/{page}/{name}")
    def download(self, request, page, name):
        files = self.among(request, type="attachment", container=self.visible(request, page), title=name)
        return files[0].data if files else error(404, "No such attachment")

    @route("GET", "/rest/api/group/{name}/member")
    def group_members(self, request, name):
        return self.members(request, name)

    @route("GET", "/rest/mobile/1.0/profile/{login}")
    def profile(self, request, login):
        user = next(user for user in self.users.values() if user.login == login)
        return {"userName": login} | ({} if user.hides_email else {"email": user.email})

    def _administered(self, request, key):
        if self.is_old:
            raise error(404, "null for uri")
        if not self.is_admin:
            raise error(500, "")
        return self.one_space(request, key=key)

    @route("GET", "/rest/api/space/{key}/permissions")
    def permissions(self, request, key):
        def subject(name):
            return {"type": "user", "userKey": self.users[name].id} if "@" in name else self.group_row(name)

        other = {"operationKey": "create", "targetType": "page"}
        rows = [{"operation": READ, "subject": subject(each)} for each in self._administered(request, key).readers]
        return rows + [{"operation": other, "subject": subject(email)} for email in self.users]

    @route("GET", "/rest/api/space/{key}/permissions/anonymous")
    def anonymous_permissions(self, request, key):
        grant = {"operation": READ, "subject": {"type": "anonymous"}}
        return [grant] * self._administered(request, key).allows_anonymous

    @route("POST", "/rpc/json-rpc/confluenceservice-v2")
    def remote_call(self, request):
        if request.json["method"] != "getSpacePermissionSets" or not self.is_admin:
            return {"jsonrpc": "2.0", "id": request.json["id"], "error": {"code": 500, "message": "Not permitted"}}
        space = self.one_space(request, key=request.json["params"][0])
        grants = [
            {"userName": self.users[each].login, "groupName": None} if "@" in each else {"groupName": each}
            for each in space.readers
        ]
        grants += [{"userName": None, "groupName": None}] * space.allows_anonymous
        others = [{"userName": user.login} for user in self.users.values()]
        sets = [{"type": "VIEWSPACE", "spacePermissions": grants}, {"type": "COMMENT", "spacePermissions": others}]
        return {"jsonrpc": "2.0", "id": request.json["id"], "result": sets}
