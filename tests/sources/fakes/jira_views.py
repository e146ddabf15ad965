"""How Jira words what it holds for one caller, in Cloud's JSON or Data Center's."""

from zoneinfo import ZoneInfo

from tests.sources.fakes.jira_state import REVIEWERS, SPRINT, TEAM

_TYPES = "com.atlassian.jira.plugin.system.customfieldtypes"
CUSTOM_FIELDS = {
    SPRINT: ("Sprint", {"type": "array", "items": "json", "custom": "com.pyxis.greenhopper.jira:gh-sprint"}),
    REVIEWERS: ("Reviewers", {"type": "array", "items": "user", "custom": f"{_TYPES}:multiuserpicker"}),
    TEAM: ("Owning team", {"type": "group", "custom": f"{_TYPES}:grouppicker"}),
}
_EMBEDDED = 3  # of an issue's comments, changes or worklogs


def group_id(name):
    return f"id-{name.encode().hex()}"


class View:
    def __init__(self, jira, caller):
        self._jira = jira
        self._caller = caller
        self._is_cloud = jira.is_cloud
        self.zone = ZoneInfo(caller.zone if caller else "UTC")

    def time(self, moment):
        return moment.astimezone(self.zone).strftime("%Y-%m-%dT%H:%M:%S.000%z")

    def body(self, text):
        if not (self._is_cloud and isinstance(text, str)):
            return text
        paragraphs = [{"type": "paragraph", "content": [{"type": "text", "text": p}]} for p in text.split("\n\n") if p]
        return {"type": "doc", "version": 1, "content": paragraphs}

    def user(self, name, is_brief=False):
        if name is None:
            return None
        user = self._jira.users[name]
        ids = {"accountId": user.id, "accountType": user.kind} if self._is_cloud else {"key": user.id, "name": name}
        email = {"emailAddress": user.email} if user.shows_email and not is_brief else {}
        return {**ids, **email, "displayName": user.display, "active": user.is_active, "timeZone": user.zone}

    def group(self, name):
        return {"name": name, **({"groupId": group_id(name)} if self._is_cloud else {})}

    def project(self, project):
        return {"id": project.id, "key": project.key, "name": project.name}

    def holder(self, holder):
        kind, parameter = (*holder, None)[:2]
        parameter = self._jira.users[parameter].id if kind == "user" else parameter
        value = {"value": group_id(parameter) if kind == "group" else parameter} if self._is_cloud and parameter else {}
        return {"type": kind, **({"parameter": parameter} if parameter else {}), **value}

    def actor(self, holder):
        kind, name = holder
        shown = {"type": f"atlassian-{kind}-role-actor", "displayName": name.title()}
        if not self._is_cloud:
            return {**shown, "name": name}
        if kind == "group":
            return {**shown, "name": name, "actorGroup": self.group(name)}
        return {**shown, "actorUser": {"accountId": self._jira.users[name].id}}

    def comment(self, comment, with_properties=False):
        shown = {**self._entry(comment), "body": self.body(comment["body"])}
        if comment["group"]:
            shown["visibility"] = {"type": "group", "value": comment["group"]}
        if self._is_cloud:
            shown["jsdPublic"] = not comment["is_internal"]
        elif with_properties:
            shown["properties"] = [{"key": "sd.public.comment", "value": {"internal": comment["is_internal"]}}]
        return shown

    def change(self, change):
        def told(name, value):
            return self._jira.users[value].display if name == "assignee" and value else str(value) if value else ""

        items = [{"field": n, "fromString": told(n, old), "toString": told(n, new)} for n, old, new in change["items"]]
        return {**self._entry(change), "items": items}

    def worklog(self, log):
        times = {"started": self.time(log["at"]), "timeSpentSeconds": log["seconds"]}
        return {**self._entry(log), **times, "comment": self.body(log["comment"])}

    def sprint(self, sprint):
        days = {f"{end}Date": f"{sprint[end]}T09:00:00.000Z" for end in ("start", "end")}
        return {key: sprint[key] for key in ("id", "name", "state")} | days

    def issue(self, issue, wanted, expand=()):
        """With only the fields that are `wanted`."""
        if wanted == ["id"]:
            return {"id": issue.id}
        fields = {name: value for name, value in self._fields(issue).items() if name in wanted or "*all" in wanted}
        shown = {"id": issue.id, "key": issue.key, "self": f"{self._jira.url}/rest/api/2/issue/{issue.id}"}
        if "names" in expand:
            shown["names"] = {name: label for name, (label, _) in CUSTOM_FIELDS.items()}
        if "schema" in expand:
            shown["schema"] = {name: schema for name, (_, schema) in CUSTOM_FIELDS.items()}
        if "changelog" in expand:  # Data Center has no other way to ask, and gives it all
            changes = [self.change(change) for change in issue.changes[:: -1 if self._is_cloud else 1]]
            shown["changelog"] = _embedded("histories", changes, _EMBEDDED if self._is_cloud else len(changes))
        return {**shown, "fields": fields}

    def _fields(self, issue):
        jira, related = self._jira, self._related
        roles = {"projectrole": [{"restrictionValue": "10002"}]} if issue.is_restricted else {}
        return {
            "summary": issue.summary,
            "description": self.body(issue.description),
            "issuetype": {"id": "1", "name": "Task"},
            "status": {"id": "1", "name": issue.status},
            "project": self.project(issue.project),
            "created": self.time(issue.created),
            "updated": self.time(issue.updated),
            "reporter": self.user(issue.reporter),
            "assignee": self.user(issue.assignee),
            "labels": list(issue.labels),
            "security": issue.level and {"id": issue.level, "name": jira.levels[issue.level][0]},
            **({"issuerestriction": {"issuerestrictions": roles, "shouldDisplay": True}} if self._is_cloud else {}),
            "lastViewed": self.time(jira.now),
            "parent": issue.parent and related(issue.parent),
            "subtasks": [related(each) for each in jira.issues.values() if each.parent is issue],
            "issuelinks": [
                {"type": {"inward": "is blocked by", "outward": "blocks"}, f"{side}Issue": related(other)}
                for side, other in issue.links
                if jira.may_read(self._caller, other)
            ],
            "attachment": [
                {**self._entry(a), "filename": a["name"], "size": len(a["data"])} for a in issue.attachments
            ],
            "comment": _embedded("comments", [self.comment(c) for c in jira.comments_for(self._caller, issue)]),
            "worklog": _embedded("worklogs", [self.worklog(log) for log in issue.worklogs]),
            SPRINT: [self.sprint(each) if self._is_cloud else self._printed(each) for each in issue.sprints] or None,
            REVIEWERS: [self.user(name) for name in issue.reviewers] or None,
            TEAM: issue.team and self.group(issue.team),
        }

    def _related(self, issue):
        return {
            "id": issue.id,
            "key": issue.key,
            "fields": {"summary": issue.summary, "status": {"name": issue.status}},
        }

    def _printed(self, sprint):
        facts = {**self.sprint(sprint), "state": sprint["state"].upper(), "completeDate": "<null>", "sequence": 1}
        return f"com.atlassian.greenhopper.service.sprint.Sprint@1f[{','.join(f'{k}={v}' for k, v in facts.items())}]"

    def _entry(self, entry):
        return {"id": entry["id"], "author": self.user(entry["by"]), "created": self.time(entry["at"])}


def _embedded(key, rows, most=_EMBEDDED):
    return {key: rows[:most], "startAt": 0, "maxResults": most, "total": len(rows)}
