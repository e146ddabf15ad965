import json

import pytest

from citewell.core.errors import LeftOutError
from citewell.ingest.formats.atlassian import archive
from citewell.ingest.formats.atlassian.confluence import storage_tree
from citewell.ingest.formats.atlassian.confluence_page import Page, page_document
from citewell.ingest.formats.json_data import json_file
from citewell.ingest.formats.values import Attachment, Original, UnreadableError
from citewell.ingest.formats.web import html, xml
from tests.support.atlassian_files import SITE, adf, entities, exported_page, macro, zipped


def read(module, name, content):
    return list(module.convert(Original(name, content if isinstance(content, bytes) else content.encode())))


SQL = "select net_rev_usd\n  from orders where a < 5 and b <> '<p>' -- &amp;"
PAGE = (
    macro("info", "<p>Refunds count in the month of the sale.</p>", icon="false", title="Refund rule")
    + macro("code", code=SQL, language="sql", theme="Midnight", linenumbers="true")
    + '<p>See <ac:link><ri:page ri:space-key="FIN" ri:content-title="Revenue policy"/></ac:link>,'
    + ' from&nbsp;<time datetime="2026-03-09"/> on.</p>'
)


@pytest.mark.parametrize(("module", "name"), [(xml, "a.xml"), (xml, "a.csf"), (html, "a.html"), (html, "a.xhtml")])
def test_macro_bodies_stay_and_their_parameters_do_not_leak(module, name):
    (document,) = read(module, name, PAGE)
    assert document.text == (
        "Info: Refund rule\n\nRefunds count in the month of the sale.\n\n"
        f"```sql\n{SQL}\n```\n\nSee Revenue policy, from 2026-03-09 on."
    )
    assert not document.notices


def task(status, body):
    stated = f"<ac:task-id>41</ac:task-id><ac:task-status>{status}</ac:task-status>"
    return f"<ac:task>{stated}<ac:task-body>{body}</ac:task-body></ac:task>"


@pytest.mark.parametrize(
    ("storage", "markdown"),
    [
        (macro("panel", "<p>a</p>", bgColor="#eee", title="Scope"), "Scope\n\na"),
        (macro("expand", macro("warning", "<p>a</p>"), title="More"), "More\n\nWarning:\n\na"),
        (macro("noformat", code="a  *b*", nopanel="true"), "```\na  *b*\n```"),
        (macro("code", code="x[[1]]]]><![CDATA[>0", title="Check"), "Check\n\n```\nx[[1]]>0\n```"),
        (macro("html", code="<b>a</b><script>b</script>"), "a"),
        (macro("vendor-box", "<p>a</p>", width="50%"), "a"),
        (macro("toc", maxLevel="2") + macro("anchor", **{"": "top"}), ""),
        (f"<p>It is {macro('status', colour='Green', title='DONE')} by {macro('jira', serverId='9f', key='DQ-17')}.</p>", "It is DONE by DQ-17."),
        (f"<p>a{macro('tip', '<p>b</p><p>c</p>', title='T')}d</p>", "a\n\nTip: T\n\nb\n\nc\n\nd"),
        (macro("include", **{"": '<ac:link><ri:page ri:content-title="Terms"/></ac:link>'}), "Includes the page: Terms"),
        (macro("view-file", name='<ri:attachment ri:filename="fx.xlsx"/>', height="250"), "fx.xlsx"),
        ('<ac:link><ri:page ri:content-title="A > B"/><ac:plain-text-link-body><![CDATA[here]]></ac:plain-text-link-body></ac:link>', "here (A > B)"),
        ('<ac:link><ri:attachment ri:filename="fx.csv"><ri:page ri:content-title="P"/></ri:attachment></ac:link>', "fx.csv"),
        ('<ac:link><ri:user ri:account-id="557058:9f"/></ac:link> and <ac:link><ri:user ri:username="bo"/></ac:link>', "@someone and @bo"),
        ('<ac:image ac:width="300" ac:alt="Flow"><ri:url ri:value="https://a.example/i.png"/><ac:caption><p>Daily</p></ac:caption></ac:image>', "Picture: Flow\n\nDaily"),
        (f"<ac:task-list>{task('complete', '<p>a</p>')}{task('incomplete', 'b')}</ac:task-list>", "- [x] a\n- [ ] b"),
        ('<ac:layout><ac:layout-section ac:type="two_equal"><ac:layout-cell>a</ac:layout-cell><ac:layout-cell>b</ac:layout-cell></ac:layout-section></ac:layout>', "a\n\nb"),
        ('<ac:emoticon ac:name="tick"/> &mdash; <ac:emoticon ac:name="smile"/><ac:placeholder>Type here</ac:placeholder>', "✅ — :smile:"),
        (
            '<ac:adf-extension><ac:adf-node type="panel"><ac:adf-attribute key="panel-type">note</ac:adf-attribute>'
            '<ac:adf-attribute key="local-id">77</ac:adf-attribute><ac:adf-content><p>a</p></ac:adf-content></ac:adf-node>'
            "<ac:adf-fallback><div><p>a</p></div></ac:adf-fallback></ac:adf-extension>",
            "Note:\n\na",
        ),
        ('<ac:adf-extension><ac:adf-node type="x"/><ac:adf-fallback><p>a</p></ac:adf-fallback></ac:adf-extension>', "a"),
        ("<table><tr><th>k</th><th>v</th></tr><tr><td>q</td><td>" + macro("code", code="-- c\nx") + "</td></tr></table>", "| k | v |\n| --- | --- |\n| q | `-- c` `x` |"),
    ],
)  # fmt: skip
def test_storage_format(storage, markdown):
    assert page_document(Page("", storage_tree(storage)[0])).text == markdown


def test_what_a_page_does_not_store_is_named():
    (document,) = read(xml, "a.xml", macro("jira", jqlQuery="project = DQ") + PAGE[: PAGE.index("from orders")])
    assert "project = DQ" not in document.text and "select net_rev_usd" in document.text
    assert document.notices[0].endswith("was not read: jira") and "cut short" in document.notices[1]


def test_a_page_without_macros_is_still_a_page():
    assert read(xml, "a.xml", "<h2>Rule</h2><p>a&nbsp;b</p>")[0].text == "## Rule\n\na b"


@pytest.mark.parametrize(
    "markup",
    [
        '<!DOCTYPE a [<!ENTITY e "boom">]>\n<a>&e;</a>',
        "<table><row>1</row></table>",
        f"<pages><![CDATA[{macro('toc')}]]></pages>",
    ],
)
def test_other_xml_is_kept_as_written(markup):
    (document,) = read(xml, "a.xml", markup)
    assert (document.text, document.notices) == (f"```xml\n{markup}\n```", ())


def test_other_xml_is_found_by_line():
    lines = ['<?xml version="1.0" encoding="windows-1251"?>', "<jobs>", *(f'<job name="Ж{n}"/>' for n in range(200))]
    (document,) = read(xml, "a.xml", "\r\n".join(lines).encode("cp1251"))
    assert len(document.chunks) > 1 and "<jobs> element is never closed" in document.notices[0]
    for chunk in document.chunks:
        first, last = map(int, chunk.locator.removeprefix("lines ").split("-"))
        assert (chunk.text, chunk.fragment) == ("\n".join(lines[first - 1 : last]), f"#L{first}-L{last}")


DRAWN = (
    '<div class="toc-macro"><a href="#Close-Rule">Rule</a></div><h2 id="Close-Rule">Rule</h2>'
    '<div class="confluence-information-macro confluence-information-macro-warning"><p class="title">Late</p>'
    '<span class="aui-icon">Icon</span><div class="confluence-information-macro-body"><p>Day three.</p></div></div>'
    '<ul class="inline-task-list"><li class="checked">Sign</li></ul>'
    '<pre data-syntaxhighlighter-params="brush: sql; gutter: false">select 1</pre>'
)


def test_an_exported_page_loses_its_frame():
    (document,) = read(html, "Close_7.html", exported_page("Close : EU", DRAWN))
    assert (
        document.text == "# Close : EU\n\n## Rule\n\nWarning: Late\n\nDay three.\n\n- [x] Sign\n\n```sql\nselect 1\n```"
    )
    assert (document.title, document.updated, document.projects) == ("Close : EU", "2026-03-09", ("Finance Data",))
    assert [chunk.fragment for chunk in document.chunks] == ["#Close-Rule"]


def test_an_html_export_gives_each_page_with_its_attachments():
    files = {
        "FIN/index.html": '<div id="main-content" class="pageSection">Space details</div>',
        "FIN/Close_7.html": exported_page("Close", "<p>a</p>", {"attachments/7/81.csv": "rates.csv"}),
        "FIN/9.html": exported_page("Tax", '<a href="attachments/7/81.csv">the rates</a>'),
        "FIN/attachments/7/81.csv": "a,b",
        "FIN/styles/site.css": "",
        "__MACOSX/FIN/._9.html": "\0\0",
        "notes.txt": "added later",
    }
    tax, close = read(archive, "export.zip", zipped(files))
    assert (tax.key, tax.title, tax.attachments, tax.notices) == ("FIN/9.html", "Tax", (), ())
    assert close.attachments == (Attachment("rates.csv", b"a,b"),)
    assert close.notices == ("1 file outside its pages went unread, such as notes.txt; unpack it",)


def page_rows(number, title, body, kind="Page", **properties):
    stated = {"title": title, "space": 1, "contentStatus": "current", "lastModificationDate": "2026-03-09 10:00:00.0"}
    content = {"body": body, "content": number, "bodyType": "2"}
    return (kind, number, stated | properties), ("BodyContent", number + 100, content)


SPACE = entities(
    ("Space", 1, {"key": "FIN", "name": "Finance"}),
    *page_rows(10, "Close", macro("code", code="select 1").replace("]]>", "]] >") + '<ri:user ri:userkey="5"/>'),
    *page_rows(11, "Close", "<p>old version</p>", originalVersion=10),
    *page_rows(12, "Draft", "<p>draft</p>", contentStatus="draft"),
    *page_rows(13, "Bin", "<p>trash</p>", contentStatus="deleted"),
    *page_rows(14, "Pay", "<p>bands</p>", parent=13),
    *page_rows(15, "News", "<p>hello</p>", kind="BlogPost"),
    *page_rows(16, "", "<p>Agreed.</p>", kind="Comment", containerContent=10, creator=5, creationDate="2026-03-10"),
    ("Label", 20, {"name": "finance", "namespace": "global"}),
    ("Label", 21, {"name": "favourite", "namespace": "my"}),
    ("Labelling", 22, {"label": 20, "content": 10}),
    ("Labelling", 23, {"label": 21, "content": 10}),
    ("Attachment", 30, {"title": "rates.csv", "containerContent": 10, "version": "2"}),
    ("Attachment", 31, {"title": "rates.csv", "containerContent": 10, "version": "1", "originalVersion": 30}),
    ("ConfluenceUserImpl", 5, {"name": "ana", "email": "ana@example.com"}),
    ("InternalUser", 6, {"name": "ana", "displayName": "Ana Ruiz", "credential": "hashed"}),
    ("ContentPermissionSet", 40, {"type": "View", "owningContent": 13}),
    ("SpacePermission", 41, {"group": "payroll-admins"}),
)


def test_a_space_export_gives_its_current_pages():
    files = {
        "entities.xml": SPACE.replace(b"hello", b"hel\x02lo"),
        "attachments/10/30/1": "old",
        "attachments/10/30/2": "new",
    }
    close, pay, news = read(archive, "export.zip", zipped(files))
    assert close.text == "# Close\n\n```\nselect 1\n```\n\n@Ana Ruiz\n\n# Comment by Ana Ruiz on 2026-03-10\n\nAgreed."
    assert (close.key, close.updated, close.tags, close.projects) == (
        "10",
        "2026-03-09",
        ("finance",),
        ("FIN", "Finance"),
    )
    assert (close.attachments, close.notices) == ((Attachment("rates.csv", b"new"),), ())
    assert "only some people may view it" in pay.notices[0]
    assert news.text == "# News\n\nhello"


def test_a_space_export_alone_names_the_attachments_it_lacks():
    assert "1 attachment could not be found" in read(xml, "entities.xml", SPACE)[0].notices[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SPACE[:-40], "cut short or damaged at line"),
        (b'<!DOCTYPE a [<!ENTITY e "x">]><hibernate-generic>&e;</hibernate-generic>', "declares XML entities"),
    ],
    ids=["cut", "entities"],
)
def test_a_broken_space_export_is_refused(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(xml, "entities.xml", data)


@pytest.mark.parametrize("files", [{"a.html": "<p>a</p>"}, {"entities.xml": "<root/>"}, {}])
def test_any_other_archive_is_left_out(files):
    with pytest.raises(LeftOutError, match="it is an archive; unpack it"):
        read(archive, "a.zip", zipped(files))


def test_a_page_from_version_1_of_the_api():
    page = {
        "id": "7",
        "title": "Close",
        "space": {"key": "FIN", "name": "Finance"},
        "version": {"when": "2026-03-09T10:00:00.000Z"},
        "metadata": {"labels": {"results": [{"name": "close"}]}},
        "body": {"view": {"value": "<p>with an included page</p>"}, "storage": {"value": "<p>a</p>"}},
        "_links": {"base": f"{SITE}/wiki", "webui": "/spaces/FIN/pages/7"},
    }
    (document,) = read(json_file, "a.json", json.dumps(page))
    assert (document.text, document.url) == ("# Close\n\na", f"{SITE}/wiki/spaces/FIN/pages/7")
    assert (document.updated, document.tags, document.projects) == ("2026-03-09", ("close",), ("FIN", "Finance"))


@pytest.mark.parametrize(
    ("comments", "notice"),
    [
        ({"results": [{"body": {"storage": {"value": "<p>b</p>"}}}], "_links": {"self": "/comment"}}, ""),
        (
            {"results": [{"body": {"storage": {"value": "<p>b</p>"}}}], "_links": {"next": "?start=25"}},
            "later comments",
        ),
        ({"results": [{"id": "8"}]}, "expand=children.comment.body.storage"),
    ],
)
def test_comments_that_the_api_left_out_are_named(comments, notice):
    page = {"title": "Close", "body": {"storage": {"value": "<p>a</p>"}}, "children": {"comment": comments}}
    (document,) = read(json_file, "a.json", json.dumps(page))
    assert [notice in each for each in document.notices] == [True] * bool(notice)


def test_a_list_of_pages_from_version_2_of_the_api():
    bodies = [{"atlas_doc_format": {"value": json.dumps(adf("a"))}}, {"view": {"value": "<p>b</p>"}}, {}]
    pages = [
        {"id": n, "title": f"P{n}", "status": "archived", "body": body, "_links": {"webui": f"/spaces/FIN/pages/{n}"}}
        for n, body in enumerate(bodies)
    ]
    documents = read(json_file, "a.json", json.dumps({"results": pages, "_links": {"base": SITE}}))
    assert [(document.key, document.text) for document in documents] == [
        ("0", "# P0\n\na"),
        ("1", "# P1\n\nb"),
        ("2", "# P2"),
    ]
    assert (documents[0].tags, documents[0].projects) == (("archived",), ("FIN",))
    assert "the body is missing" in documents[2].notices[0]
