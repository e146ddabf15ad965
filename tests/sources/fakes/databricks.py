"""A Databricks workspace: Unity Catalog with its grants and lineage, SCIM, OAuth and a SQL warehouse.

Nothing is open to anyone but the admin until it is granted:

    fake.add_user("ana@acme.example")                     # returns her token
    fake.add_group("analysts", "ana@acme.example")
    fake.add_table("main.marts.orders", owner="data-eng", comment="…", columns={"id": ("bigint", "The key.")})
    fake.add_lineage("main.raw.orders", "main.marts.orders")
    fake.allow("analysts", "main")                        # USE_CATALOG, USE_SCHEMA and SELECT on all of it
"""

import base64
import itertools
import uuid
from collections import defaultdict
from urllib.parse import parse_qs

from tests.sources.fakes.databricks_scim import ADMIN, Scim, refusal
from tests.sources.fakes.databricks_sql import Statements
from tests.sources.fakes.openapi import Spec
from tests.sources.fakes.service import FakeService, Reply, route

UNITY = "/api/2.1/unity-catalog"
LINEAGE = "/api/2.0/lineage-tracking/table-lineage"
CLIENT_ID, CLIENT_SECRET = "5f0c1c2e-7a51-4d0b-9c3e-2b8f6a1d4e77", "dose-made-up-secret"
_KINDS = ("catalog", "schema", "table")
_TYPE_NAMES = {"bigint": "LONG", "int": "INT", "date": "DATE", "double": "DOUBLE", "decimal": "DECIMAL"}


class FakeDatabricks(Scim, Statements, FakeService):
    specs = (Spec("unity-catalog-oss", UNITY, further=("include_browse", "omit_properties")),)
    page_size = 4

    def __init__(self):
        super().__init__()
        self.token = self.add_user(ADMIN, is_admin=True)
        self.owners = {}  # of catalogs and schemas
        self.tables = {}
        self.grants = defaultdict(set)  # pairs of principal and privilege, by the name of what they are on
        self.edges = set()
        self.notebook_readers = set()  # tables that a notebook reads without writing another
        self.masks_lineage = True  # whether a table that the caller may not see loses its name there
        self.issued = []
        self._clock = itertools.count(1_772_000_000_000, 1000)
        self.add_table("system.access.audit", comment="Built in.")

    def add_table(self, name, owner=ADMIN, comment="", columns=None, **fields):
        """`columns` gives each name a type, or a type and a comment. Its catalog and schema are made as needed."""
        for holder in _holders(name)[:2]:
            self.owners.setdefault(holder, ADMIN)
        described = {n: (c, "") if isinstance(c, str) else c for n, c in (columns or {"id": "bigint"}).items()}
        self.tables[name] = {
            "table_id": str(uuid.uuid4()),
            "table_type": "MANAGED",
            "owner": owner,
            "comment": comment,
            "updated_at": next(self._clock),
            "storage_location": "s3://acme-lake/private-prefix",
            "columns": [_column(position, n, *c) for position, (n, c) in enumerate(described.items())],
            **fields,
        }
        return self.tables[name]

    def add_view(self, name, sql, reads, **keys):
        dependencies = {"dependencies": [{"table": {"table_full_name": each}} for each in reads]}
        return self.add_table(name, table_type="VIEW", view_definition=sql, view_dependencies=dependencies, **keys)

    def add_lineage(self, *chain):
        """Each table feeds the next."""
        self.edges.update(itertools.pairwise(chain))

    def edit(self, name, **fields):
        self.tables[name] |= {**fields, "updated_at": next(self._clock)}

    def rename(self, name, new):
        """Moves no modified time, as when its schema is renamed."""
        self.owners.setdefault(_holders(new)[1], ADMIN)
        self.tables[new], self.grants[new] = self.tables.pop(name), self.grants.pop(name, set())
        self.edges = {tuple(new if end == name else end for end in edge) for edge in self.edges}

    def grant(self, principal, on, *privileges):
        self.grants[on] |= {(principal, privilege) for privilege in privileges}

    def revoke(self, principal, on):
        self.grants[on] = {grant for grant in self.grants[on] if grant[0] != principal}

    def allow(self, principal, name):
        """All that it takes to read a table, or every table of a schema or catalog."""
        holders = _holders(name)
        self.grant(principal, holders[0], "USE_CATALOG")
        self.grant(principal, holders[:2][-1], "USE_SCHEMA")
        self.grant(principal, name, "SELECT")

    def page_of(self, name):
        return f"{self.url}/explore/data/{name.replace('.', '/')}"

    def before(self, request):
        if request.path != "/oidc/v1/token":
            request.user = self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
            if request.user is None:
                raise Reply(403, {"error_code": 403, "message": "Invalid access token."})

    def may_select(self, user, name):
        needed = zip(_holders(name), ("USE_CATALOG", "USE_SCHEMA", "SELECT"), strict=False)
        return self._manages(user, name) or all(
            self._manages(user, holder) or self._holds(user, holder, privilege) for holder, privilege in needed
        )

    @route("POST", "/oidc/v1/token")
    def issue(self, request):
        expected = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("Authorization") != expected:
            return Reply(401, {"error": "invalid_client", "error_description": "Client authentication failed"})
        assert parse_qs(request.content.decode()) == {"grant_type": ["client_credentials"], "scope": ["all-apis"]}
        self.issued.append(token := f"oauth-{uuid.uuid4().hex}")
        self.tokens[token] = CLIENT_ID
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}

    @route("GET", UNITY + "/catalogs")
    def list_catalogs(self, request):
        return self._page(request, "catalogs", [self._holder(name) for name in self._within(request, "")])

    @route("GET", UNITY + "/schemas")
    def list_schemas(self, request):
        self._require(request, catalog := request.query["catalog_name"])
        built_in = {"name": "information_schema", "catalog_name": catalog}
        return self._page(request, "schemas", [built_in, *map(self._holder, self._within(request, catalog))])

    @route("GET", UNITY + "/tables")
    def list_tables(self, request):
        self._require(request, schema := f"{request.query['catalog_name']}.{request.query['schema_name']}")
        rows = [self._table(request, name) for name in self._within(request, schema)]
        return self._page(request, "tables", [{k: v for k, v in r.items() if k != "view_dependencies"} for r in rows])

    @route("GET", UNITY + "/catalogs/{name}")
    @route("GET", UNITY + "/schemas/{name}")
    def get_holder(self, request, name):
        self._require(request, name)
        return self._holder(name)

    @route("GET", UNITY + "/tables/{name}")
    def get_table(self, request, name):
        if name.count(".") != 2:
            raise refusal(400, "INVALID_PARAMETER_VALUE", "Invalid full name")
        self._require(request, name)
        return self._table(request, name)

    @route("GET", UNITY + "/effective-permissions/{kind}/{name}")
    def effective_permissions(self, request, kind, name):
        assert kind == _KINDS[name.count(".")]
        if 0 < int(request.query.get("max_results", 0)) < 150:
            raise refusal(400, "INVALID_PARAMETER_VALUE", "max_results must be 0 or at least 150")
        self._require(request, name, by_browsing=True)
        if not (self._manages(request.user, name) or self._holds(request.user, name, "MANAGE")):
            raise refusal(403, "PERMISSION_DENIED", f"User is not an owner of {kind} '{name}'.")
        held = defaultdict(list)
        for level, holder in enumerate(_holders(name)):
            inherited = {"inherited_from_type": _KINDS[level].upper()} if holder != name else {}
            for principal, privilege in sorted(self.grants[holder]):
                held[principal].append({"privilege": privilege, **inherited})
        rows = [{"principal": principal, "privileges": privileges} for principal, privileges in held.items()]
        return self._page(request, "privilege_assignments", rows)

    @route("GET", LINEAGE)
    def table_lineage(self, request):
        name = (request.json or request.query)["table_name"]
        self._require(request, name, by_browsing=True)

        def told(other):
            is_shown = other in self.tables and self._sees(request.user, other, by_browsing=True)
            info = dict(zip(("catalog_name", "schema_name", "name"), other.split("."), strict=True))
            return {"tableInfo": info} if is_shown or not self.masks_lineage else {}

        notebooks = [{"notebookInfos": [{"workspace_id": 1, "notebook_id": 7}]}] * (name in self.notebook_readers)
        found = {
            "upstreams": [told(parent) for parent, child in sorted(self.edges) if child == name],
            "downstreams": [*(told(child) for parent, child in sorted(self.edges) if parent == name), *notebooks],
        }
        return {key: rows for key, rows in found.items() if rows}

    def _page(self, request, key, rows):
        """The second page of every long list is empty, and an empty list is left out."""
        assert request.query.get("max_results") is not None, "an unpaged list may time out"
        pages = [rows[start : start + self.page_size] for start in range(0, len(rows), self.page_size)] or [[]]
        pages[1:1] = [[]] * (len(pages) > 1)
        number = int(request.query.get("page_token", "p0")[1:])
        following = {"next_page_token": f"p{number + 1}"} if number + 1 < len(pages) else {}
        return {**({key: pages[number]} if pages[number:] and pages[number] else {}), **following}

    def _within(self, request, holder):
        names = (name for name in (*self.owners, *self.tables) if name.rpartition(".")[0] == holder)
        return [name for name in names if self._sees(request.user, name, _is_browsing(request))]

    def _require(self, request, name, by_browsing=False):
        kind = _KINDS[min(name.count("."), 2)]
        if name not in self.owners and name not in self.tables:
            raise refusal(404, f"{kind.upper()}_DOES_NOT_EXIST", f"{kind.title()} '{name}' does not exist.")
        if not self._sees(request.user, name, by_browsing or _is_browsing(request)):
            raise refusal(403, "PERMISSION_DENIED", f"User does not have access to {kind} '{name}'.")

    def _sees(self, user, name, by_browsing):
        return self.may_select(user, name) or (by_browsing and self._holds(user, _holders(name)[0], "BROWSE"))

    def _manages(self, user, name):
        owners = {self.owners.get(h) or self.tables.get(h, {}).get("owner") for h in _holders(name)}
        return user in self.admins or bool(owners & self.principals_of(user))

    def _holds(self, user, name, privilege):
        enough = {privilege} if privilege == "MANAGE" else {privilege, "ALL_PRIVILEGES"}
        principals = self.principals_of(user)
        return any(who in principals and what in enough for h in _holders(name) for who, what in self.grants[h])

    def _holder(self, name):
        catalog, _, schema = name.partition(".")
        within = {"catalog_name": catalog, "full_name": name} if schema else {}
        return {"name": schema or catalog, "owner": self.owners[name], **within}

    def _table(self, request, name):
        row = {**dict(zip(("catalog_name", "schema_name", "name"), name.split("."), strict=True)), "full_name": name}
        row |= {key: value for key, value in self.tables[name].items() if value != ""}
        if self.may_select(request.user, name):
            return row
        return {key: value for key, value in row.items() if not key.startswith("view_")} | {"browse_only": True}


def _holders(name):
    parts = name.split(".")
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


def _is_browsing(request):
    return request.query.get("include_browse") == "true"


def _column(position, name, kind, comment):
    type_name = _TYPE_NAMES.get(kind.partition("(")[0], "STRING")
    commented = {"comment": comment} if comment else {}
    return {"name": name, "type_text": kind, "type_name": type_name, "position": position, **commented}


class DatabricksStage:
    name = "databricks"

    def __init__(self, fake, ana, bo):
        self.fake, self._ana, self._bo = fake, ana, bo
        fake.add_group("analysts", bo)
        fake.add_group("readers", "analysts")
        for principal in (ana, "readers"):
            fake.grant(principal, "main", "USE_CATALOG", "USE_SCHEMA")

    def add(self, key, text):
        self.fake.add_table(name := f"main.shop.{key}", comment=text)
        for principal in (self._ana, "readers"):
            self.fake.grant(principal, name, "SELECT")

    def edit(self, key, text):
        self.fake.edit(f"main.shop.{key}", comment=text)

    def move(self, key):
        self.fake.rename(f"main.shop.{key}", f"main.archive.{key}")

    def delete(self, key):
        del self.fake.tables[f"main.shop.{key}"]

    def restrict(self, key):
        self.fake.revoke("readers", f"main.shop.{key}")

    def leave_group(self):
        self.fake.groups["analysts"].remove(self._bo)

    def expire_token(self):
        self.fake.tokens.pop(self.fake.token, None)

    def renew_token(self):
        self.fake.tokens[self.fake.token] = ADMIN

    def throttled(self, seconds):
        body = {"error_code": "REQUEST_LIMIT_EXCEEDED", "message": "Too many requests."}
        return Reply(429, body, {"Retry-After": seconds})

    def is_fetch(self, request):
        return request.path == LINEAGE

    def is_listing(self, request):
        return request.path == f"{UNITY}/tables"
