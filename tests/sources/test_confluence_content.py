"""What a Confluence page and its attachments read like in the index."""

from tests.sources.contract import ANA, BO
from tests.sources.fakes.confluence_stage import OnBoth, OnCloud, ending
from tests.sources.fakes.service import Reply


def macro(name, content):
    return f'<ac:structured-macro ac:name="{name}">{content}</ac:structured-macro>'


def link(resource, body=""):
    return f"<ac:link><ri:{resource} />{body}</ac:link>"


def cited_by(company, page):
    """The titles of the documents that the graph leads to from this page."""
    query = (
        "SELECT DISTINCT target.title FROM documents source, documents target, edges m, edges k "
        "WHERE source.native_id = ? AND m.document = source.id AND m.kind = 'MENTIONS' "
        "AND k.document = target.id AND k.kind = 'KNOWN_AS' AND k.name = m.name"
    )
    with company.workspace() as workspace, workspace.database.read() as connection:
        return {row[0] for row in connection.execute(query, (f"wiki:{page.id}",))}


class TestContent(OnBoth):
    def test_a_page_reads_as_its_readers_see_it(self, company, wiki):
        secret = wiki.add_page("DATA", "Salaries", "<p>walrus</p>", restricted_to=[ANA])
        sql = '<ac:parameter ac:name="language">sql</ac:parameter>'
        sql += "<ac:plain-text-body><![CDATA[select 1 where a < 2]]></ac:plain-text-body>"
        included = link(f'page ri:content-title="{secret.title}"')
        ana = link(f'user ri:{"account-id" if wiki.attachment_prefix else "userkey"}="{wiki.users[ANA].id}"')
        body = (
            macro("info", "<ac:rich-text-body><p>Refunds count after 14&nbsp;days.</p></ac:rich-text-body>")
            + macro("code", sql)
            + macro("include", f'<ac:parameter ac:name="">{included}</ac:parameter>')
            + f'<p>The lantern is owned by {ana} since <time datetime="2026-02-01" />.</p>'
        )
        labels = ["finance", "my:favourite", "a", "b", "c"]
        page = wiki.add_page("DATA", "Refunds & returns", body, labels=labels, day="2026-03-10")
        company.synced()
        (passage,) = company.passages("lantern", BO)
        assert (passage.title, passage.uri, passage.updated) == (page.title, wiki.page_url(page), "2026-03-10")
        assert passage.tags == ("a", "b", "c", "finance") and passage.projects == ("DATA", "Data Platform")
        text = " ".join(company.get(f"wiki:{page.id}", BO).text.split())
        for part in ("after 14 days", "```sql select 1 where a < 2", "by @Ana Ruiz since 2026-02-01", "page: Salaries"):
            assert part in text
        assert not company.finds("walrus", BO)

    def test_comments_come_in_threads_with_their_authors(self, company, wiki):
        post = wiki.add_page("DATA", "Week 11", "<p>We count 14 days.</p>", type="blogpost")
        first = wiki.add_comment(post, "<p>Why?</p>", ANA)
        inline = wiki.add_comment(post, "<p>Working days?</p>", BO, selection="14 days")
        reply = wiki.add_comment(post, "<p>The bank needs it.</p>", BO, parent=first, day="2026-03-11")
        wiki.add_comment(post, "<p>Thanks.</p>", ANA, parent=reply, day="2026-03-12")
        wiki.add_comment(post, "<p>Calendar days.</p>", ANA, parent=inline)
        company.synced()
        inline.is_resolved = True
        company.synced()
        assert company.get(f"wiki:{post.id}").text.split("\n\n")[2:] == [
            *("# Comment by Ana Ruiz on 2026-03-09", "Why?"),
            *("# Reply by Bo on 2026-03-11", "The bank needs it."),
            *("# Reply by Ana Ruiz on 2026-03-12", "Thanks."),
            *('# Resolved comment by Bo on 2026-03-09, about "14 days"', "Working days?"),
            *("# Reply by Ana Ruiz on 2026-03-09", "Calendar days."),
        ]

    def test_links_of_every_form_join_pages_in_the_graph(self, company, wiki):
        wiki.add_space("FIN")
        titles = ("Ana's (new) rules, etc.", "By id", "Renamed", "Tiny", "Pasted", "Entity", "In code")
        by_title, by_id, renamed, tiny, pasted, entity, _ = (wiki.add_page("DATA", t, "<p>x</p>") for t in titles)
        wiki.add_page("FIN", "Budget", "<p>x</p>")
        wiki.add_page("DATA", "Budget 2", "<p>x</p>")
        wiki.add_page("DATA", "Week 11", "<p>x</p>", type="blogpost")
        addresses = (
            f"{wiki.url}/pages/viewpage.action?src=mail&amp;pageId={by_id.id}#Rules",
            f"{wiki.prefix}/spaces/OLD/pages/{renamed.id}/Old+title",
            wiki.url + wiki.links(tiny)["tinyui"],
        )
        words = "<ac:plain-text-link-body><![CDATA[the <money> plan]]></ac:plain-text-link-body>"
        in_code = link('page ri:content-title="In code"')
        parts = (
            link(f'page ri:content-title="{by_title.title}"'),
            link('page ri:space-key="FIN" ri:content-title="Budget"', words),
            link('blog-post ri:content-title="Week 11" ri:posting-day="2026/03/09"'),
            link(f'content-entity ri:content-id="{entity.id}"', "<ac:link-body>that page</ac:link-body>"),
            *(f'<a href="{address}">here</a>' for address in addresses),
            wiki.page_url(pasted),
            macro("code", f"<ac:plain-text-body><![CDATA[{in_code}]]></ac:plain-text-body>"),
        )
        index = wiki.add_page("DATA", "Index", "".join(f"<p>See {part}</p>" for part in parts))
        company.synced()
        assert cited_by(company, index) == {*titles[:-1], "Budget", "Week 11"}
        assert f"```\n{in_code}\n```" in company.get(f"wiki:{index.id}").text

    def test_attachments_are_documents_and_what_cannot_be_read_is_not_downloaded(self, company, wiki):
        page = wiki.add_page("DATA", "Prices", "<p>lantern</p>")
        sheet = wiki.add_attachment(page, "price list #2.csv", b"sku;price\nheron;3,50\n")
        wiki.add_attachment(page, "talk.mp4", b"video")
        wiki.add_attachment(page, "dump.txt", b"walrus " * 200_000)
        company.connect("wiki", max_file_mb=1)
        skipped = {problem.path: problem.reason for problem in company.synced().connectors[0].skipped}
        assert "not supported" in skipped["Prices, attachment talk.mp4"]
        assert "max_file_mb" in skipped["Prices, attachment dump.txt"]
        assert sum("download" in request.path for request in wiki.requests) == 1
        (passage,) = company.passages("heron", BO)
        assert passage.title == "price list #2.csv (attached to Prices)" and passage.uri == wiki.page_url(sheet)
        assert "| heron | 3,50 |" in passage.text
        company.connect("wiki", attachments=False)
        company.synced()
        assert company.finds("lantern") and not company.finds("heron")


class TestOddReplies(OnCloud):
    def test_a_sign_in_page_does_not_take_an_attachments_place(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds")
        file = wiki.add_attachment(page, "notes.md", b"heron")
        wiki.add_attachment(page, "saved.html", b"<!DOCTYPE html><html><body><p>walrus</p></body></html>")
        company.synced()
        wiki.edit(file, data=b"egret")
        sign_in = Reply(200, b"\n<!DOCTYPE html><html><body>Your password</body></html>")
        wiki.fault(sign_in, lambda request: "/media/" in request.path)
        assert "sign-in page" in company.sync().failed[0].reason and company.finds("heron")
        company.synced()
        assert company.finds("egret") and company.finds("walrus") and not company.finds("password")

    def test_a_reply_without_the_body_does_not_empty_the_page(self, company, wiki):
        page = wiki.add_page("DATA", "Refunds", "<p>lantern</p>")
        company.synced()
        wiki.edit(page, body="<p>heron</p>")
        wiki.fault(Reply(200, {"id": page.id, "spaceId": page.space.id, "body": {}}), ending(f"/pages/{page.id}"))
        assert "without the page's body" in company.sync().failed[0].reason and company.finds("lantern")
        company.synced()
        assert company.finds("heron")
