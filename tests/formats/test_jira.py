import json

import pytest

from citewell.ingest.formats.atlassian import jira_csv
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.atlassian.jira_wiki import wiki_to_markdown
from citewell.ingest.formats.json_data import json_file
from citewell.ingest.formats.values import Original
from tests.support.atlassian_files import SITE, adf, comment, jira_issue, user


def read(value):
    return list(json_file.convert(Original("issues.json", json.dumps(value).encode())))


def passages(document):
    return {chunk.locator: chunk.text for chunk in document.chunks}


def test_an_issue_reads_as_its_screen_does():
    issue = jira_issue(
        issuetype={"id": "3", "name": "Bug", "iconUrl": f"{SITE}/icon.png"},
        status={"name": "Done"},
        assignee=user("Ana Ruiz"),
        updated="2026-03-10T23:30:00.000-0800",
        project={"key": "DQ", "name": "Data quality"},
        labels=["revenue"],
        components=[{"id": "8", "name": "Billing"}],
        fixVersions=[{"name": "1.10"}],
        parent={"id": "5", "key": "DQ-1", "fields": {"summary": "Close"}},
        attachment=[{"id": "6", "filename": "diff.csv", "content": f"{SITE}/6"}],
        issuelinks=[{"type": {"inward": "is blocked by", "outward": "blocks"}, "inwardIssue": {"key": "DQ-2"}}],
        customfield_1=0,
        customfield_2={"value": "EU", "child": {"value": "Spain"}},
        customfield_3=["com.atlassian.greenhopper.service.sprint.Sprint@1a[id=4,name=Week 10, EU,goal=]"],
        customfield_4="0|i0001b:",
        customfield_5=adf("A join.", "It fans out."),
        timespent=3600,
        watches={"watchCount": 2},
        description=adf("net_rev_usd is too high."),
        comment={"total": 3, "comments": [comment("Ana Ruiz", "2026-03-09", "h2. Cause\nx"), comment("Bo", "2026-03-10", "y")]},
    )  # fmt: skip
    change = {"field": "status", "from": "1", "fromString": "Open", "toString": "Done"}
    issue["changelog"] = {"histories": [{"author": user("Bo"), "created": "2026-03-10T09:00:00Z", "items": [change]}]}
    names = {
        "customfield_1": "Points",
        "customfield_2": "Region",
        "customfield_3": "Sprint",
        "customfield_5": "Root cause",
    }
    (document,) = read({"issues": [issue], "names": names})
    assert passages(document) == {
        "DQ-17, fields": "- Key: DQ-17\n- Summary: Refunds are counted twice\n- Type: Bug\n- Status: Done\n"
        "- Assignee: Ana Ruiz\n- Updated: 2026-03-10 23:30 -0800\n- Project: Data quality\n- Components: Billing\n"
        "- Labels: revenue\n- Fix versions: 1.10\n- Parent: DQ-1 (Close)\n- Attachments: diff.csv\n- Points: 0\n"
        "- Region: EU > Spain\n- Sprint: Week 10, EU\n- Time spent: 3600 seconds\n- Is blocked by: DQ-2",
        "DQ-17, description": "net_rev_usd is too high.",
        "DQ-17, Root cause": "A join.\n\nIt fans out.",
        "DQ-17, comment by Ana Ruiz on 2026-03-09, Cause": "x",
        "DQ-17, comment by Bo on 2026-03-10": "y",
        "DQ-17, changelog": '- Bo changed status from "Open" to "Done" on 2026-03-10.',
    }
    assert (document.key, document.title, document.updated) == ("DQ-17", "Refunds are counted twice", "2026-03-10")
    assert (document.tags, document.categories) == (("revenue",), ("Billing", "Bug"))
    assert document.projects == ("DQ", "Data quality")
    assert document.notices == ("it holds only 2 of the 3 comments of DQ-17",)


@pytest.mark.parametrize(
    ("own_link", "url"),
    [
        (f"{SITE}/rest/agile/1.0/issue/1", f"{SITE}/browse/DQ-17"),
        ("https://tools.example.com/jira/rest/api/2/issue/1", "https://tools.example.com/jira/browse/DQ-17"),
        ("https://api.atlassian.com/ex/jira/9f/rest/api/3/issue/1", ""),
        (None, ""),
    ],
)
def test_an_address_is_given_only_where_the_file_proves_it(own_link, url):
    assert read(jira_issue() | {"self": own_link})[0].url == url


def test_a_repeated_key_is_kept_and_named():
    first, second = read([jira_issue(summary="a"), jira_issue(summary="b")])
    assert (first.key, second.key, second.title) == ("DQ-17", "DQ-17 (2)", "b")
    assert "DQ-17 more than once" in second.notices[0]


def test_pages_of_a_search_saved_one_after_another():
    lines = "\n".join(json.dumps({"issues": [jira_issue(key)]}) for key in ("DQ-1", "DQ-2"))
    assert [one.key for one in json_file.convert(Original("a.json", lines.encode()))] == ["DQ-1", "DQ-2"]


def test_a_page_of_comments():
    hidden = comment("Bo", "2026-03-10", "Ask [~accountid:5b10ac8d82e05b22cc7d4ef5]") | {"jsdPublic": False}
    (document,) = read({"startAt": 0, "self": f"{SITE}/rest/api/2/issue/DQ-17/comment", "comments": [hidden]})
    assert passages(document) == {"DQ-17, internal comment by Bo on 2026-03-10": "Ask @Bo"}


def test_the_import_shape():
    first = {
        "key": "DQ-1",
        "externalId": "1",
        "summary": "a",
        "issueType": "Bug",
        "reporter": "ana",
        "customFieldValues": [{"fieldName": "Team", "value": ["EU", "US"]}],
        "comments": [{"author": "ana", "created": "2026-03-09T10:00:00.000+0100", "body": "*Seen*"}],
    }
    project = {
        "key": "DQ",
        "name": "Data quality",
        "issues": [first, {"externalId": "2", "summary": "b"}, {"summary": "c"}],
    }
    links = [{"name": "sub-task-link", "sourceId": "2", "destinationId": "1"}]
    one, two, three = read({"users": [{"name": "ana", "fullname": "Ana Ruiz"}], "links": links, "projects": [project]})
    assert all(fact in one.text for fact in ("- Type: Bug", "- Reporter: Ana Ruiz", "- Team: EU, US"))
    assert passages(one)["DQ-1, comment by Ana Ruiz on 2026-03-09"] == "Seen"
    assert "- Parent: DQ-1" in two.text and (two.key, three.key) == ("2", "item 3")


@pytest.mark.parametrize(
    "value",
    [
        {"key": "AB-1", "fields": {"size": 4}, "note": "kept"},
        {"issues": [jira_issue(), {"note": "kept"}]},
        {"comments": [{"body": "a", "note": "kept"}]},
        {"title": "a", "body": "b", "note": "kept"},
    ],
)
def test_look_alikes_keep_all_their_keys(value):
    assert "note: kept" in read(value)[0].text


@pytest.mark.parametrize(
    ("wiki", "markdown"),
    [
        ("h2. Cause\r\n*Bold* and -gone- and {{a_b}}", "## Cause\n\nBold and ~~gone~~ and `a_b`"),
        ("a {code:sql}\nselect *\n\n\n# x\n{code} b", "a\n\n```sql\nselect *\n\n\n# x\n```\n\nb"),
        ("{code:title=Q|borderStyle=solid}x{code}{noformat}*y*", "Q\n\n```\nx\n```\n\n```\n*y*\n```"),
        ("{panel:title=Rule|bgColor=#eee}{color:red}a{color}{panel}{warning}b{warning}", "Rule\n\na\n\nWarning:\n\nb"),
        ("# a\n#* b\n# c\n* d", "1. a\n   - b\n2. c\n- d"),
        ("||k||v||\n|a|[b|https://a.example]|\n|c|d\ne|\nafter", "| k | v |\n| --- | --- |\n| a | [b](https://a.example) |\n| c | d e |\n\nafter"),
        ("[~bo] [~accountid:9f] [^a.csv] !b.png|thumbnail! net\\_rev", "@bo @someone a.csv Picture: b.png net_rev"),
    ],
)  # fmt: skip
def test_wiki_markup(wiki, markdown):
    assert wiki_to_markdown(wiki) == markdown


@pytest.mark.parametrize(
    "text",
    [
        "_loaded_at and net_rev_usd and _tmp_ and __init__",
        "select count(*), a*b, c * d, t.*, sum(x)*2 from [dbo].[t] having count(*) > 1",
        "select\n* from t\n-- a note\nwhere a != b and c != d\n|| 'x'",
        "a - b - c, -5 to -3, 2026-03-09, dbt run --full-refresh -s x",
        "{{ ref('orders') }} in \\\\share\\data and ${color} at https://a.example/-a-/_b_",
    ],
)
def test_names_and_sql_are_not_taken_for_markup(text):
    assert wiki_to_markdown(text) == text


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("09/Mar/26 2:15 PM", "2026-03-09"),
        ("9 March 2026", "2026-03-09"),
        ("Mar 09, 2026", "2026-03-09"),
        ("Mon, 9 Mar 2026 14:15:00 +0000", "2026-03-09"),
        ("2026-03-09 14:15", "2026-03-09"),
        ("09.03.2026 14:15", "2026-03-09"),
        ("3/25/2026 14:15", "2026-03-25"),
        ("25/03/2026", "2026-03-25"),
        ("03/03/2026", "2026-03-03"),
        ("09/03/2026 14:15", None),
        ("25/03/26", None),
        ("2026-02-30", None),
    ],
)
def test_dates(written, day):
    assert iso_date(written) == day


ACCOUNT = "5b10ac8d82e05b22cc7d4ef5"
COLUMNS = [
    ("Summary", "Refunds"),
    ("Issue key", "DQ-17"),
    ("Issue id", "100456"),
    ("Issue Type", "Bug"),
    ("Reporter", "Ana Ruiz"),
    ("Reporter Id", ACCOUNT),
    ("Updated", "10/Mar/26 9:05 AM"),
    ("Labels", "eu"),
    ("Labels", "revenue"),
    ("Sprint", "Week 9"),
    ("Sprint", "Week 10"),
    ("Custom field (Customer ID)", "0"),
    ("Custom field (Rank)", "0|i0001b:"),
    ("Attachment", f"09/Mar/26 2:15 PM;{ACCOUNT};diff.csv;{SITE}/6"),
    ("Description", "Run {{dbt build}}."),
    ("Comment", f"09/Mar/26 2:15 PM;{ACCOUNT};Seen; twice."),
    ("Comment", "09/03/2026 14:15;712020:0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f;Fixed."),
    ("Comment", "No; stamp; here"),
]


def test_a_row_of_the_csv_export():
    header, row = zip(*COLUMNS, strict=True)
    assert jira_csv.is_export(header) and not jira_csv.is_export(["Key", "Summary"])
    (document,) = jira_csv.issues(header, [(12, row), (15, [""] * len(row)), (16, header)])
    assert passages(document) == {
        "DQ-17, fields, line 12": "- Key: DQ-17\n- Summary: Refunds\n- Issue Type: Bug\n- Reporter: Ana Ruiz\n"
        "- Updated: 2026-03-10 9:05 AM\n- Labels: eu, revenue\n- Sprint: Week 9, Week 10\n- Customer ID: 0\n"
        "- Attachment: diff.csv",
        "DQ-17, description, line 12": "Run `dbt build`.",
        "DQ-17, comment by Ana Ruiz on 2026-03-09, line 12": "Seen; twice.",
        "DQ-17, comment on 09/03/2026 14:15, line 12": "Fixed.",
        "DQ-17, comment, line 12": "No; stamp; here",
    }
    assert {chunk.fragment for chunk in document.chunks} == {"#L12"}
    assert (document.updated, document.tags, document.projects) == ("2026-03-10", ("eu", "revenue"), ("DQ",))


def test_odd_rows_of_the_csv_export_are_kept():
    header = ["Issue key", "Summary", "Updated", "Issue id", "Parent"]
    rows = [["DQ-1", "a", "09/03/2026", "7"], ["DQ-1", "b", "", "8", "7", "extra"], ["", "c"]]
    first, second, third = jira_csv.issues(header, list(enumerate(rows, 2)))
    assert first.updated is None and "- Updated: 09/03/2026" in first.text
    assert second.key == "DQ-1 (2)" and "- Parent: DQ-1\n- Column 6: extra" in second.text
    assert (third.key, third.title) == ("item 3", "c")


def test_an_issue_is_unassigned_only_if_the_export_has_the_field():
    assert "- Assignee: Unassigned" in read(jira_issue(assignee=None))[0].text
    assert "Assignee" not in read(jira_issue())[0].text
    (empty,) = jira_csv.issues(["Issue key", "Summary", "Assignee"], [(2, ["DQ-1", "a", ""])])
    (absent,) = jira_csv.issues(["Issue key", "Summary"], [(2, ["DQ-1", "a"])])
    assert "- Assignee: Unassigned" in empty.text and "Assignee" not in absent.text


def test_a_wiki_table_of_labels_and_values_has_no_header():
    assert wiki_to_markdown("||Lead|Ana|\n||Deputy|Bo|", {}) == "- Lead: Ana\n- Deputy: Bo"


def test_work_logs_that_the_export_lacks_are_named():
    issue = jira_issue()
    issue["fields"]["worklog"] = {"total": 21, "worklogs": [{"timeSpent": "1h"}]}
    assert "it holds only 1 of the 21 work logs of DQ-17" in read(issue)[0].notices


def test_each_struck_sentence_is_marked():
    assert wiki_to_markdown("-Pay now. Add tax. Ask Bo.-") == "~~Pay now.~~ ~~Add tax.~~ ~~Ask Bo.~~"
