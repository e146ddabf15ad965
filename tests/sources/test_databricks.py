import math
import tomllib

import pytest

from citewell.connectors.databricks import Databricks
from citewell.core.errors import UsageError
from tests.sources.contract import ANA, BO, CY, PEOPLE, ConnectorContract
from tests.sources.fakes.databricks import CLIENT_ID, CLIENT_SECRET, LINEAGE, UNITY, DatabricksStage
from tests.sources.fakes.databricks_fixtures import connected_workspace  # noqa: F401
from tests.sources.fakes.databricks_scim import SCIM, refusal
from tests.sources.fakes.databricks_sql import WAREHOUSE
from tests.sources.fakes.service import Reply

ORDERS = "main.shop.orders"
FORBIDDEN = refusal(403, "PERMISSION_DENIED", "User is not allowed.")


class TestDatabricks(ConnectorContract):
    @pytest.fixture
    def stage(self, fake):
        return DatabricksStage(fake, ANA, BO)


def always(fake, reply, part):
    return fake.fault(reply, lambda request: part in request.path, times=math.inf)


def readers(company, word="lantern"):
    company.synced(refresh_readers=True)
    return company.readers_of(word, *PEOPLE)


def test_a_table_is_indexed_with_its_comment_owner_and_columns_and_no_rows(company, fake):
    columns = {"order_id": "bigint", "email": ("string", "Where the receipt | goes."), "day": "date"}
    table = fake.add_table(ORDERS, "data-eng", "# One row per lantern sold.", columns)
    table["row_filter"] = {"function_name": "main.security.only_emea"}
    table["columns"][1]["mask"] = {"function_name": "main.security.redact"}
    table["columns"][2]["partition_index"] = 0
    assert company.synced().added == 1
    document = company.get(ORDERS)
    assert (document.title, document.uri) == (ORDERS, fake.page_of(ORDERS))
    assert document.text == (
        "\\# One row per lantern sold.\n\n"
        "main.shop.orders is a managed table in Unity Catalog. The owner of main.shop.orders in Unity Catalog is "
        "data-eng. It has a row filter, so users may see different rows.\n\n"
        "## Columns\n\n"
        "| Column | Type | Comment |\n| --- | --- | --- |\n"
        "| order_id | bigint |  |\n"
        "| email | string, masked | Where the receipt \\| goes. |\n"
        "| day | date, partition key |  |"
    )
    (passage,) = company.passages("receipt")
    assert (passage.locator, passage.updated, passage.projects) == ("columns 1-3", "2026-02-25", ("main",))
    assert not any("/sql/" in request.path for request in fake.requests)


def test_odd_names_stay_within_their_step_of_an_address(company, fake):
    fake.add_table(name := "main.café#1.100%?sure", comment="A lantern.")
    fake.allow(ANA, name)
    assert readers(company) == [ANA]
    assert company.passages("lantern")[0].uri == f"{fake.url}/explore/data/main/caf%C3%A9%231/100%25%3Fsure"


def test_a_sparse_reply_is_read_and_one_with_no_name_deletes_nothing(company, fake):
    fake.add_table(ORDERS, comment="A lantern.")
    sparse = {"catalog_name": "main", "schema_name": "shop", "name": "orders", "columns": None, "owner": None}
    sparse |= {"table_type": "NEW_KIND", "updated_at": 10**30}
    fake.fault(Reply(200, {"tables": [sparse]}), lambda request: request.path.endswith("/tables"))
    company.synced()
    assert company.get(ORDERS).text == "main.shop.orders is a table in Unity Catalog."
    fake.fault(Reply(200, {"tables": [{"table_id": "1"}]}), lambda request: request.path.endswith("/tables"))
    assert "a table's name" in company.sync().failed[0].reason and company.get(ORDERS)


def test_only_the_chosen_catalogs_are_read_and_built_in_ones_only_if_chosen(company, fake):
    for name in (ORDERS, "hr.people.pay"):
        fake.add_table(name, comment="A lantern.")
    assert company.synced().added == 2
    company.connect("databricks", catalogs=["Main", "system"])
    report = company.synced()
    assert (report.added, report.removed) == (1, 1) and company.get("system.access.audit")


def test_a_catalog_that_is_hidden_is_closed_and_one_that_fails_is_kept(company, fake):
    for catalog in ("down", "hidden", "main"):
        fake.add_table(f"{catalog}.shop.orders", comment=f"A lantern, {catalog}x.")
        fake.allow(ANA, catalog)
    company.synced()
    for catalog, reply in {"down": Reply(500, b"oops"), "hidden": FORBIDDEN}.items():
        fake.fault(reply, lambda request, own=catalog: request.query.get("catalog_name") == own, times=math.inf)
    fake.edit(ORDERS, comment="A beacon.")
    assert [problem.path for problem in company.sync().failed] == ["databricks: down", "databricks: hidden"]
    assert company.finds("downx", ANA) and company.finds("beacon", ANA)
    assert company.finds("hiddenx") and not company.finds("hiddenx", ANA)


def test_a_table_made_again_under_its_name_is_held_once_with_its_new_readers(company, fake):
    fake.add_table(ORDERS, ANA, "A lantern.")
    company.synced()
    fake.add_table(ORDERS, BO, "A lantern.")
    company.synced()
    assert len(company.passages("lantern")) == 1 and company.readers_of("lantern", *PEOPLE) == [BO]


@pytest.mark.parametrize(
    ("grants", "may_read"),
    [
        ({"main": "USE_CATALOG", "main.shop": "USE_SCHEMA", ORDERS: "SELECT"}, True),
        ({"main": "USE_CATALOG USE_SCHEMA SELECT"}, True),
        ({"main": "USE_CATALOG", "main.shop": "ALL_PRIVILEGES"}, True),
        ({"main": "BROWSE"}, True),
        ({"main.shop": "USE_SCHEMA", ORDERS: "SELECT"}, False),
        ({"main": "USE_CATALOG", ORDERS: "ALL_PRIVILEGES"}, False),
        ({"main": "USE_CATALOG USE_SCHEMA", ORDERS: "APPLY_TAG"}, False),
        ({"main.shop": "ALL_PRIVILEGES"}, False),
    ],
)
def test_reading_takes_all_three_privileges_or_browse(company, fake, grants, may_read):
    fake.add_table(ORDERS, comment="A lantern.")
    for on, privileges in grants.items():
        fake.grant(ANA, on, *privileges.split())
    assert readers(company) == [ANA] * may_read


def test_each_privilege_may_come_from_another_group_and_another_page(company, fake):
    fake.add_table(ORDERS, comment="A lantern.")
    for number in range(9):
        fake.grant(f"a{number}@acme.example", "main", "USE_CATALOG")
    fake.add_group("shop", ANA, BO, CLIENT_ID)
    fake.add_group("sales@acme.example", BO, CY, "loop")
    fake.add_group("loop", "sales@acme.example")
    fake.grant("account users", "main", "USE_CATALOG")
    fake.grant("shop", "main.shop", "USE_SCHEMA")
    fake.grant("sales@acme.example", ORDERS, "SELECT")
    assert readers(company) == [BO]


def test_owners_read_though_no_grant_names_them(company, fake):
    fake.add_group("stewards", BO)
    fake.add_table(ORDERS, ANA, "A lantern.")
    fake.owners |= {"main": "stewards", "main.shop": CY}
    assert readers(company) == [ANA, BO]
    fake.grant(CY, "main", "USE_CATALOG")
    assert readers(company) == [ANA, BO, CY]


def test_account_users_is_the_active_users_and_not_the_public(company, fake):
    fake.add_table(ORDERS, comment="A lantern.")
    fake.allow("account users", "main")
    fake.allow(CY, "main")
    fake.users[CY] = False
    assert readers(company) == [ANA, BO]
    assert not company.finds("lantern", "stranger@elsewhere.example")


def test_a_group_of_the_workspace_does_not_stand_for_its_namesake_in_the_account(company, fake):
    fake.add_table(ORDERS, comment="A lantern.")
    fake.add_group("finance", ANA)
    fake.local_groups["finance"] = [BO]
    fake.allow("finance", "main")
    assert readers(company) == [ANA]


@pytest.mark.parametrize("why", ["unassigned", "no admin", "no SCIM"])
def test_a_group_whose_members_are_not_told_admits_only_those_listed_for_it(company, fake, why):
    fake.add_table(ORDERS, comment="A lantern.")
    fake.add_group("finance", ANA)
    fake.allow("finance", "main")
    fake.allow(CY, "main")
    company.connect("databricks", readers_if_unknown=[BO])
    if why == "unassigned":
        fake.unassigned.add("finance")
    elif why == "no admin":
        fake.admins.clear()
    else:
        always(fake, FORBIDDEN, f"{SCIM}/Users"), always(fake, FORBIDDEN, f"{SCIM}/Groups")
    assert "databricks:group:finance" in " ".join(company.synced().connectors[0].notes)
    assert readers(company) == [CY]
    company.identify({ANA: ["databricks:group:finance"]})
    assert readers(company) == [ANA, CY]


def test_grants_that_are_not_told_mean_the_owners_and_those_the_operator_names(company, fake, monkeypatch):
    fake.add_table(ORDERS, CY, "A lantern.")
    fake.allow(ANA, "main")
    monkeypatch.setenv("DATABRICKS_TOKEN", fake.add_user("sync@acme.example"))
    fake.grant("sync@acme.example", "main", "BROWSE")
    assert readers(company) == [CY]
    company.connect("databricks", readers_if_unknown=[BO])
    assert readers(company) == [BO, CY]


@pytest.mark.parametrize("part", ["effective-permissions/table", f"{SCIM}/Users", f"{SCIM}/Groups/"])
def test_an_outage_of_grants_or_groups_is_a_failure_and_changes_no_reader(company, fake, part):
    DatabricksStage(fake, ANA, BO).add("orders", "A lantern.")
    company.connect("databricks", readers_if_unknown=[CY])
    company.synced()
    always(fake, Reply(500, b"oops"), part)
    assert company.sync(refresh_readers=True).failed
    assert company.readers_of("lantern", *PEOPLE) == [ANA, BO]


def test_a_views_sql_is_for_those_who_may_see_all_that_it_reads(company, fake):
    fake.add_table("hr.people.layoffs")
    sql = "SELECT count(*) AS leavers FROM hr.people.layoffs"
    fake.add_view("main.shop.headcount", sql, ["hr.people.layoffs"], comment="A lantern.")
    fake.add_view("main.shop.broken", "SELECT * FROM hr.people.dropped", ["hr.people.dropped"])
    company.connect("databricks", catalogs=["main"])
    for person in (ANA, BO):
        fake.allow(person, "main")
    fake.grant(CY, "main", "BROWSE")
    for person in (ANA, CY):
        fake.grant(person, "hr", "BROWSE")
    assert readers(company) == [ANA, BO, CY]
    assert company.readers_of("leavers", *PEOPLE) == company.readers_of("layoffs", *PEOPLE) == [ANA]
    assert company.finds("dropped") and not company.readers_of("dropped", *PEOPLE)
    assert not company.synced().removed and company.passages("leavers")[0].text == sql


def test_while_lineage_is_down_grants_are_still_revoked(company, fake):
    for number in range(20):
        fake.add_table(f"main.shop.t{number}", comment="A lantern.")
    fake.allow(ANA, "main")
    company.synced()
    fault = always(fake, Reply(500, b"oops"), LINEAGE)
    fake.revoke(ANA, "main")
    assert len(company.sync(refresh_readers=True).failed) == 20
    assert len(company.passages("lantern")) == 20 and not company.finds("lantern", ANA)
    assert fault.fired < 6 * 20
    fake.recover()
    assert not company.synced().removed


def test_a_service_principal_signs_in_and_gets_a_new_token_when_one_expires(company, fake, monkeypatch):
    DatabricksStage(fake, ANA, BO).add("orders", "A lantern.")
    fake.admins.add(CLIENT_ID)
    fake.edit(ORDERS, owner=CLIENT_ID)
    monkeypatch.setenv("DATABRICKS_TOKEN", CLIENT_SECRET)
    company.connect("databricks", client_id=CLIENT_ID)
    fake.fault(lambda _: fake.tokens.pop(fake.issued[0]) and None, lambda request: request.path == f"{UNITY}/tables")
    assert readers(company) == [ANA, BO] and len(fake.issued) == 2
    assert f"is the service principal {CLIENT_ID}." in company.get(ORDERS).text
    assert {r.path for r in fake.requests if r.headers["Authorization"].startswith("Basic")} == {"/oidc/v1/token"}
    with pytest.raises(UsageError, match="token of the user's own"):
        company.call("databricks", "search_catalog", {"query": "lantern"})
    monkeypatch.setenv("DATABRICKS_TOKEN", "wrong-secret")
    reason = company.sync().failed[0].reason
    assert "DATABRICKS_TOKEN" in reason and "wrong-secret" not in reason and company.finds("lantern", BO)


def test_a_token_that_is_answered_as_nobody_is_refused(company, fake):
    always(fake, Reply(200, {}), "/Me")
    assert "token" in company.sync().failed[0].reason and len(fake.requests) == 1


def test_the_doctor_is_content_with_an_admin_and_runs_no_query(company, fake):
    fake.add_table(ORDERS)
    company.connect("databricks", warehouse_id=WAREHOUSE)
    assert [(check.detail, check.fix) for check in company.checks("databricks")] == [
        ("The catalog main shows 1 schema and its grants.", ""),
        ("The SQL warehouse Analysts is stopped.", ""),
    ]
    assert not fake.statements


def test_the_doctor_says_what_a_weak_account_lacks(company, fake, monkeypatch):
    fake.add_table(ORDERS)
    monkeypatch.setenv("DATABRICKS_TOKEN", fake.own_tokens[ANA])
    assert "sees no catalog" in company.checks("databricks")[0].detail
    fake.allow(ANA, "main")
    always(fake, FORBIDDEN, LINEAGE)
    company.connect("databricks", catalogs=["main", "mian"], warehouse_id="abc")
    expected = ("MANAGE", "Correct catalogs", "BROWSE", "[identities]", "Correct warehouse_id")
    assert all(words in check.fix for words, check in zip(expected, company.checks("databricks"), strict=True))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("url", None),
        ("url", "acme.cloud.databricks.com"),
        ("url", "http://127.0.0.1/explore/data"),
        ("catalogs", ["main.shop"]),
        ("catalogs", "main"),
        ("warehouse_id", "/sql/1.0/warehouses/abc"),
        ("client_id", "id:secret"),
    ],
)
def test_a_wrong_setting_is_named(company, fake, key, value):
    company.connect("databricks", **{key: value})
    with pytest.raises(UsageError, match=f"connectors.databricks.{key}"):
        company.sync()


def test_the_example_is_valid_with_and_without_its_optional_keys():
    for example, catalogs in ((Databricks.example, []), (Databricks.example.replace("\n# ", "\n"), ["main"])):
        table = tomllib.loads(example)["connectors"]["databricks"]
        assert Databricks.settings_type.model_validate(table).catalogs == catalogs
