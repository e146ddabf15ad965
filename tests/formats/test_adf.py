import json

import pytest

from citewell.ingest.formats.atlassian.adf import to_markdown
from citewell.ingest.formats.json_data import json_file
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.atlassian_files import adf, node

A, B = node("paragraph", "a"), node("paragraph", "b")
URL = "https://a.example/x"


def marked(text, *kinds, **attrs):
    return {"type": "text", "text": text, "marks": [{"type": kind, "attrs": attrs} for kind in kinds]}


def row(*cells):
    return node("tableRow", *cells)


@pytest.mark.parametrize(
    ("block", "markdown"),
    [
        (node("heading", "a", level=3), "### a"),
        (node("paragraph", "a_b", node("hardBreak"), "c*d\ne"), "a_b\nc*d\ne"),
        (node("paragraph", marked("a", "strong", "em", "underline", "textColor", "annotation", color="#ff0000", id="9")), "a"),
        (node("paragraph", marked("a", "link", "code", href=URL), " ", marked("b", "strike")), f"[`a`]({URL}) ~~b~~"),
        (node("paragraph", "10", marked("6", "subsup", type="sup"), " CO", marked("2", "subsup", type="sub")), "10^6 CO2"),
        (node("codeBlock", "select *\n  from t", language="sql"), "```sql\nselect *\n  from t\n```"),
        (node("blockquote", A), "> a"),
        (node("orderedList", node("listItem", A, node("bulletList", node("listItem", B))), order=4), "4. a\n   - b"),
        (node("taskList", node("taskItem", "a", state="DONE"), node("taskList", node("blockTaskItem", B, state="TODO"))), "- [x] a\n  - [ ] b"),
        (node("decisionList", node("decisionItem", "a", state="DECIDED", localId="9")), "- Decision: a"),
        (node("panel", A, panelType="warning"), "Warning:\n\na"),
        (node("panel", A, panelType="custom", panelColor="#eee"), "a"),
        (node("expand", node("nestedExpand", A, title="In"), title="Out"), "Out\n\nIn\n\na"),
        (node("layoutSection", node("layoutColumn", A, width=50), node("layoutColumn", B, width=50)), "a\n\nb"),
        (node("paragraph", node("mention", id="9", text="@Ana"), node("status", text="DONE", color="green"), node("date", timestamp="1773014400000")), "@Ana DONE 2026-03-09"),
        (node("paragraph", node("emoji", shortName=":tada:"), node("placeholder", text="Type here"), node("mediaInline", id="9")), ":tada:"),
        (node("paragraph", "See ", node("inlineCard", url=URL)), f"See {URL}"),
        (node("blockCard", data={"name": "Rule", "url": URL}), f"[Rule]({URL})"),
        (node("embedCard", url=URL, layout="wide"), URL),
        (node("mediaSingle", node("media", id="9", alt="Flow"), node("caption", "Daily")), "Picture: Flow\n\nDaily"),
        (node("bodiedExtension", A, extensionKey="box", parameters={"macroParams": {"title": {"value": "T"}, "width": {"value": "9"}}}), "T\n\na"),
        (node("paragraph", "In ", node("inlineExtension", extensionKey="jira", parameters={"macroParams": {"key": {"value": "DQ-1"}}})), "In DQ-1"),
        (node("bodiedSyncBlock", A, node("rule"), node("syncBlock", resourceId="9"), B, resourceId="9"), "a\n\nb"),
        (node("future", A, node("futureInline", text="b")), "a\n\nb"),
        (
            node("table", row(node("tableHeader", A, colspan=2)), row(node("tableCell", A, rowspan=2), node("tableCell", B)), row(node("tableCell", A))),
            "| a | a |\n| --- | --- |\n| a | b |\n| a | a |",
        ),
        ({"type": "paragraph", "attrs": None, "marks": 3, "content": [None, 7, {"type": "text", "text": "a"}]}, "a"),
    ],
)  # fmt: skip
def test_nodes_and_marks(block, markdown):
    assert to_markdown(adf(block)) == markdown


def test_an_empty_field_has_no_text():
    assert to_markdown(None) == ""


def test_deep_nesting_is_refused():
    block = A
    for _ in range(300):
        block = node("blockquote", block)
    with pytest.raises(UnreadableError, match="levels of nesting"):
        to_markdown(block)


def test_a_file_that_holds_a_document():
    data = json.dumps(adf(node("heading", "Close", level=1), "Day three.")).encode()
    (document,) = json_file.convert(Original("a.json", data))
    assert (document.title, document.chunks[0].locator) == ("Close", 'Close, at "Day three."')
