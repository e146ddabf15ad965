"""What a fake Confluence holds, and who may view it. A principal is a user's email address or a group's name."""

import hashlib
import itertools
from dataclasses import dataclass, field

BOT = "citewell@acme.example"
DAY = "2026-03-09"


@dataclass
class User:
    email: str
    name: str
    hides_email: bool = False

    @property
    def id(self):
        return hashlib.sha256(self.email.encode()).hexdigest()[:24]

    @property
    def login(self):
        return self.email.partition("@")[0]

    @property
    def token(self):
        return f"token-of-{self.login}"


@dataclass
class Space:
    id: str
    key: str
    name: str
    readers: list
    roles: dict = field(default_factory=dict)  # on Cloud, "viewer" or "none" by principal or access class
    allows_anonymous: bool = False
    status: str = "current"


@dataclass(eq=False)
class Content:
    id: str
    type: str
    title: str = ""
    body: str = ""  # storage format
    home: Space | None = None  # None for what has a container
    parent: "Content | None" = None
    container: "Content | None" = None
    labels: list = field(default_factory=list)  # a private one starts with "my:"
    restricted_to: list = field(default_factory=list)
    status: str = "current"
    version: int = 1
    day: str = DAY
    author: str = BOT
    selection: str = ""  # makes a comment inline
    is_resolved: bool = False
    data: bytes = b""
    is_indexed: bool = True  # False while search lags

    @property
    def page(self):
        return self.container or self

    @property
    def space(self):
        return self.page.home

    @property
    def ancestors(self):
        return [*self.parent.ancestors, self.parent] if self.parent else []


class Wiki:
    attachment_prefix = ""

    def __init__(self):
        super().__init__()
        self.users, self.groups, self.spaces, self.contents = {}, {}, {}, {}
        self.allows_anonymous = False
        self._numbers = itertools.count(98_000)
        self.token = self.add_user(BOT, "Citewell").token

    def add_user(self, email, name="", **facts):
        return self.users.setdefault(email, User(email, name or email.partition("@")[0].title(), **facts))

    def add_group(self, name, members):
        self.groups[name] = [self.add_user(email).email for email in members]

    def add_space(self, key, name="", readers=(), **facts):
        """The account that syncs is always among its readers."""
        self.spaces[key] = Space(
            str(next(self._numbers)), key, name or f"{key.title()} team", self._known(readers), **facts
        )
        return self.spaces[key]

    def add_page(self, space, title, body="", type="page", restricted_to=(), **facts):
        """`type` may also be blogpost, folder, whiteboard or database. `facts` are fields of `Content`."""
        page = self._add(type, title=title, body=body, home=self.spaces[space], **facts)
        self.restrict(page, restricted_to)
        return page

    def add_comment(self, page, body, author=BOT, **facts):
        return self._add("comment", body=body, container=page, author=self.add_user(author).email, **facts)

    def add_attachment(self, page, name, data, **facts):
        return self._add("attachment", title=name, data=data, container=page, **facts)

    def edit(self, content, **facts):
        vars(content).update(facts, version=content.version + 1)

    def move(self, page, parent=None, space=None):
        """With all beneath it. No version changes."""
        page.parent = parent
        for each in self.contents.values():
            if each.home and page in (each, *each.ancestors):
                each.home = self.spaces[space] if space else (parent or page).home

    def restrict(self, content, principals):
        """The account that syncs keeps its access."""
        content.restricted_to = self._known(principals) if principals else []

    def delete(self, content):
        del self.contents[content.id]

    def may_enter(self, user, space):
        by_role = [principal for principal, role in space.roles.items() if role == "viewer"]
        if user is None:
            return space.allows_anonymous and self.allows_anonymous
        return space.allows_anonymous or self._is_among(user, [*space.readers, *by_role])

    def may_view(self, user, content):
        rules = [each.restricted_to for each in (content.page, *content.page.ancestors) if each.restricted_to]
        is_admitted = self.may_enter(user, content.space) and all(self._is_among(user, rule) for rule in rules)
        return is_admitted and content.page.id in self.contents

    def _is_among(self, user, principals):
        return bool(user) and any(
            each in (user.email, "all-licensed-users") or user.email in self.groups.get(each, ()) for each in principals
        )

    def _known(self, principals):
        return [self.add_user(each).email if "@" in each else each for each in dict.fromkeys([*principals, BOT])]

    def _add(self, type, **facts):
        key = f"{self.attachment_prefix * (type == 'attachment')}{next(self._numbers)}"
        self.contents[key] = Content(key, type, **facts)
        return self.contents[key]
