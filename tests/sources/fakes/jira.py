"""Jira Cloud or Data Center on loopback. `JiraState` has the calls that fill it."""

import base64
import re
from datetime import datetime

from tests.sources.fakes.jira_jql import JqlError, Query
from tests.sources.fakes.jira_state import ADMIN, JiraState
from tests.sources.fakes.jira_views import CUSTOM_FIELDS, View, group_id
from tests.sources.fakes.openapi import Spec
from tests.sources.fakes.service import FakeService, Reply, route

_SPEC = Spec("jira-cloud")
_API, _AGILE = "/rest/api/{version}", "/rest/agile/1.0"


def refusal(status, message):
    return Reply(status, {"errorMessages": [message], "errors": {}})


class FakeJira(JiraState, FakeService):
    def __init__(self, is_cloud=True):
        JiraState.__init__(self, is_cloud)
        FakeService.__init__(self)
        self.specs, self.prefix = ((_SPEC,), "") if is_cloud else ((), "/jira")
        self.token = self.users[ADMIN].token
        self.expired = set()  # of logins
        self.page_size = 4
        self.takes_attachments = True
        self.unindexed = set()  # the ids of issues whose last change a search does not know of yet
        self.file_store = None  # the address to which Cloud sends a download

    def settings(self, token_env="JIRA_TOKEN"):
        """The keys of a connector to it."""
        email = {"email": self.users[ADMIN].email} if self.is_cloud else {}
        return {"type": "jira", "url": self.url, "token_env": token_env, **email}

    def before(self, request):
        """A token that is wrong, expired or sent the wrong way makes the caller anonymous, and is no error."""
        request.user = next((user for user in self.users.values() if self._signs_in(request, user)), None)
        request.view = View(self, request.user)
        if "/rest/api/3/" in request.path and not self.is_cloud:
            raise Reply(404, b"<html>Oops, you've found a dead link.</html>")

    def after(self, request, reply):
        if request.user is None and "Authorization" in request.headers:
            reply.headers = {**reply.headers, "X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}

    def _signs_in(self, request, user):
        basic = base64.b64encode(f"{user.email}:{user.token}".encode()).decode()
        expected = f"Basic {basic}" if self.is_cloud else f"Bearer {user.token}"
        return request.headers.get("Authorization") == expected and user.name not in self.expired

    @route("GET", f"{_API}/myself")
    def myself(self, request, _):
        return request.view.user(request.user.name) if request.user else refusal(401, "You are not authenticated.")

    @route("GET", f"{_API}/serverInfo")
    def server_info(self, request, _):
        return {"baseUrl": self.url, "serverTime": request.view.time(self.now)}

    @route("GET", f"{_API}/field")
    def fields(self, request, _):
        return [{"id": key, "name": name, "custom": True, "schema": s} for key, (name, s) in CUSTOM_FIELDS.items()]

    @route("GET", f"{_API}/project")
    @route("GET", f"{_API}/project/search")
    def list_projects(self, request, _):
        rows = [request.view.project(each) for each in self.projects.values() if self.may_browse(request.user, each)]
        return self._page(request, rows) if self.is_cloud else rows

    @route("GET", f"{_API}/project/{{key}}")
    def get_project(self, request, _, key):
        project = self._project(request, key)
        return {**request.view.project(project), "lead": request.view.user(project.lead, is_brief=True)}

    @route("GET", f"{_API}/mypermissions")
    def my_permissions(self, request, _):
        may = self.may_browse(request.user, self._project(request, request.query["projectId"]))
        return {"permissions": {key: {"havePermission": may} for key in request.query["permissions"].split(",")}}

    @route("GET", f"{_API}/project/{{key}}/permissionscheme")
    def permission_scheme(self, request, _, key):
        project = self._project(request, key)
        self._require_admin(request)
        grants = [*(("BROWSE_PROJECTS", holder) for holder in project.browse), ("ADD_COMMENTS", ("anyone",))]
        listed = [{"permission": permission, "holder": request.view.holder(holder)} for permission, holder in grants]
        return {
            "name": "Scheme",
            **({"permissions": listed} if "permissions" in request.query.get("expand", "") else {}),
        }

    @route("GET", f"{_API}/project/{{key}}/role/{{role}}")
    def project_role(self, request, _, key, role):
        self._require_admin(request)
        return {"id": int(role), "actors": list(map(request.view.actor, self._project(request, key).roles[role]))}

    @route("GET", "/rest/api/3/issuesecurityschemes/level/member")
    def level_members(self, request):
        self._require_admin(request)
        level = request.query["levelId"]
        ids = {"id": "1", "issueSecurityLevelId": level, "issueSecuritySchemeId": "1"}
        return self._page(request, [{**ids, "holder": request.view.holder(each)} for each in self.levels[level][1]])

    @route("GET", f"{_API}/applicationrole")
    def application_roles(self, request, _):
        self._require_admin(request)
        return [
            {
                "key": key,
                "groups": groups,
                **({"groupDetails": [*map(request.view.group, groups)]} if self.is_cloud else {}),
            }
            for key, groups in self.applications.items()
        ]

    @route("GET", f"{_API}/group/member")
    def group_members(self, request, _):
        self._require_admin(request)
        asked = request.query
        name = next(
            (n for n in self.groups if n == asked.get("groupname") or group_id(n) == asked.get("groupId")), None
        )
        if name is None:
            return refusal(404, "The group does not exist.")
        return self._page(
            request, [request.view.user(each) for each in self.groups[name] if self.users[each].is_active]
        )

    @route("GET", f"{_API}/user")
    def get_user(self, request, _):
        own_id = request.query.get("accountId" if self.is_cloud else "key")
        name = None if self.is_cloud else request.query.get("username")
        user = next((user for user in self.users.values() if user.id == own_id or user.name == name), None)
        return request.view.user(user.name) if user else refusal(404, "The user does not exist.")

    @route("GET", f"{_API}/search")
    @route("POST", f"{_API}/search")
    def search_by_offset(self, request, _):
        if self.is_cloud:
            return refusal(410, "The requested API has been removed.")
        asked = request.json
        found, start = self._matching(request, asked["jql"]), asked.get("startAt", 0)
        size = min(asked.get("maxResults", 50), self.page_size)
        rows = [request.view.issue(issue, asked.get("fields", ["*all"])) for issue in found[start : start + size]]
        return {"startAt": start, "maxResults": size, "total": len(found), "issues": rows}

    @route("POST", "/rest/api/3/search/jql")
    def search_by_token(self, request):
        """No total, ids alone unless fields are named, and a second page that is empty though more follow."""
        asked = request.json
        found = self._matching(request, asked["jql"])
        number, _, seen = asked.get("nextPageToken", "0:").partition(":")
        rest = [issue for issue in found if issue.id not in seen.split(",")]
        page = rest[: 0 if number == "1" else min(asked.get("maxResults", 50), self.page_size)]
        token = f"{int(number) + 1}:{','.join([seen, *(issue.id for issue in page)])}"
        rows = [request.view.issue(issue, asked.get("fields", ["id"])) for issue in page]
        is_last = len(page) == len(rest)
        return {"issues": rows, "isLast": is_last, **({} if is_last else {"nextPageToken": token})}

    @route("GET", f"{_API}/issue/{{key}}")
    def get_issue(self, request, _, key):
        wanted, expand = (request.query.get(name, "*all").split(",") for name in ("fields", "expand"))
        return request.view.issue(self._issue(request, key), wanted, expand)

    @route("GET", f"{_API}/issue/{{key}}/comment")
    def list_comments(self, request, _, key):
        comments = self.comments_for(request.user, self._issue(request, key))
        rows = [request.view.comment(each, "properties" in request.query.get("expand", "")) for each in comments]
        return self._page(request, rows, "comments")

    @route("GET", "/rest/api/3/issue/{key}/changelog")
    def list_changes(self, request, key):
        return self._page(request, list(map(request.view.change, self._issue(request, key).changes)))

    @route("GET", f"{_API}/issue/{{key}}/worklog")
    def list_worklogs(self, request, _, key):
        return self._page(request, list(map(request.view.worklog, self._issue(request, key).worklogs)), "worklogs")

    @route("GET", f"{_API}/issue/{{key}}/remotelink")
    def list_web_links(self, request, _, key):
        return self._issue(request, key).web_links

    @route("GET", f"{_API}/attachment/meta")
    def attachment_settings(self, request, _):
        return {"enabled": self.takes_attachments}

    @route("GET", "/rest/api/3/attachment/content/{id}")
    @route("GET", "/secure/attachment/{id}/{name}")
    def download(self, request, own_id, *_):
        readable = (issue for issue in self.issues.values() if self.may_read(request.user, issue))
        found = next((each for issue in readable for each in issue.attachments if each["id"] == own_id), None)
        if found and self.file_store:
            return Reply(303, None, {"Location": f"{self.file_store}/{own_id}"})
        return found["data"] if found else refusal(404, "The attachment does not exist.")

    @route("POST", f"{_API}/issue/{{key}}/worklog")
    def add_worklog(self, request, _, key):
        issue, asked = self._issue(request, key), request.json
        is_dated = re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+-]\d{4}", asked["started"])
        if not is_dated or not isinstance(asked.get("comment"), (dict if self.is_cloud else str) | None):
            return refusal(400, "The worklog is not valid.")
        started = datetime.fromisoformat(asked["started"]).isoformat()
        log = self.log_work(issue, asked["timeSpentSeconds"], request.user.name, started, asked.get("comment"))
        return Reply(201, request.view.worklog(log))

    @route("GET", f"{_AGILE}/board")
    def list_boards(self, request):
        project = self._project(request, request.query["projectKeyOrId"])
        boards = [{"id": int(project.id), "type": "scrum"}, {"id": 1, "type": "kanban"}, {"id": 2, "type": "simple"}]
        return self._page(request, boards)

    @route("GET", f"{_AGILE}/board/{{id}}/sprint")
    def list_sprints(self, request, board):
        if board in ("1", "2"):
            return refusal(400, "The board does not support sprints")
        states = request.query["state"].split(",")
        sprints = [each for each in self.sprints.values() if each["project"].id == board and each["state"] in states]
        page = self._page(request, list(map(request.view.sprint, sprints)))
        return {name: value for name, value in page.items() if name != "total"}

    @route("POST", f"{_AGILE}/sprint/{{id}}/issue")
    def move_to_sprint(self, request, sprint):
        if self.sprints[sprint]["state"] == "closed":
            return refusal(400, "You must specify a sprint which has not been completed.")
        for key in request.json["issues"]:
            self.put_in_sprint(self._issue(request, key), self.sprints[sprint], request.user.name)
        return Reply(204)

    def _page(self, request, rows, key="values"):
        start = int(request.query.get("startAt", 0))
        size = min(int(request.query.get("maxResults", 50)), self.page_size)
        last = {"isLast": start + size >= len(rows)} if key == "values" else {}
        return {key: rows[start : start + size], "startAt": start, "maxResults": size, "total": len(rows), **last}

    def _require_admin(self, request):
        if not (request.user and request.user.is_admin):
            raise refusal(403 if self.is_cloud else 401, "You are not authorized to perform this operation.")

    def _project(self, request, key):
        for project in self.projects.values():
            is_shown = self.may_browse(request.user, project) or (request.user and request.user.is_admin)
            if key in (project.id, project.key, *project.former_keys) and is_shown:
                return project
        raise refusal(404, f"No project could be found with key '{key}'.")

    def _issue(self, request, key):
        issue = next((each for each in self.issues.values() if key in (each.id, each.key, *each.former_keys)), None)
        if issue and self.may_read(request.user, issue):
            return issue
        raise refusal(403 if issue and not self.is_cloud else 404, "The issue does not exist, or you may not see it.")

    def _matching(self, request, jql):
        def check(field, value):
            browsable = (each for each in self.projects.values() if self.may_browse(request.user, each))
            known = {name.lower() for each in browsable for name in (each.id, each.key, each.name)}
            if field == "project" and value not in known and not self.is_cloud:  # Cloud finds nothing, and says nothing
                raise JqlError(f"The value '{value}' does not exist for the field 'project'.")

        try:
            query = Query(jql, self._searchable(request.user), request.view.zone, check)
        except (JqlError, ValueError) as error:
            raise refusal(400, f"Error in the JQL Query: {error}") from error
        if self.is_cloud and not query.is_bounded:
            raise refusal(400, "Unbounded JQL queries are not allowed here.")
        found = [each for each in self.issues.values() if self.may_read(request.user, each) and query.matches(each)]
        order = self._searchable(request.user)[query.order or "id"]
        return sorted(found, key=order, reverse=query.is_descending or not query.order)

    def _searchable(self, user):
        def texts(issue):
            return [issue.summary, str(issue.description), *(str(c["body"]) for c in self.comments_for(user, issue))]

        return {
            "id": lambda issue: [int(issue.id)],
            "project": lambda issue: [issue.project.id, issue.project.key, issue.project.name],
            "created": lambda issue: [issue.created.timestamp() * 1000],
            "updated": lambda i: [(i.created if i.id in self.unindexed else i.updated).timestamp() * 1000],
            "status": lambda issue: [issue.status],
            "labels": lambda issue: issue.labels,
            "level": lambda issue: [issue.level] * bool(issue.level),
            "text": texts,
            **({"attachments": lambda issue: issue.attachments} if self.takes_attachments else {}),
        }
