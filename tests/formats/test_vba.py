import re
import subprocess
import sys

import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.core.errors import LeftOutError
from citewell.ingest.formats.containers import require_as_named
from citewell.ingest.formats.sheets import vba, workbook
from citewell.ingest.formats.values import Original
from tests.support.office_files import compound_file
from tests.support.workbook_files import macro_workbook, vba_streams, with_parts

MODULE = """Option Explicit
Private Declare PtrSafe Function GetTickCount Lib "kernel32" () As Long
Const FLOOR_PRICE = 2.5

' Never less than one, in £.
Public Function AdjustmentFactor(growth As Double) As Double
    Debug.Print "a: End Function" ' End Function
    AdjustmentFactor = 1 + growth
End Function

Private Static _
    Sub Tidy(): Beep: End Sub
Property Get Rate()
    Rate = 0.2
End Property
Property Let Rate(value)
End Property
"""


def of_workbook(data, name="tools.xlsm"):
    require_as_named(Original(name, data))
    (document,) = workbook.convert(Original(name, data))
    return document


def of_file(text, name="Pricing.bas", encoding="cp1252"):
    (document,) = vba.convert(Original(name, text.replace("\n", "\r\n").encode(encoding)))
    return document


def code_chunks(document):
    return [chunk for chunk in document.chunks if chunk.language == "vba"]


def test_each_procedure_is_a_chunk_with_the_lines_that_the_editor_shows():
    stored = MODULE.replace("    Rate = 0.2", "Attribute Rate.VB_UserMemId = 0\n    Rate = 0.2")
    document = of_workbook(macro_workbook({"Pricing": stored, "Sheet1": ""}))
    chunks = code_chunks(document)
    assert [chunk.locator for chunk in chunks] == [
        "macro Pricing, lines 1-3",
        "macro Pricing.AdjustmentFactor, lines 5-9",
        "macro Pricing.Tidy, lines 11-12",
        "macro Pricing.Rate, lines 13-15",
        "macro Pricing.Rate, lines 16-17",
    ]
    assert chunks[1].heading == "Macros > Pricing > AdjustmentFactor"
    assert chunks[1].text.startswith("' Never less than one, in £.")
    assert (document.macros, document.notices) == ({"Pricing": MODULE}, ())


def test_a_procedure_opened_in_both_branches_of_a_condition_is_one():
    source = "#If VBA7 Then\nSub Go(at As LongPtr)\n#Else\nSub Go(at As Long)\n#End If\nBeep\nEnd Sub"
    assert [chunk.locator for chunk in of_file(source).chunks] == ["macro Pricing.Go, lines 1-7"]


def test_an_old_workbook_has_its_macros_read_too():
    book = xlwt.Workbook()
    book.add_sheet("Start").write(0, 0, "Ready")
    saved = compound_file({"Workbook": book.get_biff_data(), "_VBA_PROJECT_CUR": vba_streams({"Pricing": MODULE})})
    assert of_workbook(saved, "tools.xls").macros == {"Pricing": MODULE}


@pytest.mark.parametrize("project", [b"not a project", compound_file({"VBA": {"dir": b"\x01\xff\xff"}})], ids=len)
def test_a_damaged_project_is_named_and_the_cells_are_still_read(project):
    document = of_workbook(with_parts(macro_workbook({"Pricing": MODULE}), {"xl/vbaProject.bin": project}))
    assert "Press the button" in document.text
    (notice,) = document.notices
    assert notice.startswith("its macros could not be read, as the VBA project is damaged")


def test_a_module_without_source_is_named_and_the_others_are_read():
    streams = vba_streams({"Gone": "Sub A()\nEnd Sub", "Pricing": MODULE})
    del streams["VBA"]["Gone"]
    document = of_workbook(with_parts(macro_workbook({}), {"xl/vbaProject.bin": compound_file(streams)}))
    assert list(document.macros) == ["Pricing"]
    assert "macro module Gone is missing" in document.notices[0]


def test_reading_a_project_prints_and_writes_nothing(tmp_path):
    streams = vba_streams({"Empty": "", "Pricing": MODULE})
    streams["VBA"]["Empty"] = b""  # which olevba warns of
    script = "import sys; from citewell.ingest.formats.sheets.workbook_macros import read_macros; assert read_macros(sys.stdin.buffer.read()).sources"
    ran = subprocess.run(
        [sys.executable, "-c", script],
        input=compound_file(streams),
        capture_output=True,
        cwd=tmp_path,
        env={"TMPDIR": str(tmp_path), "HOME": str(tmp_path)},
    )
    assert (ran.returncode, ran.stdout, ran.stderr, list(tmp_path.iterdir())) == (0, b"", b"", [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_an_exported_class_is_cited_by_the_lines_of_its_file(encoding):
    header = 'VERSION 1.0 CLASS\nBEGIN\n  MultiUse = -1  \'True\nEND\nAttribute VB_Name = "Prices"\n'
    document = of_file(header + MODULE, "copy of prices.CLS", encoding)
    chunk = document.chunks[1]
    assert (chunk.locator, chunk.fragment) == ("macro Prices.AdjustmentFactor, lines 10-14", "#L10-L14")
    assert "£" in chunk.text
    assert document.macros == {"Prices": "\n" * 5 + MODULE}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("thesis.cls", b"\\ProvidesClass{thesis}\n\\LoadClass{report}"),
        ("Invoice.cls", b"public class Invoice {\n  void send() {}\n}"),
        ("orders.frm", b"\xfe\x01\x09" + bytes(200)),
    ],
    ids=["LaTeX", "Apex", "MySQL"],
)
def test_other_files_with_these_endings_are_left_out(name, data):
    with pytest.raises(LeftOutError, match="not a VBA module"):
        list(vba.convert(Original(name, data)))


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*MODULE.split("\n"), "x = " + "1 + " * 80 + "1", "Sub Open()", "End Sub"]), max_size=60)
)
def test_every_line_is_in_a_chunk_whose_locator_covers_it(lines):
    found = set()
    for chunk in of_file("\n".join(lines), encoding="utf-8").chunks:
        numbers = [int(number) for number in re.findall(r"\d+", chunk.locator.rpartition(", ")[2])]
        assert chunk.text in "\n".join(lines[numbers[0] - 1 : numbers[-1]])
        found.update(range(numbers[0], numbers[-1] + 1))
    assert found >= {number for number, line in enumerate(lines, 1) if line not in ("", "Option Explicit")}


@pytest.mark.parametrize(
    "code",
    [
        'cn.Open "Provider=SQLOLEDB;Password=@@;Initial Catalog=Sales"',
        'link = "pwd=@@"',
        'link = "DSN=Sales; Pwd = @@; UID=ana"',
        'link = "Data Source=a.mdb;Jet OLEDB:Database Password=@@;"',
        'link = "host=db user=ana password=@@ dbname=sales"',
        'link = "DSN=Sales;PWD=" & _\n    "@@;UID=ana"',
        'Const KEY2 As String = "@@"\nlink = "DSN=Sales;PWD=" & key2 & ";"',
        'Private Const DB_PASSWORD = "@@"',
        'cn.Properties("Password") = "@@"',
        'cn.Open "Sales", user, "@@"',
        'Sheet1.Unprotect "@@": Sheet1.Protect Password:="@@"',
        'url = "https://ana:@@@db.example.com/rows?api_key=@@&day=3"',
        'http.setRequestHeader "Authorization", "Bearer @@"',
        "' was DSN=Sales;PWD=@@;",
        '\'strPwd = "@@"',
        "sql = \"SELECT id FROM OPENROWSET('SQLNCLI', 'Server=db;PWD=@@', 'SELECT id FROM orders')\"",
    ],
)
def test_passwords_are_masked_and_nothing_else_moves(code):
    source = f"Sub Load()\n{code}\nEnd Sub"
    saved, masked = source.replace("@@", "made-up-hunter2-0001"), source.replace("@@", "(left out)")
    for document in (of_file(saved), of_workbook(macro_workbook({"Pricing": saved}))):
        assert document.macros == {"Pricing": masked}
        assert masked in document.text and [chunk.text for chunk in code_chunks(document)] == [masked]


@pytest.mark.parametrize("value", ["{a;b}", "'a;b'", '""a;b""', "it's long"])
def test_a_password_with_odd_signs_is_masked_whole(value):
    assert of_file(f'x = "DSN=S;PWD={value};UID=ana"').macros == {"Pricing": 'x = "DSN=S;PWD=(left out);UID=ana"'}


@pytest.mark.parametrize(
    "code",
    [
        'sql = "SELECT id FROM users WHERE password=\'" & typed & "\' AND token = t.token"',
        'sql = "UPDATE users SET age=1, password=hashed WHERE " & "token = old_token"',
        'sqlToken = "SELECT token FROM sessions"',
        'link = "DSN=Sales;PWD=" & InputBox("Password?") & ";UID=ana"',
        'secretary = "Ana": password = ""',
        'rs.Open "SELECT id FROM orders", "DSN=Sales", 3',
        'MsgBox "Basic responsibilities"',
    ],
)
def test_sql_and_other_strings_are_not_taken_for_passwords(code):
    assert of_file(code).macros == {"Pricing": code}
