"""A fake Confluence Cloud. Content comes only through version 2 of the API."""

import base64
import hashlib
from urllib.parse import quote_plus

from tests.sources.fakes.confluence import FakeConfluence, error
from tests.sources.fakes.confluence_state import BOT
from tests.sources.fakes.service import Reply, route

ACCESS_CLASSES = ("anonymous-users", "all-licensed-users", "all-product-admins")
ROLES = {"viewer": ["read/space", "create/comment"], "none": ["export/space"]}
READ = {"key": "read", "targetType": "space"}


def group_id(name):
    return hashlib.sha256(name.encode()).hexdigest()[:32]


class FakeConfluenceCloud(FakeConfluence):
    prefix = "/wiki"
    attachment_prefix = "att"
    user_parameter = "accountId"

    def settings(self):
        """The keys of a connector for it, but for `token_env`."""
        return {"type": "confluence", "url": self.url, "email": BOT}

    def header(self, user):
        return "Basic " + base64.b64encode(f"{user.email}:{user.token}".encode()).decode()

    def web_path(self, page):
        kind = f"blog/{page.day.replace('-', '/')}" if page.type == "blogpost" else "pages"
        return f"/spaces/{page.space.key}/{kind}/{page.id}/{quote_plus(page.title)}"

    def user_row(self, user):
        email = None if user.hides_email else user.email
        return {"type": "known", "accountId": user.id, "email": email, "displayName": user.name}

    def group_row(self, name):
        return {"type": "group", "id": group_id(name), "name": name}

    def search_page(self, request, rows, shown):
        return self.by_cursor(request, rows, shown)

    def _space_row(self, space):
        return self.space_row(space) | {"id": space.id}

    def _row(self, request, content):
        version = {"number": content.version, "createdAt": f"{content.day}T10:00:00.000Z"}
        row = {"id": content.id, "status": content.status, "title": content.title, "_links": self.links(content)}
        row["version"] = version | {"authorId": self.users[content.author].id}
        row["body"] = {"storage": {"value": content.body}} if request.query.get("body-format") == "storage" else {}
        if content.type == "attachment":
            return row | {"fileSize": len(content.data)}
        if content.type == "comment":
            resolution = {"resolutionStatus": "resolved" if content.is_resolved else "open"}
            inline = resolution | {"properties": {"inlineOriginalSelection": content.selection}}
            return row | (inline if content.selection else {})
        parent = content.parent
        row |= {"spaceId": content.space.id, "createdAt": version["createdAt"]}
        return row | {"parentId": parent and parent.id, "parentType": parent and parent.type}

    def _listed(self, request, **facts):
        if int(request.query.get("limit", 25)) > 250:
            return Reply(400, {"errors": [{"status": 400, "code": "INVALID_REQUEST_PARAMETER", "title": "limit"}]})
        rows = self.among(request, request.lists.get("status", ["current", "archived"]), **facts)
        return self.by_cursor(request, rows, lambda content: self._row(request, content))

    @route("GET", "/api/v2/spaces")
    def list_spaces(self, request):
        keys = request.query["keys"].split(",") if "keys" in request.query else self.spaces
        return self.by_cursor(request, [s for s in self.open_spaces(request) if s.key in keys], self._space_row)

    @route("GET", "/api/v2/spaces/{id}")
    def get_space(self, request, key):
        return self._space_row(self.one_space(request, id=key))

    @route("GET", "/api/v2/spaces/{id}/pages")
    @route("GET", "/api/v2/spaces/{id}/blogposts")
    def list_pages(self, request, key):
        kind = request.path.rpartition("/")[2][:-1]
        return self._listed(request, type=kind, space=self.one_space(request, id=key))

    @route("GET", "/api/v2/{kind}s/{id}")
    def get_page(self, request, kind, key):
        return self._row(request, self.visible(request, key, kind))

    @route("GET", "/api/v2/{kind}s/{id}/ancestors")
    def ancestors(self, request, kind, key):
        """The nearest few, top down."""
        above = self.visible(request, key, kind).ancestors[-2:]
        return {"results": [{"id": each.id, "type": each.type} for each in above]}

    @route("GET", "/api/v2/{kind}s/{id}/labels")
    def labels(self, request, kind, key):
        return self.by_cursor(request, self.label_rows(self.visible(request, key, kind)))

    @route("GET", "/api/v2/{kind}s/{id}/attachments")
    def attachments(self, request, kind, key):
        return self._listed(request, type="attachment", container=self.visible(request, key, kind))

    @route("GET", "/api/v2/{kind}s/{id}/{place}-comments")
    def comments(self, request, kind, key, place):
        roots = self.among(request, type="comment", container=self.visible(request, key, kind), parent=None)
        own = [comment for comment in roots if bool(comment.selection) == (place == "inline")]
        return self.by_cursor(request, own, lambda comment: self._row(request, comment))

    @route("GET", "/api/v2/{place}-comments/{id}/children")
    def replies(self, request, place, key):
        comment = self.visible(request, key, "comment")
        if bool([*comment.ancestors, comment][0].selection) != (place == "inline"):
            return error(404, "No such comment")
        return self._listed(request, parent=comment)

    @route("GET", "/api/v2/spaces/{id}/permissions")
    def permissions(self, request, key):
        space = self.one_space(request, id=key)
        rows = [{"principal": self._principal(each), "operation": READ} for each in space.readers]
        rows += [{"principal": {"type": "role", "id": role}, "operation": READ} for role in space.roles.values()]
        rows += [
            {"principal": self._principal(email), "operation": {"key": "create", "targetType": "page"}}
            for email in self.users
        ]
        return self.by_cursor(request, rows)

    @route("GET", "/api/v2/spaces/{id}/role-assignments")
    def role_assignments(self, request, key):
        space = self.one_space(request, id=key)
        if not any(each.roles for each in self.spaces.values()):
            return error(404, "This site has no roles")
        roles = space.roles | ({"anonymous-users": "viewer"} if space.allows_anonymous else {})
        principals = [(self._principal(each), role) for each, role in roles.items()]
        rows = [
            {"principal": {"principalType": each["type"].upper(), "principalId": each["id"]}, "roleId": role}
            for each, role in principals
        ]
        return self.by_cursor(request, rows)

    def _principal(self, name):
        if name in ACCESS_CLASSES:
            return {"type": "access_class", "id": name}
        return (
            {"type": "user", "id": self.add_user(name).id} if "@" in name else {"type": "group", "id": group_id(name)}
        )

    @route("GET", "/api/v2/space-roles/{id}")
    def role(self, request, key):
        return {"id": key, "spacePermissions": ROLES[key]}

    def _group_named(self, key):
        return next((name for name in self.groups if group_id(name) == key), None)

    @route("GET", "/rest/api/group/by-id")
    def group(self, request):
        name = self._group_named(request.query["id"])
        return self.group_row(name) if name else error(404, "No group found")

    @route("GET", "/rest/api/group/{id}/membersByGroupId")
    def group_members(self, request, key):
        return self.members(request, self._group_named(key))

    @route("GET", "/download/attachments/{page}/{name}")
    def old_download(self, request, page, name):
        return error(401, "Unauthorized")

    @route("GET", "/rest/api/content/{page}/child/attachment/{id}/download")
    def download(self, request, page, key):
        self.visible(request, key, "attachment")
        return Reply(302, headers={"Location": f"{self.url}/media/{key}"})

    @route("GET", "/media/{id}")
    def media(self, request, key):
        return self.contents[key].data
