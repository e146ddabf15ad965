import io
from datetime import datetime

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.ingest.formats.containers import require_as_named
from citewell.ingest.formats.office.word import convert
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.office_files import (
    RELATIONSHIPS,
    WORD_NAMESPACES,
    add_part,
    add_word_notes,
    add_word_xml,
    locators_of,
    png,
    rewritten,
    saved,
    word_file,
    zipped,
)


def read(document, **options):
    (converted,) = convert(Original("a.docx", document if isinstance(document, bytes) else saved(document), **options))
    return converted


def bare(body, **parts):
    """A file with only these parts, which is quicker to build than one from Word's template."""

    def links(targets):
        listed = (f'<Relationship Id="{k}" Type="{RELATIONSHIPS}/{k}" Target="{t}"/>' for k, t in targets.items())
        return f"<Relationships>{''.join(listed)}</Relationships>"

    return zipped(
        {
            "_rels/.rels": links({"officeDocument": "/word/main.xml"}),
            "word/_rels/main.xml.rels": links({kind: f"{kind}.xml" for kind in parts}),
            "word/main.xml": f"<w:document {WORD_NAMESPACES}><w:body>{body}</w:body></w:document>",
            **{f"word/{kind}.xml": f"<w:{kind} {WORD_NAMESPACES}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{text if text.startswith('<') else run(text)}</w:p>"


def field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>' for step in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{run(result)}{end}"


def test_headings_come_from_style_names_in_any_language_and_from_outline_levels():
    styles = (
        '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="T2"><w:name w:val="Titre 2"/></w:style>'
        '<w:style w:styleId="Own"><w:name w:val="Rule name"/><w:basedOn w:val="T2"/></w:style>'
    )
    body = (
        paragraph("Umsatz", '<w:pStyle w:val="berschrift1"/>')
        + paragraph("Retours", '<w:pStyle w:val="Own"/>')
        + paragraph("Late ones", '<w:outlineLvl w:val="2"/>')
        + paragraph("# net_rev_usd drops *all* of them.", '<w:outlineLvl w:val="9"/>')
    )
    converted = read(bare(body, styles=styles))
    assert converted.text == "# Umsatz\n\n## Retours\n\n### Late ones\n\n\\# net_rev_usd drops *all* of them."
    assert locators_of(converted, "drops") == ['Umsatz > Retours > Late ones, at "net_rev_usd drops"']


def test_lists_show_the_numbers_that_word_shows():
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (form, text) in enumerate([("decimal", "%1."), ("lowerRoman", "%1(%2)"), ("bullet", "o")])
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
    )
    items = [(1, 0), (1, 1), (1, 1), (1, 2), (0, 0), (1, 0), (1, 1), (2, 0), (2, 0)]
    body = "".join(paragraph("x", f'<w:numPr><w:ilvl w:val="{d}"/><w:numId w:val="{n}"/></w:numPr>') for n, d in items)
    expected = "1. x\n   - 1(i) x\n   - 1(ii) x\n     - x\n\nx\n\n2. x\n   - 2(i) x\n7. x\n8. x"
    assert read(bare(body, numbering=numbering)).text == expected


def test_list_styles_nest_and_code_keeps_its_indentation():
    document = docx.Document()
    document.styles.add_style("Source Code", WD_STYLE_TYPE.PARAGRAPH)
    lines = {
        "Orders": "List Bullet",
        "Paid": "List Bullet 2",
        "select 1": "Source Code",
        "  from orders": "Source Code",
    }
    for text, style in lines.items():
        document.add_paragraph(text, style)
    document.add_paragraph("Then run this.")
    document.add_paragraph().add_run("dbt build").font.name = "Consolas"
    expected = "- Orders\n  - Paid\n\n```sql\nselect 1\n  from orders\n```\n\nThen run this.\n\n```\ndbt build\n```"
    assert read(document).text == expected


def test_a_document_set_in_a_typewriter_font_is_prose():
    assert (
        read(bare(paragraph(run("Refunds are netted.", '<w:rFonts w:ascii="Courier New"/>')))).text
        == "Refunds are netted."
    )


def test_merged_cells_keep_both_header_levels_and_never_double_a_figure():
    document = docx.Document()
    table = document.add_table(4, 3)
    merged = {(0, 0, 1, 0): "Region", (0, 1, 0, 2): "Q1", (2, 0, 3, 0): "EU", (3, 1, 3, 2): "90"}
    for (top, left, bottom, right), text in merged.items():
        table.cell(top, left).merge(table.cell(bottom, right)).text = text
    for (row, column), text in {(1, 1): "Plan", (1, 2): "Actual", (2, 1): "0", (2, 2): "12\n500"}.items():
        table.cell(row, column).text = text
    assert read(document).text.split("\n") == [
        "| Region | Q1 Plan | Q1 Actual |",
        "| --- | --- | --- |",
        "| EU | 0 | 12; 500 |",
        "| EU | 90 |  |",
    ]


def test_a_layout_table_is_prose_and_a_nested_table_stays_in_its_row():
    document = docx.Document()
    frame = document.add_table(1, 1).cell(0, 0)
    frame.text = "Rates follow."
    table = frame.add_table(2, 2)
    inner = table.cell(1, 1).add_table(2, 2)
    for cell, text in zip(
        [*table._cells[:3], *inner._cells], ["Tax", "Rates", "VAT", "DE", "19%", "FR", "20%"], strict=True
    ):
        cell.text = text
    assert read(document).text == "Rates follow.\n\n| Tax | Rates |\n| --- | --- |\n| VAT | DE: 19%; FR: 20% |"


def test_a_long_table_repeats_its_header():
    rows = [("sku", "price"), *((f"SKU-{number}", f"{number}.50") for number in range(200))]
    body = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(cell)}</w:tc>' for cell in row)}</w:tr>" for row in rows)
    chunks = read(bare(f"<w:tbl>{body}</w:tbl>")).chunks
    assert len(chunks) > 2
    assert all(chunk.text.startswith("| sku | price |") for chunk in chunks)


def test_notes_are_numbered_as_shown_and_stay_under_their_heading():
    document = docx.Document()
    document.add_heading("Revenue")
    marks = '<w:del><w:r><w:footnoteReference w:id="2"/></w:r></w:del><w:r><w:footnoteReference w:id="9"/></w:r>'
    add_word_xml(document, paragraph(run("It is net.") + marks + '<w:r><w:endnoteReference w:id="2"/></w:r>'))
    document.add_heading("Costs")
    add_word_notes(document, "footnote", {2: "Withdrawn.", 9: "Tax is excluded."})
    add_word_notes(document, "endnote", {2: "See the ledger."})
    converted = read(document)
    assert (
        converted.text
        == "# Revenue\n\nIt is net.[^1][^e1]\n\n[^1]: Tax is excluded.\n\n[^e1]: See the ledger.\n\n# Costs"
    )
    assert [(chunk.locator, chunk.heading) for chunk in converted.chunks[1:3]] == [
        ("footnote 1", "Revenue"),
        ("endnote 1", "Revenue"),
    ]


def test_a_comment_names_its_author_and_what_it_is_about():
    document = docx.Document()
    comment = document.add_comment(document.add_paragraph("The rate is ").add_run("7%"), "It was 5%.", "Ana Ruiz")
    comment._comment_elm.date = datetime(2026, 3, 9)
    converted = read(document)
    assert converted.text == 'The rate is 7%\n\nComment by Ana Ruiz, 2026-03-09, on "7%": It was 5%.'
    assert locators_of(converted, "5%") == ["comment by Ana Ruiz, 2026-03-09"]


def test_tracked_changes_are_read_as_accepted():
    gone = "<w:del><w:r><w:delText>OLD</w:delText></w:r></w:del>"
    cells = f"<w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('{}')}</w:tc>"
    body = (
        paragraph(run("The rate is ") + gone + f"<w:moveFrom>{run('OLD')}</w:moveFrom>", "<w:rPr><w:del/></w:rPr>")
        + paragraph(f"<w:ins>{run('7%')}</w:ins><w:moveTo>{run(' now.')}</w:moveTo>")
        + f"<w:tbl><w:tr>{cells.format('b')}</w:tr><w:tr><w:trPr><w:del/></w:trPr>{cells.format('OLD')}</w:tr></w:tbl>"
    )
    assert read(bare(body)).text == "The rate is 7% now.\n\n- a: b"


def test_a_text_box_is_read_once_and_a_control_without_its_prompt():
    box = f"<w:txbxContent>{paragraph('Boxed rule.')}</w:txbxContent>"
    choices = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    prompt = run("Click here", '<w:rStyle w:val="PlaceholderText"/>')
    body = (
        paragraph(run("Before.") + f"<w:r><mc:AlternateContent>{choices}</mc:AlternateContent></w:r>")
        + f"<w:sdt><w:sdtContent>{paragraph('Owner: Ana')}</w:sdtContent></w:sdt>"
        + paragraph(f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{prompt}</w:sdtContent></w:sdt>")
    )
    assert read(bare(body)).text == "Before.\n\nBoxed rule.\n\nOwner: Ana"


def test_fields_give_their_results_and_links_their_addresses():
    document = docx.Document()
    link = document.part.relate_to("https://wiki.example.com/a b", f"{RELATIONSHIPS}/hyperlink", is_external=True)
    add_word_xml(
        document,
        paragraph(
            f'<w:hyperlink r:id="{link}">{run("the ")}{run("wiki ")}</w:hyperlink>' + field("REF _Ref1", "Table 2")
        )
        + paragraph(field('HYPERLINK "https://example.com/x" \\l "top"', "rules") + field('HYPERLINK "file:///c"', "!"))
        + paragraph('<w:r><w:fldChar w:fldCharType="begin"/></w:r>')
        + paragraph("After a broken field."),
    )
    assert read(document).text.split("\n\n") == [
        "[the wiki](https://wiki.example.com/a%20b) Table 2",
        "[rules](https://example.com/x#top)!",
        "After a broken field.",
    ]


@pytest.mark.parametrize("superscript", ['<w:vertAlign w:val="superscript"/>', '<w:position w:val="8"/>'])
def test_formatting_that_changes_the_meaning_is_kept(superscript):
    symbol = '<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>'
    raised = run("6", superscript)
    converted = read(bare(paragraph(run("5 ", "<w:strike/>") + symbol + run("10") + raised + run("x", "<w:vanish/>"))))
    assert converted.text == "~~5~~ ≥10^6"
    assert converted.notices == ("text formatted as hidden is not read",)


def test_an_equation_keeps_its_grouping():
    def math(name, text):
        return f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>"

    power = f"<m:sSup>{math('e', '1+r')}{math('sup', 'n')}</m:sSup>"
    equation = f"<m:r><m:t>v=</m:t></m:r><m:f>{math('num', 'a-b')}<m:den>{power}</m:den></m:f>"
    assert read(bare(paragraph(f"<m:oMath>{equation}</m:oMath>"))).text == "v=(a-b)/((1+r)^n)"


def test_headers_and_footers_come_once_and_contents_are_not_searched():
    document = docx.Document()
    add_word_xml(document, paragraph("Revenue 3", '<w:pStyle w:val="TOC1"/>'))
    document.add_section()
    for section in document.sections:
        section.header.is_linked_to_previous = False
        section.header.paragraphs[0].text, section.footer.paragraphs[0].text = "Finance only", "- 2 -"
    converted = read(document)
    assert converted.text == "Finance only\n\nRevenue 3"
    assert [chunk.locator for chunk in converted.chunks] == ["page header"]


def test_title_and_date_are_the_files_own_and_never_the_templates():
    document = docx.Document()
    assert (read(document).title, read(document).updated) == ("", None)
    document.core_properties.title, document.core_properties.modified = "Close checklist", datetime(2026, 3, 9)
    assert (read(document).title, read(document).updated) == ("Close checklist", "2026-03-09")


def test_pictures_and_embedded_files_are_returned_or_named():
    document = docx.Document()
    picture = document.add_picture(io.BytesIO(png()))
    assert "no text" in read(document).notices[0]
    picture._inline.docPr.set("descr", "Orders by week")
    page = add_part(document.part, "/word/pasted.html", "aFChunk", b"<p>Pasted</p>")
    add_word_xml(
        document,
        f'<w:altChunk r:id="{page}"/>' + paragraph('<w:r><w:object><OLEObject ProgID="Visio"/></w:object></w:r>'),
    )
    converted = read(document, wants_pictures=True)
    assert converted.text == "Picture: Orders by week\n\nEmbedded file: pasted.html"
    assert [(file.name, file.data) for file in converted.attachments] == [("pasted.html", b"<p>Pasted</p>")]
    assert "(Visio) is not read" in converted.notices[0]
    assert [picture.data for picture in converted.pictures] == [png()]
    assert not read(document).pictures


MAIN = b"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


@pytest.mark.parametrize(
    ("name", "replacements"),
    [
        ("a.docm", {MAIN: b"application/vnd.ms-word.document.macroEnabled.main+xml"}),
        ("a.dotx", {MAIN: MAIN.replace(b".document.", b".template.")}),
        (
            "a.docx",
            {
                b"schemas.openxmlformats.org/wordprocessingml/2006/main": b"purl.oclc.org/ooxml/wordprocessingml/main",
                RELATIONSHIPS.encode(): b"http://purl.oclc.org/ooxml/officeDocument/relationships",
            },
        ),
    ],
)
def test_macro_enabled_template_and_strict_files_read_alike(name, replacements):
    data = rewritten(word_file("# Revenue", "It is net."), replacements)
    require_as_named(Original(name, data))
    assert read(data).text == "# Revenue\n\nIt is net."


@pytest.mark.parametrize(
    ("body", "cause"), [("<w:p>", "damaged"), ("<w:sdt>" * 300 + "</w:sdt>" * 300, "nesting")], ids=["cut", "deep"]
)
def test_broken_xml_is_named(body, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(bare(body))


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from(["", "# ", "```", "&lt;div>", "- ", "> ", "| "]), st.integers(1, 300)),
        max_size=8,
    )
)
def test_no_word_is_lost_and_each_lies_under_its_heading(shapes):
    body, heading, expected = "", "", {}
    for position, (is_new_section, start, count) in enumerate(shapes):
        if is_new_section:
            heading = f"Part {position}"
            body += paragraph(heading, '<w:outlineLvl w:val="0"/>')
        words = [f"w{position}x{number}y" for number in range(count)]
        body += paragraph(start + " ".join(words))
        expected |= dict.fromkeys(words, heading)
    converted = read(bare(body))
    for word, heading in expected.items():
        assert {locator.partition('at "')[0].removesuffix(", ") for locator in locators_of(converted, word)} == {
            heading
        }
    assert all(chunk.locator.partition('at "')[2][:-1] in chunk.text for chunk in converted.chunks)


@pytest.mark.parametrize("mark", ["", "bold", "repeated", "style"])
def test_two_columns_of_words_have_a_header_only_if_it_is_marked(mark):
    document = docx.Document()
    table = document.add_table(2, 2, "Light List" if mark == "style" else "Table Grid")
    for position, (cell, text) in enumerate(zip(table._cells, ["Lead", "Ana", "Deputy", "Bo"], strict=True)):
        cell.paragraphs[0].add_run(text).bold = mark == "bold" and position < 2
    if mark == "repeated":
        table.rows[0]._tr.get_or_add_trPr().append(docx.oxml.OxmlElement("w:tblHeader"))
    headed = "| Lead | Ana |\n| --- | --- |\n| Deputy | Bo |"
    assert read(document).text == (headed if mark else "- Lead: Ana\n- Deputy: Bo")


def test_a_short_bold_line_heads_the_text_beneath_it():
    document = docx.Document()
    document.add_heading("Leave", 1)
    for bold, plain in [("Peru", "It is 30 days."), ("Chile", "It is 15 days."), ("Total: 45", "That is all.")]:
        document.add_paragraph().add_run(bold).bold = True
        document.add_paragraph(plain)
    document.add_heading("Pay", 2)
    document.add_paragraph("It is monthly.")
    chunks = read(document).chunks
    assert [chunk.heading for chunk in chunks] == ["Leave > Peru", "Leave > Chile", "Leave > Pay"]
    assert "15 days.\n\nTotal: 45\n" in chunks[1].text


def test_the_style_of_a_paragraph_can_hide_it_or_strike_it_out():
    effects = {"Hint": "vanish", "Void": "strike"}
    styles = "".join(
        f'<w:style w:styleId="{name}"><w:rPr><w:{tag}/></w:rPr></w:style>' for name, tag in effects.items()
    )
    hint, void = (f'<w:pStyle w:val="{name}"/>' for name in effects)
    kept = run("Pay in ", '<w:strike w:val="0"/>') + "<w:r><w:t>90 days.</w:t></w:r>"
    converted = read(bare(paragraph("Enter 30 here.", hint) + paragraph(kept, void), styles=styles))
    assert (converted.text, converted.notices) == ("Pay in ~~90 days.~~", ("text formatted as hidden is not read",))
