"""What a fake Jira holds, who may see it, and the calls with which a test fills and changes it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

ADMIN = "sync"
# The custom fields.
SPRINT, REVIEWERS, TEAM = "customfield_10020", "customfield_10100", "customfield_10200"


@dataclass
class User:
    name: str
    id: str
    email: str
    display: str
    zone: str = "UTC"
    is_admin: bool = False
    is_active: bool = True
    shows_email: bool = True
    kind: str = "atlassian"

    @property
    def token(self):
        return f"token-of-{self.name}"


@dataclass
class Project:
    id: str
    key: str
    name: str
    browse: list  # holders: ("group", "analysts"), ("user", "ana"), ("projectRole", "10002"), ("reporter",)
    lead: str = ADMIN
    roles: dict = field(default_factory=dict)  # holders by role id
    former_keys: list = field(default_factory=list)
    last_number: int = 0


@dataclass
class Issue:
    id: str
    key: str
    project: Project
    summary: str
    description: object  # text, or a body as it is sent
    created: datetime
    updated: datetime
    status: str = "To Do"
    reporter: str | None = ADMIN
    assignee: str | None = None
    labels: tuple = ()
    level: str | None = None
    is_restricted: bool = False  # in a team-managed project
    reviewers: tuple = ()
    team: str | None = None
    parent: "Issue | None" = None
    former_keys: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    changes: list = field(default_factory=list)
    attachments: list = field(default_factory=list)
    links: list = field(default_factory=list)
    web_links: list = field(default_factory=list)
    worklogs: list = field(default_factory=list)
    sprints: list = field(default_factory=list)


class JiraState:
    """People go by their login names. `when` is an ISO time; by default each change comes 20 minutes after the last."""

    def __init__(self, is_cloud):
        self.is_cloud = is_cloud
        self.now = datetime(2026, 3, 2, 9, tzinfo=UTC)
        self.users, self.groups, self.projects, self.issues, self.levels, self.sprints = {}, {}, {}, {}, {}, {}
        self.applications = {"jira-software": []}  # the groups that hold each licence
        self._ids = count(10001)
        self.add_user(ADMIN, zone="Asia/Tokyo", is_admin=True)

    def new_id(self):
        return str(next(self._ids))

    def add_user(self, name, email=None, display=None, groups=(), **facts):
        own_id = f"557058:{self.new_id()}" if self.is_cloud else f"JIRAUSER{self.new_id()}"
        self.users[name] = User(name, own_id, email or f"{name}@acme.example", display or name.title(), **facts)
        for group in groups:
            self.groups.setdefault(group, []).append(name)
        return self.users[name]

    def add_project(self, key, browse=(), name=None, **facts):
        """The account that syncs may browse it too."""
        self.projects[key] = Project(self.new_id(), key, name or f"{key} work", [("user", ADMIN), *browse], **facts)
        return self.projects[key]

    def add_level(self, name, holders=()):
        self.levels[level := self.new_id()] = (name, [("user", ADMIN), *holders])
        return level

    def add_issue(self, key, summary, description=None, when=None, **facts):
        """`key` is an issue's, or a project's for its next number. `facts` are the other fields of `Issue`."""
        project, _, number = key.partition("-")
        moment, project = self._moment(when), self.projects[project]
        issue = Issue(self.new_id(), self._key(project, number), project, summary, description, moment, moment, **facts)
        self.issues[issue.id] = issue
        return issue

    def edit(self, issue, by=ADMIN, when=None, **values):
        """As Jira records it: with the old and the new text."""
        self._record(issue, by, when, [(name, getattr(issue, name), value) for name, value in values.items()])
        vars(issue).update(values)

    def move(self, issue, project):
        key = self._key(project := self.projects[project])
        self._record(issue, ADMIN, None, [("Key", issue.key, key), ("project", issue.project.name, project.name)])
        issue.former_keys.append(issue.key)
        issue.key, issue.project = key, project

    def delete(self, issue):
        del self.issues[issue.id]

    def comment(self, issue, body, by=ADMIN, when=None, group=None, is_internal=False):
        """Only `group` may read it, if one is given."""
        return self._append(issue, issue.comments, by, when, body=body, group=group, is_internal=is_internal)

    def delete_comment(self, issue, comment):
        issue.comments.remove(comment)
        self._record(issue, ADMIN, None, [("Comment", comment["body"], None)])

    def attach(self, issue, name, data, by=ADMIN, when=None):
        return self._append(issue, issue.attachments, by, when, name=name, data=data)

    def log_work(self, issue, seconds, by=ADMIN, when=None, comment=None):
        return self._append(issue, issue.worklogs, by, when, seconds=seconds, comment=comment)

    def link(self, issue, blocked):
        issue.links.append(("outward", blocked))
        blocked.links.append(("inward", issue))

    def add_sprint(self, project, name, state="active", start="2026-03-02", end="2026-03-13"):
        sprint = {"id": int(self.new_id()), "name": name, "state": state, "start": start, "end": end}
        self.sprints[str(sprint["id"])] = sprint = {**sprint, "project": self.projects[project]}
        return sprint

    def put_in_sprint(self, issue, sprint, by=ADMIN):
        before = ", ".join(each["name"] for each in issue.sprints)
        issue.sprints = [*(each for each in issue.sprints if each["state"] == "closed"), sprint]
        self._record(issue, by, None, [("Sprint", before, ", ".join(each["name"] for each in issue.sprints))])

    def touch(self, issue, when=None):
        issue.updated = self._moment(when)
        return issue.updated

    def may_browse(self, user, project):
        """Jira lets in whoever might hold the permission for some issue."""
        by_issue = ("reporter", "assignee", "userCustomField", "groupCustomField")
        return any((user and h[0] in by_issue) or self._holds(user, h, project, None) for h in project.browse)

    def may_read(self, user, issue):
        required = [issue.project.browse, *([self.levels[issue.level][1]] if issue.level else [])]
        return all(any(self._holds(user, holder, issue.project, issue) for holder in level) for level in required)

    def comments_for(self, user, issue):
        def is_shown(comment):
            return not comment["group"] or (user and (user.is_admin or user.name in self.groups[comment["group"]]))

        return list(filter(is_shown, issue.comments))

    def _holds(self, user, holder, project, issue):
        if holder[0] == "anyone" or user is None:
            return holder[0] == "anyone"
        match holder:
            case ("user", name):
                return user.name == name
            case ("group", name):
                return user.name in self.groups.get(name, ())
            case ("projectRole", role):
                return any(self._holds(user, actor, project, issue) for actor in project.roles[role])
            case ("applicationRole", *keys):
                groups = [group for key in keys or self.applications for group in self.applications[key]]
                return any(user.name in self.groups[group] for group in groups)
            case ("projectLead",):
                return user.name == project.lead
            case ("reporter" | "assignee" as role,) if issue:
                return user.name == getattr(issue, role)
            case ("userCustomField", _) if issue:
                return user.name in issue.reviewers
            case ("groupCustomField", _) if issue:
                return user.name in self.groups.get(issue.team, ())
        return False

    def _key(self, project, number=""):
        project.last_number = max(project.last_number + (not number), int(number or 0))
        return f"{project.key}-{number or project.last_number}"

    def _moment(self, when):
        moment = datetime.fromisoformat(when) if when else self.now + timedelta(minutes=20)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        self.now = max(self.now, moment)
        return moment

    def _append(self, issue, entries, by, when, **facts):
        entries.append(entry := {"id": self.new_id(), "by": by, "at": self.touch(issue, when), **facts})
        return entry

    def _record(self, issue, by, when, items):
        self._append(issue, issue.changes, by, when, items=items)
