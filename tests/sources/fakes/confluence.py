"""What the fakes of Confluence Cloud and Data Center share: signing in, and version 1 of the API."""

import base64
import json
import re
from urllib.parse import quote, urlencode

from tests.sources.fakes import confluence_cql
from tests.sources.fakes.confluence_state import Wiki
from tests.sources.fakes.service import FakeService, Reply, route

SEARCHED = ("page", "blogpost", "comment", "attachment")


def error(status, message):
    return Reply(status, {"statusCode": status, "message": message})


class FakeConfluence(Wiki, FakeService):
    """A token that it does not know gets 200, and what anonymous users see."""

    def __init__(self):
        super().__init__()
        self.page_size = 4  # whatever `limit` asks for
        self.expired = set()  # tokens
        self.flags_bad_tokens = True
        self.lingering = []  # what search still names after it was deleted

    def before(self, request):
        user = next((u for u in self.users.values() if request.headers.get("Authorization") == self.header(u)), None)
        request.user = None if user is None or user.token in self.expired else user

    def after(self, request, reply):
        if request.user is None and "Authorization" in request.headers and self.flags_bad_tokens:
            reply.headers = {**reply.headers, "X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}

    def visible(self, request, key, *types):
        content = self.contents.get(key)
        if not content or not self.may_view(request.user, content) or (types and content.type not in types):
            raise error(404, f"No content found with id {key}")
        return content

    def open_spaces(self, request):
        return [space for space in self.spaces.values() if self.may_enter(request.user, space)]

    def one_space(self, request, **facts):
        fitting = [space for space in self.open_spaces(request) if facts.items() <= vars(space).items()]
        if not fitting:
            raise error(404, "No space found")
        return fitting[0]

    def among(self, request, statuses=("current",), **facts):
        return [
            content
            for content in self.contents.values()
            if all(getattr(content, name) == value for name, value in facts.items())
            and content.status in statuses
            and self.may_view(request.user, content)
        ]

    def window(self, request, start, rows):
        size = min(int(request.query.get("limit", 25)), self.page_size)
        return rows[start : start + size], size, start + size < len(rows)

    def by_offset(self, request, rows, shown=lambda row: row):
        start = int(request.query.get("start", 0))
        own, size, has_more = self.window(request, start, rows)
        links = {"base": self.url, "context": self.prefix}
        if has_more:
            links["next"] = self.next_link(request, start=self.next_start(start, size)).removeprefix(self.prefix)
        return {"results": list(map(shown, own)), "start": start, "limit": size, "size": len(own), "_links": links}

    def next_start(self, start, size):
        return start + size

    def by_cursor(self, request, rows, shown=lambda row: row):
        """`start` is ignored. Version 1 leaves the context path out of its link, and version 2 does not."""
        start = int(base64.b64decode(request.query["cursor"]).split(b">")[-1]) if "cursor" in request.query else 0
        own, size, has_more = self.window(request, start, rows)
        links = {"base": self.url}
        if has_more:
            link = self.next_link(request, cursor=base64.b64encode(b">>>%d" % (start + size)).decode())
            links["next"] = link if "/api/v2/" in link else f"{link.removeprefix(self.prefix)}&start={start + size}"
        return {"results": list(map(shown, own)), "_links": links}

    def next_link(self, request, **position):
        kept = {name: values for name, values in request.lists.items() if name != "start"}
        return f"{request.path}?{urlencode(kept | position, doseq=True)}"

    def page_url(self, content):
        return self.url + self.links(content)["webui"]

    def links(self, content):
        if content.type == "attachment":
            place = f"{content.page.id}/{quote(content.title)}"
            return {
                "webui": f"/pages/viewpageattachments.action?pageId={content.page.id}&preview=/{place}",
                "download": f"/download/attachments/{place}?version={content.version}&api=v2",
            }
        tiny = base64.urlsafe_b64encode(int(content.id).to_bytes(3, "little")).decode()
        return {"webui": self.web_path(content.page), "tinyui": f"/x/{tiny}"}

    def label_rows(self, content):
        return [
            {"prefix": "my" if label.startswith("my:") else "global", "name": label.removeprefix("my:")}
            for label in content.labels
        ]

    def space_row(self, space):
        return {"id": int(space.id), "key": space.key, "name": space.name, "status": space.status}

    def content_row(self, content, expand):
        row = {"id": content.id, "type": content.type, "status": content.status, "title": content.title}
        row |= {"_links": self.links(content), "extensions": {"fileSize": len(content.data)} if content.data else {}}
        when, author = f"{content.day}T10:00:00.000Z", self.user_row(self.users[content.author])
        labels = self.label_rows(content)
        more = {"next": f"/rest/api/content/{content.id}/label?start=4"} if len(labels) > self.page_size else {}
        expansions = {
            "version": {"number": content.version, "when": when, "by": author},
            "history": {"createdDate": when},
            "space": self.space_row(content.space),
            "ancestors": [{"id": each.id, "type": each.type} for each in content.ancestors],
            "container": {"id": content.page.id, "type": content.page.type}
            if content.container
            else self.space_row(content.space),
            "body.storage": {"value": content.body, "representation": "storage"},
            "metadata.labels": {"results": labels[: self.page_size], "_links": more},
            "extensions.resolution": {"status": "resolved" if content.is_resolved else "open"},
            "extensions.inlineProperties": {"originalSelection": content.selection} if content.selection else None,
        }
        for name in expansions.keys() & set(expand):
            outer, _, inner = name.rpartition(".")
            (row.setdefault(outer, {}) if outer else row)[inner] = expansions[name]
        return row

    @route("GET", "/rest/api/user/current")
    def current_user(self, request):
        return self.user_row(request.user) if request.user else {"type": "anonymous", "displayName": "Anonymous"}

    @route("GET", "/rest/api/user")
    def user(self, request):
        for user in self.users.values():
            if request.query.get(self.user_parameter) == user.id or request.query.get("username") == user.login:
                return self.user_row(user)
        return error(404, "No user found")

    @route("GET", "/rest/api/content/{id}/restriction/byOperation/read")
    def restriction(self, request, key):
        """Never what is inherited, and with no link to the next page."""
        content, start = self.visible(request, key), int(request.query.get("start", 0))
        if content.status in ("draft", "trashed"):
            return error(404, f"No content with id {key} and status current")
        lists = {
            "user": [self.user_row(self.users[each]) for each in content.restricted_to if "@" in each],
            "group": [self.group_row(each) for each in content.restricted_to if "@" not in each],
        }
        windows = {kind: self.window(request, start, rows)[0] for kind, rows in lists.items()}
        shown = {kind: {"results": rows, "start": start, "size": len(rows)} for kind, rows in windows.items()}
        return {"operation": "read", "restrictions": shown}

    def members(self, request, name):
        if name not in self.groups:
            return error(404, "No group found")
        return self.by_offset(request, [self.users[email] for email in self.groups[name]], self.user_row)

    @route("GET", "/rest/api/search")
    def search(self, request):
        try:
            matches = confluence_cql.parse(request.query["cql"])
        except confluence_cql.CqlError as problem:
            return error(400, f"Could not parse cql: {problem}")
        statuses = json.loads(request.query.get("cqlcontext", "{}")).get("contentStatuses", ["current"])
        expand = re.findall(r"(?:^|,)content\.([^,]+)", request.query.get("expand", ""))
        current = [each for each in self.among(request, statuses) if each.is_indexed and each.page.status in statuses]
        found = [
            content
            for content in (*self.lingering, *current)
            if content.type in SEARCHED
            and (content.space.status == "current" or request.query.get("includeArchivedSpaces") == "true")
            and matches({"type": content.type, "space": content.space.key, "text": _text_of(content)})
        ]

        def hit(content):
            if content is None:
                return {"title": "A space", "entityType": "space"}
            return {"content": self.content_row(content, expand), "title": f"@@@hl@@@{content.title}@@@endhl@@@"}

        return self.search_page(request, [None, *found] if found else [], hit)


def _text_of(content):
    words = re.sub(r"<(?!!)[^<>]*>", " ", content.body)
    return f"{content.title} {words} {content.data[:10_000].decode(errors='ignore')}"
