import json
import zlib
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given, strategies

from citewell import CitewellError
from citewell.core.access import OWNER
from citewell.lineage.assembly import Assembly
from citewell.lineage.intake import Intake
from citewell.lineage.links import links_of
from citewell.lineage.memo import Memo
from citewell.lineage.timeline import Snapshot
from citewell.lineage.vba.finding import read_macros
from citewell.lineage.walk import DIRECTIONS
from citewell.stores.lineage import DbLineage
from citewell.stores.lineage_writer import DbLineageWriter
from tests.support.repository import SHOP
from tests.support.workbook_files import macro_workbook

NOW = datetime(2026, 3, 20, tzinfo=UTC)
READER = """Attribute VB_Name = "Reports"
Sub LoadRevenue()
    Dim sql As String
    sql = "SELECT day, total " & _
          "FROM analytics.revenue "
    sql = sql & "WHERE day > '" & Range("B1").Value & "'"
    rs.Open sql, cn
End Sub
"""


def macro(body):
    return f"Sub Load()\n{body}\nEnd Sub\n"


def lineage_of(source, dialect=""):
    """Of one exported module, with no store behind it."""
    store = SimpleNamespace(text=lambda version: version, recall=lambda key: None)
    source = source if "End Sub" in source else macro(source)
    return Assembly(Snapshot({"/x/Book.bas": source}, {"/x": dialect}), Memo(store)).lineage()


def reads(lineage):
    return {key for exposure in lineage.exposures for key in exposure.reads}


def feeds(lineage):
    return {(parent, table.key) for table in lineage.tables.values() for parent in table.parents}


def edges(view, kind):
    return {(edge["from"], edge["to"]) for edge in view["edges"] if edge["kind"] == kind}


def report_on(citewell, table, at=""):
    return citewell._workspace.lineage.around(OWNER, table, "", DIRECTIONS, None, at, NOW)[1]


@pytest.mark.parametrize(
    ("source", "tables"),
    [
        ('cn.Execute "SELECT ""Net"" FROM ""Sales"" WHERE note = \'it: from x\'"', "sales"),
        ('s = "SELECT id" + vbCrLf + _\n "FROM a" & Chr(10) & "JOIN b ON a.id = b.id"\nrs.Open s', "a b"),
        ('s = "SELECT id -- all" & vbNewLine & "FROM a": Set rs = cn.Execute(s)', "a"),
        ('s = "SELECT * FROM a"\ncn.Execute s\ns = "SELECT * FROM b"\ncn.Execute s', "a b"),
        (
            's = "SELECT * FROM "\nIf x Then\ns = s & "a"\nElseIf y Then\ns = s & "b"\nElse\ns = s & "c"\nEnd If',
            "a b c",
        ),
        ('If x Then t = "a" Else t = "b"\nDoCmd.RunSQL "SELECT * FROM " & t', "a b"),
        ('Select Case n\nCase 1: t = "a"\nCase 2\nt = "b"\nEnd Select\ncn.Execute "SELECT * FROM " & t', "a b"),
        ('With cmd\n.CommandText = "SELECT id "\n.CommandText = .CommandText & "FROM a"\n.Execute\nEnd With', "a"),
        ('With rs\n.Open Source:="SELECT id FROM a", ActiveConnection:=cn\nEnd With', "a"),
        ('Const S As String = "dw.", T = S & "a"\n' + macro('cn.Execute "SELECT * FROM " & T'), "dw.a"),
        ('Dim t\nSub Init()\nt = "a"\nEnd Sub\n' + macro('cn.Execute "SELECT * FROM " & t'), "a"),
        ('s = Join(Array("SELECT id", "FROM a", "WHERE 1 = 1"), vbLf)', "a"),
        ('Dim p(1 To 2)\np(1) = "SELECT id"\np(2) = "FROM a"\ncn.Execute Join(p)', "a"),
        ('qt.CommandText = Array("SELECT id FROM dw.ord", "ers o")', "dw.orders"),
        ('For Each t In Array("a", "b")\ncn.Execute "SELECT * FROM " & t\nNext', "a b"),
        ('s = "SELECT * FROM <t> WHERE d = \'<d>\'"\ns = Replace(Replace(s, "<t>", "a"), "<d>", Date)', "a"),
        ('Function Q(t)\nQ = "SELECT * FROM " & t\nEnd Function\n' + macro('rs.Open Q("a")'), "a"),
        ('Sub Add(s, p)\ns = s & " " & p\nEnd Sub\n' + macro('q = ""\nAdd q, "SELECT *"\nAdd q, "FROM a"'), "a"),
        ("Sub Go(s)\ncn.Execute s\nEnd Sub\n" + macro('Go "Select id from a"'), "a"),
        ('s = "SELECT x, y, "\ns = Left(s, Len(s) - 2) & " FROM a"', "a"),
        ('rs.Open "SELECT TOP " & n & " [Net Sum] FROM [dbo].[Order Lines] WHERE d > #" & d & "#"', "dbo.order lines"),
        ('rs.Open "SELECT DISTINCTROW a!x FROM (a INNER JOIN b ON a.i = b.i) WHERE i = Forms![Main]!i"', "a b"),
        ('rs.Open "SELECT * FROM [Sheet1$A1:C9] s JOIN a ON s.id = a.id WHERE x = ?"', "a"),
        ('Set r = CurrentDb.OpenRecordset("Orders")\nSet r = qdf.OpenRecordset(4)', "orders"),
        ('n = Nz(DLookup("rate", "Tax Rates", "id = " & id))', "tax rates"),
        ("Option Base 1\n" + macro('t = Array("a", "b")\ncn.Execute "SELECT * FROM " & t(1)'), "a"),
        ('s = "Go on?"\nIf x Then s = "SELECT * FROM a"\ncn.Execute s', "a"),
        ('If x Then n = rs!id\ncn.Execute "SELECT * FROM a WHERE id = " & n', "a"),
        ('\' cn.Execute "SELECT * FROM b" _\n & " JOIN c"\nRem "SELECT * FROM d"\nrs.Open "SELECT * FROM a" \' e', "a"),
    ],
)
def test_the_sql_that_a_macro_builds_is_followed(source, tables):
    lineage = lineage_of(source)
    assert (" ".join(sorted(reads(lineage))), lineage.unresolved) == (tables, [])


@pytest.mark.parametrize(
    "body",
    [
        'MsgBox "Select a file from the list"',
        'MsgBox "Update failed": MsgBox "SELECT * FROM orders failed"',
        'text = "select customer from list"\nMsgBox text',
        'Range("A1").Value = "Select region from dropdown"',
        'Tell "Delete rows from sheet?"\nTell "Insert into cell"\nTell "Call support"',
        'sqlNote = "Update failed"',
        'Workbooks.Open "Update log.xlsx"\nSet found = pattern.Execute("select")',
        'Debug.Print "SELECT * FROM orders"',
        '\' rs.Open "SELECT * FROM orders"',
    ],
)
def test_english_and_comments_are_no_sql(body):
    assert read_macros("/x/Book.bas", macro(body)).statements == ()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('cn.Execute "INSERT INTO a (x) SELECT x FROM b"', {("b", "a")}),
        ('cn.Execute "SELECT x INTO a FROM b"', {("b", "a")}),
        ('cn.Execute "UPDATE a SET x = b.x FROM b WHERE a.i = b.i"', {("b", "a")}),
        ('DoCmd.RunSQL "UPDATE a INNER JOIN b ON a.i = b.i SET a.x = b.x"', {("b", "a")}),
        ('cn.Execute "MERGE INTO a USING b ON a.i = b.i WHEN MATCHED THEN UPDATE SET x = b.x;"', {("b", "a")}),
        ('cn.Execute "SELECT x INTO #t FROM b"\ncn.Execute "INSERT INTO a (x) SELECT x FROM #t"', {("b", "a")}),
        ('db.Execute "DELETE * FROM a"\ndb.Execute "INSERT INTO a (x) SELECT x FROM [Data$]"', set()),
        (
            'If x Then\ns = "b": t = "a"\nElse\ns = "d": t = "c"\nEnd If\n'
            'cn.Execute "INSERT INTO " & t & " (x) SELECT x FROM " & s',
            {("b", "a"), ("d", "c")},
        ),
    ],
)
def test_what_a_macro_writes_is_fed_by_what_it_reads(body, expected):
    lineage = lineage_of(body)
    assert (feeds(lineage), lineage.unresolved) == (expected, [])
    assert set(lineage.tables) == {"a", *(name for edge in expected for name in edge)}
    assert lineage.tables["a"].files == ["/x/Book.bas"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('cn.Execute "SELECT * FROM " & Range("A1").Value', "the name of a table"),
        ('cn.Execute "SELECT * FROM sales_" & Year(Date)', "the name of a table"),
        ('n = 1\nDo\ncn.Execute "DELETE FROM part" & n\nn = n + 1\nLoop', "the name of a table"),
        ('cn.Execute "INSERT INTO [" & target & "] (x) VALUES (1)"', "the name of a table"),
        ('sql = Replace("SELECT * FROM {t}", mark, "a")', "the name of a table"),
        ('cn.Execute Range("A1").Value', "its SQL is known only"),
        ('cn.Execute "SELECT FROM WHERE ("', "could not parse"),
        ('cn.Execute "SELECT \'open"', "never closed"),
        ('cn.Execute "EXEC dbo.load_all " & day', "EXEC dbo.load_all"),
        ('cmd.CommandText = "dbo.load_all"', "EXEC dbo.load_all"),
    ],
)
def test_what_is_unknown_is_listed_and_not_guessed(body, cause):
    lineage = lineage_of(f'{body}\nrs.Open "SELECT * FROM sound"')
    [item] = lineage.unresolved
    assert (item.path, set(lineage.tables)) == ("/x/Book.bas", {"sound"})
    assert item.reason.startswith("In macro Book.Load, line") and cause in item.reason


def test_many_optional_clauses_lose_no_table():
    joins = "\n".join(f'If c{n} Then s = s & " JOIN t{n} ON t{n}.i = a.i"' for n in range(80))
    lineage = lineage_of(f's = "SELECT * FROM a"\n{joins}\ncn.Execute s')
    assert (len(reads(lineage)), lineage.unresolved) == (81, [])


def test_the_dialect_of_the_path_is_honoured():
    body = 'cn.Execute "SELECT x FROM a # JOIN b ON 1 = 1"'
    assert (reads(lineage := lineage_of(body, "mysql")), lineage.unresolved) == ({"a"}, [])
    assert reads(lineage_of('cn.Execute "SELECT x FROM [dw].[a]"', "snowflake")) == {"dw.a"}


PIECES = [
    *["If", "Then", "Else", "ElseIf", "End", "Select", "Case", "With", "For", "Each", "In", "Sub", "Const", "Dim"],
    *["Load", "s", "cn.Execute", ".CommandText", "Array", "Join", "Replace", "Split", "Left", "Chr", "IIf", "1"],
    *["\n", "\n", "\n", "=", "&", "+", "(", ")", ",", ":", ".", ":=", "_", '"', '""', '"SELECT * FROM "', '"a"'],
]


@given(strategies.lists(strategies.sampled_from(PIECES), max_size=40))
def test_broken_code_hides_no_other_procedure(pieces):
    source = macro(" ".join(pieces) + "\n") + 'Sub Sound()\nrs.Open "SELECT * FROM sound"\nEnd Sub\n'
    assert "SELECT * FROM sound" in [statement.sql for statement in read_macros("/x/Book.bas", source).statements]


def test_a_macro_is_downstream_of_the_models_it_reads(citewell, load):
    load({**SHOP, "vba/Reports.BAS": READER})
    view = citewell.lineage("orders", direction="downstream")
    assert edges(view, "exposes") == {("revenue", "Reports.BAS")}
    assert [exposure["kind"] for exposure in view["exposures"]] == ["macro"]
    cited = report_on(citewell, "revenue").hits[-1]
    assert cited.locator == "macro Reports.LoadRevenue, lines 4-6" and cited.uri.endswith("Reports.BAS#L4-L6")
    assert all(line.strip() in cited.text for line in READER.splitlines()[3:6])
    service = citewell._workspace.lineage
    links = links_of(service.vocabulary(OWNER).lineage, service.timeline(OWNER))
    assert "Dashboard" not in repr(list(links))


def test_a_table_that_a_macro_only_writes_has_it_as_its_loader(citewell, load):
    upload = macro('cn.Execute "INSERT INTO raw.targets (day, goal) VALUES (\'" & d & "\', " & Cells(r, 2) & ")"')
    load({"Upload.bas": upload, "plan.sql": "create table plan as select goal from raw.targets"})
    assert edges(citewell.lineage("plan"), "feeds") == {("raw.targets", "plan")}
    quotes = [point.quote for point in report_on(citewell, "raw.targets").points if point.aspect == "job"]
    assert quotes == ["The macro Upload.Load in Upload.bas loads raw.targets."]


def test_two_spellings_of_a_table_keep_its_consumer(citewell, load):
    load({"A.bas": macro('rs.Open "SELECT * FROM dw.fx"'), "b.sql": "create table b as select * from db.dw.fx"})
    assert edges(citewell.lineage("db.dw.fx"), "exposes") == {("db.dw.fx", "A.bas")}


def test_a_table_that_an_unfollowed_macro_may_read_says_so(citewell, load):
    pick = macro('rs.Open "SELECT * FROM " & schema & ".revenue"')
    procedure = "create procedure dbo.tidy as delete from log where id in (select id from people)"
    load({**SHOP, "Pick.bas": pick, "Tidy.bas": macro('cn.Execute "EXEC dbo.tidy"'), "tidy.sql": procedure})
    for table, file in (("revenue", "Pick.bas"), ("people", "Tidy.bas")):
        view = citewell.lineage(table, direction="downstream")
        assert [item["path"].rpartition("/")[2] for item in view["unresolved"]] == [file]
        assert view["exposures"] == []


def test_files_leave_the_graph_with_their_sql_and_keep_their_readers(citewell, write, tmp_path):
    folder = write({**SHOP, "uk/Load.bas": READER, "us/Load.bas": READER, "eu/Load.bas": READER})
    citewell.ingest(folder, wait=False)
    citewell.ingest(folder / "eu", wait=False, readers=["finance"])

    def consumers(**options):
        return {exposure["name"] for exposure in citewell.lineage("revenue", **options)["exposures"]}

    assert consumers() == {"uk/Load.bas", "us/Load.bas", "eu/Load.bas"}
    assert consumers(reader="sam") == {"uk/Load.bas", "us/Load.bas"}
    (folder / "uk/Load.bas").unlink()
    citewell.ingest(write({"us/Load.bas": macro("Beep")}), wait=False)
    assert (consumers(), consumers(reader="sam")) == ({"Load.bas"}, set())


def test_a_password_in_an_exported_module_is_not_kept(citewell, write):
    module = macro('rs.Open "SELECT id FROM orders", "DSN=S;PWD=hunter2"')
    citewell.ingest(write({"Load.bas": module}), wait=False)
    assert [exposure["name"] for exposure in citewell.lineage("orders")["exposures"]] == ["Load.bas"]
    with citewell._workspace.database.read() as connection:
        (kept,) = [zlib.decompress(row[0]).decode() for row in connection.execute("SELECT packed FROM versions")]
    assert "FROM orders" in kept and "hunter2" not in kept


def test_a_workbook_is_cited_by_its_macro_and_outlasts_a_failed_read(citewell, write):
    citewell.ingest(folder := write(SHOP), wait=False)
    book, code = folder / "Month End.XLSM", READER.partition("\n")[2].replace("\n", "\r\n")

    def offer(fingerprint, modules):
        def read(limit):
            if modules is None:
                raise CitewellError("it is cut short")
            return json.dumps(modules).encode()

        database = citewell._workspace.database
        intake = Intake(DbLineage(database), DbLineageWriter(database), lambda path, text: False)
        bears = intake.offer(book, fingerprint, read)
        intake.forget_others([book], [])
        return bears, citewell.lineage(None)["exposures"]

    known = (True, [{"name": book.name, "label": book.name, "kind": "workbook", "owner": ""}])
    assert offer("1", {"Module1": code}) == offer("2", None) == known
    cited = report_on(citewell, "revenue").hits[-1]
    assert (cited.uri, cited.locator) == (book.as_uri(), "macro Module1.LoadRevenue, lines 3-5")
    assert offer("2", {}) == (False, [])


def test_a_committed_workbook_joins_the_graph_and_stays_while_it_is_damaged(citewell, shop):
    book = shop.path / "Close.xlsm"
    book.write_bytes(data := macro_workbook({"Module1": READER.partition("\n")[2]}))
    shop.commit("2026-03-09", "Add a workbook", {})
    assert not citewell.ingest(shop.path, wait=False).failed
    assert report_on(citewell, "revenue").hits[-1].locator == "macro Module1.LoadRevenue, lines 3-5"
    assert str(book) in [item["path"] for item in citewell.lineage("revenue", at="2026-03-10")["unresolved"]]
    book.write_bytes(data[: len(data) // 2])
    assert citewell.ingest(shop.path, wait=False).failed
    assert edges(citewell.lineage("revenue"), "exposes") == {("revenue", "Close.xlsm")}
    book.write_bytes(macro_workbook({"Module1": macro("Beep")}))
    citewell.ingest(shop.path, wait=False)
    assert citewell.lineage("revenue")["exposures"] == []


def test_the_past_says_that_macros_are_as_they_are_today(citewell, shop):
    fix = macro('cn.Execute "INSERT INTO raw.orders (id) VALUES (1)"')
    shop.commit("2026-03-09", "Add macros", {"Reports.bas": READER, "Fix.bas": fix})
    citewell.ingest(shop.path, wait=False)
    view = citewell.lineage("revenue", at="2026-02-01")
    assert {item["path"].rpartition("/")[2] for item in view["unresolved"]} == {"Reports.bas", "Fix.bas"}
    assert "Reports.bas (macro, as it is today)" in report_on(citewell, "revenue", "2026-02-01").hits[0].text
    assert citewell.lineage("raw.orders", at="2026-02-01")["definitions"] == []
    report = citewell._workspace.lineage.explain(OWNER, "revenue", "2026-03-10", NOW)
    [verdict] = [point.quote for point in report.points if point.aspect == "no_cause"]
    assert "the history of the macros behind it is not read" in verdict
    assert report.problems == ("The history of macros is not read, so changes to these files are unknown: Fix.bas.",)


def test_a_change_reaches_the_macros_downstream(citewell, shop):
    shop.commit("2026-03-09", "Paid only", {"models/orders.sql": ("}}\n", "}}\nwhere status = 'paid'\n")})
    (shop.path / "Reports.bas").write_text(READER)
    citewell.ingest(shop.path, wait=False)
    report = citewell._workspace.lineage.explain(OWNER, "revenue", "2026-03-10", NOW)
    impact = [point.quote for point in report.points if point.aspect == "impact"]
    assert impact[0].endswith("Reports.bas (macro).")
    assert impact[1] == "The macro Reports.LoadRevenue in Reports.bas reads revenue."
