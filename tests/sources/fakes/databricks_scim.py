"""The fake workspace's users and groups."""

import zlib

from tests.sources.fakes.service import Reply, route

SCIM = "/api/2.0/preview/scim/v2"
ADMIN = "admin@acme.example"
_PAGE = 3  # whatever is asked for


def refusal(status, code, message):
    return Reply(status, {"error_code": code, "message": message})


class Scim:
    def __init__(self):
        super().__init__()
        self.users = {}  # whether each is active
        self.admins = set()  # of the workspace and of the metastore
        self.tokens = {}
        self.groups = {}  # of the account; members are users, groups and service principals, by name
        self.local_groups = {}
        self.unassigned = set()  # groups of the account that this workspace is not told of

    def add_user(self, name, is_admin=False):
        """Returns the user's token."""
        self.users[name] = True
        self.admins |= {name} if is_admin else set()
        self.tokens[token := f"dapi-made-up-{_id(name)}"] = name
        return token

    def add_group(self, name, *members):
        self.groups[name] = list(members)

    def principals_of(self, user):
        found = {user, "account users"}
        while more := {group for group, members in self.groups.items() if found.intersection(members)} - found:
            found |= more
        return found

    @route("GET", SCIM + "/Me")
    def me(self, request):
        groups = [{"display": name} for name in ("users", *["admins"] * (request.user in self.admins))]
        return {"id": _id(request.user), "userName": request.user, "active": True, "groups": groups}

    @route("GET", SCIM + "/Users")
    def list_users(self, request):
        return _listed(request, [{"id": _id(n), "userName": n, "active": active} for n, active in self.users.items()])

    @route("GET", SCIM + "/Groups")
    def list_groups(self, request):
        return _listed(request, [group for group, _ in self._told_groups()])

    @route("GET", SCIM + "/Groups/{key}")
    def get_group(self, request, key):
        for group, members in self._told_groups():
            if group["id"] == key:
                told = [{"value": _id(n), "display": "A Name", "$ref": f"{self._kind(n)}/{_id(n)}"} for n in members]
                return group | ({"members": told} if told and request.user in self.admins else {})
        return Reply(404, {"detail": f"Group with id {key} not found.", "status": "404"})

    def _kind(self, name):
        return "Groups" if name in self.groups else "Users" if name in self.users else "ServicePrincipals"

    def _told_groups(self):
        shared = [(_id(n), n, "Group", members) for n, members in self.groups.items() if n not in self.unassigned]
        local = [(_id(f"local {n}"), n, "WorkspaceGroup", members) for n, members in self.local_groups.items()]
        for key, name, kind, members in (*shared, *local):
            yield {"id": key, "displayName": name, "meta": {"resourceType": kind}}, members


def _id(name):
    return str(zlib.crc32(name.encode()))


def _listed(request, rows):
    start, wanted = int(request.query.get("startIndex", 1)), request.query["attributes"].split(",")
    page = [{key: row[key] for key in wanted if key in row} for row in rows[start - 1 : start - 1 + _PAGE]]
    counts = {"totalResults": len(rows), "startIndex": start, "itemsPerPage": len(page)}
    return counts | ({"Resources": page} if page else {})
