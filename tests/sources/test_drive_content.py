import io

from docx import Document
from openpyxl import Workbook
from pptx import Presentation

from citewell.connectors.drive.kinds import PPTX, XLSX
from tests.sources.contract import ANA, BO
from tests.sources.fakes.drive_content import cell, heading, item, paragraph, run, sheet, tab, table
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401
from tests.sources.fakes.drive_store import NATIVE
from tests.sources.fakes.service import Reply


def text_of(company, word):
    return company.get(company.passages(word)[0].document_id).text


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def skipped(report):
    return {problem.path: problem.reason for problem in report.connectors[0].skipped}


def test_every_tab_is_read_and_a_citation_opens_its_tab_and_heading(company, drive):
    child = tab("Refunds", "# Window\n\nRefunds count for ninety days.", key="t.child")
    tabs = [
        tab("Rules", "Revenue is netted.", children=[child]),
        tab("Blank", key="t.b"),
        tab("Owners", "Priya signs.", key="t.o"),
    ]
    key = drive.add_doc("Revenue policy", tabs)
    company.synced()
    page = f"https://docs.google.com/document/d/{key}/edit"
    assert [company.passages(word)[0].uri for word in ("netted", "ninety", "Priya")] == [
        f"{page}?tab=t.0",
        f"{page}?tab=t.child#heading=h.window",
        f"{page}?tab=t.o",
    ]
    passage = company.passages("ninety")[0]
    assert (passage.title, passage.updated) == ("Revenue policy", "2026-03-02")
    assert passage.locator.startswith("Rules > Refunds > Window")
    assert "Blank" not in text_of(company, "ninety")


def test_lists_tables_and_links_keep_their_shape(company, drive):
    address = {"url": "https://wiki.acme.example/close"}
    content = [
        heading("Steps"),
        item("Freeze", numbered=True),
        item("ledger", level=1),
        item("Reconcile", numbered=True),
        paragraph("See ", run("the ", link=address), run("calendar", link=address, italic=True), "."),
        item("Publish", numbered=True),
        table(["Region", "Month", "Total"], [("EMEA", 2, 1), "May", "40"], ["", "June", "4|5"]),
        {"tableOfContents": {"content": [paragraph("Steps")]}},
    ]
    drive.add_doc("Close", [tab("Tab 1", *content)])
    company.synced()
    assert text_of(company, "Freeze") == (
        "# Steps\n\n1. Freeze\n   - ledger\n2. Reconcile\n\nSee [the calendar](https://wiki.acme.example/close).\n\n"
        "3. Publish\n\n| Region | Month | Total |\n| --- | --- | --- |\n| EMEA | May | 40 |\n| EMEA | June | 4\\|5 |"
    )


def test_chips_footnotes_code_and_struck_text_are_read_and_suggestions_are_not(company, drive):
    mono = {"weightedFontFamily": {"fontFamily": "Roboto Mono"}}
    content = [
        paragraph(
            {"person": {"personProperties": {"name": "Ana Ruiz", "email": ANA}}},
            " is due on ",
            {"dateElement": {"dateElementProperties": {"displayText": "May 4, 2026"}}},
            ": ",
            {"dropdown": {"dropdownProperties": {"displayValue": "Approved"}}},
            {"footnoteReference": {"footnoteId": "f1", "footnoteNumber": "1"}},
        ),
        paragraph(
            "The cap is ",
            run("30", strikethrough=True),
            " 45",
            {"textRun": {"content": "0", "suggestedInsertionIds": ["s"]}},
        ),
        paragraph(run("\ue907select 1", **mono)),
        paragraph(run("  from orders", **mono)),
        paragraph("# one\vtwo", {"inlineObjectElement": {"inlineObjectId": "i1"}}, {"equation": {}}),
        paragraph({"richLink": {"richLinkProperties": {"title": "Budget", "uri": "https://docs.google.com/x"}}}),
    ]
    more = {
        "footnotes": {"f1": {"content": [paragraph("Except in Japan.")]}},
        "headers": {"first": {"content": [paragraph("Draft")]}, "rest": {"content": [paragraph("Draft")]}},
        "inlineObjects": {"i1": {"inlineObjectProperties": {"embeddedObject": {"description": "A funnel"}}}},
    }
    drive.add_doc("Notes", [tab("Tab 1", *content, **more)])
    assert company.synced().connectors[0].notes == ["Notes: Google does not give the text of its 1 equation"]
    assert text_of(company, "Japan").split("\n\n") == [
        "Draft",
        f"Ana Ruiz ({ANA}) is due on May 4, 2026: Approved[^1]",
        "[^1]: Except in Japan.",
        "The cap is ~~30~~ 45",
        "```\nselect 1\n  from orders\n```",
        "\\# one\ntwo Picture: A funnel (equation not read)",
        "[Budget](https://docs.google.com/x)",
    ]


def test_a_sheet_reads_as_the_same_workbook_does(company, drive):
    book = Workbook()
    book.active.title = "Plan"
    rows = [["Region", "Units", "Remark"], ["Nordics", 12, "late"], ["Iberia", 7.5, None], [], ["Checked", True]]
    for row in rows:
        book.active.append(row)
    book.create_sheet("Bob's!A1").append(["Lisbon office"])
    drive.upload("plan.xlsx", saved(book), readers=[ANA])
    key = drive.add_sheet("Plan", [sheet("Plan", rows), sheet("Bob's!A1", [["Lisbon office"]], gid=77)], readers=[BO])
    company.synced()
    uploaded, native = (company.passages("Lisbon", reader)[0] for reader in (ANA, BO))
    assert company.get(native.document_id).text == company.get(uploaded.document_id).text
    page = f"https://docs.google.com/spreadsheets/d/{key}/edit"
    assert (native.locator, native.uri) == ("'Bob''s!A1'!A1", f"{page}#gid=77&range=A1")
    assert company.passages("Nordics", BO)[0].uri == f"{page}#gid=0&range=A1:C3"


def test_a_sheets_formulas_names_notes_and_exact_values_are_kept(company, drive):
    query = '=QUERY({A2:B;Rates!A1:B}, "select Col1 where Col2 > 0")'
    rows = [
        ["Day", "Gross", "Net"],
        [
            cell(46082, number_format={"type": "DATE"}, shown="3/1/2026"),
            cell(1234.56, number_format={"type": "NUMBER", "pattern": "#,##0"}, shown="1,235"),
            cell(987.648, "=B2*(1-fee)"),
        ],
        [
            cell("Refund", note="Ask treasury"),
            0,
            cell({"errorValue": {"type": "DIVIDE_BY_ZERO"}}, "=B2/B3", shown="#DIV/0!"),
        ],
        [],
        [cell("Picked", query)],
    ]
    rates = sheet("Rates", [["Fee", cell(0.2, number_format={"type": "PERCENT"})]], gid=5, properties={"hidden": True})
    connected = sheet("Orders", [], gid=6, properties={"sheetType": "DATA_SOURCE"})
    names = [{"name": "fee", "range": {"sheetId": 5, "endRowIndex": 1, "startColumnIndex": 1, "endColumnIndex": 2}}]
    drive.add_sheet("Model", [sheet("Daily", rows), rates, connected], names=names)
    (note,) = company.synced().connectors[0].notes
    text = text_of(company, "treasury")
    assert "| 2026-03-01 | 1,234.56 | 987.648 |" in text and "| Refund | 0 | #DIV/0! |" in text
    assert "=B2*(1-fee)" in text and query in text
    assert "# Rates (hidden sheet)" in text and "The name fee refers to =Rates!$B$1, which holds 20%" in text
    assert "connected sheet Orders" in note


def test_a_sheet_too_large_for_its_api_is_exported_or_else_skipped(company, drive):
    book = Workbook()
    book.create_sheet("Second").append(["Tallinn depot"])
    bulk = [sheet("Bulk", [["x" * 2**20]])]
    drive.add_sheet("Large", bulk, exports={XLSX: saved(book)})
    drive.add_sheet("Huge", bulk, exports={XLSX: None})
    company.connect("drive", max_file_mb=1)
    report = company.synced()
    assert company.passages("Tallinn")[0].locator == "Second!A1"
    assert skipped(report) == {"Huge": "it is larger than the 10 MB that Google exports; split it"}
    company.connect("drive", max_file_mb=3)
    assert company.synced().added == 1


def test_slides_are_read_by_slide_or_as_text_past_the_export_limit(company, drive):
    deck = Presentation()
    for title in ("Agenda", "Churn fell"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"{title} in Osaka." if " " in title else "Items."
    drive.add("Review", f"{NATIVE}presentation", None, exports={PPTX: saved(deck)})
    drive.add("Photos", f"{NATIVE}presentation", None, exports={PPTX: None, "text/plain": b"\xef\xbb\xbfKyoto grew."})
    (note,) = company.synced().connectors[0].notes
    assert company.passages("Osaka")[0].locator.startswith("slide 2")
    assert company.passages("Kyoto")[0].text == "Kyoto grew." and "plain text" in note


def test_an_upload_is_read_by_its_type_whatever_its_name(company, drive):
    document = Document()
    document.add_paragraph("Lagos ships weekly.")
    word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    key = drive.upload("Q1/Q2 plan v1.2", saved(document), mime_type=word)
    drive.upload("load.ts", "const quito = 1;", mime_type="video/mp2t")
    company.synced()
    passage = company.passages("Lagos")[0]
    assert (passage.title, passage.uri) == ("Q1/Q2 plan v1.2", f"https://drive.google.com/file/d/{key}/view")
    assert company.finds("quito")


def test_what_is_not_read_is_named_once_and_never_fetched(company, drive):
    drive.upload("photo.png", b"png")
    drive.upload("setup.exe", b"MZ")
    drive.upload("server.pem", "text", mime_type="text/plain")
    drive.upload("big.txt", "x" * (2**20 + 1))
    drive.add_sheet("Passwords", [sheet("A", [["hunter2"]])])
    drive.add("Survey", f"{NATIVE}form", None)
    drive.add_doc("Locked", "Text.", extra={"capabilities": {"canDownload": False}})
    drive.add_doc("Sealed", "Text.", extra={"clientEncryptionDetails": {"encryptionState": "encrypted"}})
    company.connect("drive", max_file_mb=1)
    assert skipped(company.synced()) == {
        "setup.exe": ".exe files are not supported",
        "server.pem": "it may hold secrets",
        "big.txt": "it is larger than max_file_mb",
        "Passwords": "it may hold secrets",
        "Survey": "Google's form files are not supported",
        "Locked": "its owner does not let the account download it",
        "Sealed": "it is encrypted on the client's side",
    }
    assert not [request.path for request in drive.requests if "file-" in request.path]
    assert not skipped(company.synced(refresh_readers=True))


def test_a_doc_that_comes_without_tabs_keeps_what_was_stored(company, drive):
    key = drive.add_doc("Policy", "The first wording.")
    company.synced()
    drive.edit(key, "The second wording.")
    drive.fault(Reply(200, {"title": "Policy"}), lambda request: request.path.startswith("/v1/"))
    assert "without a list of tabs" in company.sync().failed[0].reason and company.finds("first")
    company.synced()
    assert company.finds("second") and not company.finds("first")
