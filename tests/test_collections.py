import pytest
from mcp import Client

from citewell import CitewellError
from citewell.core.access import OWNER, principal_named
from tests.support.values import counts, names, said

POLICY = "# Refunds\n\n## Window\n\nRefunds are allowed for 30 days.\n\n## Method\n\nRefunds go back to the card.\n"


@pytest.fixture
def library(remote, write):
    folder = write(
        {
            "wiki/a.md": "---\ntags: [Finance, q1]\nprojects: atlas\n---\nThe refund window is 30 days. See [b](b.md).",
            "wiki/b.md": "---\ncategories: policy\n---\nA refund needs a receipt.",
            "hr/c.md": "Staff get a refund for travel.",
        }
    )
    remote.ingest(folder / "wiki", collection="wiki")
    remote.ingest(folder / "hr", collection="people", tags=["finance", "secret"], categories="benefit", readers=["hr"])
    return folder


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({"collections": ["wiki"]}, "ab"),
        ({"collections": ["wiki", "people"]}, "abc"),
        ({"tags": "FINANCE"}, "ac"),
        ({"tags": ["q1", "secret"]}, "ac"),
        ({"tags": "finance", "collections": "wiki"}, "a"),
        ({"categories": ["policy", "benefit"]}, "bc"),
        ({"projects": "atlas"}, "a"),
        ({"document": "a.md"}, "a"),
        ({"tags": "finance", "reader": "sam"}, "a"),
        ({"tags": "x') OR 1 --"}, ""),
    ],
)
def test_filters_hold_for_keywords_vectors_and_the_graph(remote, library, filters, found):
    for query in ("refund", "unrelated words"):
        assert sorted(names(remote.search(query, **filters))) == [f"{letter}.md" for letter in found]


def test_filters_apply_before_the_best_are_taken(remote, write):
    records = [{"id": n, "text": f"Refund refund {n}."} for n in range(150)]
    remote.ingest(write({"r.jsonl": [*records, {"id": "z", "text": "Much else, and a refund.", "tags": ["rare"]}]}))
    assert names(remote.search("refund", k=1, tags="rare")) == ["z"]


def test_a_filter_that_matches_nothing_says_so(remote, library, cli):
    assert "No document passes" in remote.search("refund", tags="nope").notes[0]
    assert remote.search("refund", tags="secret", reader="sam") == remote.search("refund", tags="nope", reader="sam")
    with pytest.raises(CitewellError, match="No document"):
        remote.search("refund", document="c.md", reader="sam")
    assert cli("search", "refund", "--tag", "").code == 2
    hits = cli("search", "refund", "--tag", "q1,secret", "--collection", "people", "--json").json["hits"]
    assert [(hit["collection"], hit["tags"]) for hit in hits] == [("people", ["finance", "secret"])]


def test_a_threshold_leaves_out_weak_hits(remote, library):
    question = "How long is the refund window?"
    assert names(remote.search(question, min_score=0.6)) == ["a.md"]
    found = remote.search(question, min_score=1)
    assert not found.hits and "scores only" in found.notes[0]


def test_labels_from_flags_are_remembered_until_given_again(remote, library, write):
    remote.ingest(write({"hr/d.md": "---\ntags: own\n---\nNew."}))
    assert remote.search("new", document="d.md").hits[0].tags == ("own", "finance", "secret")
    assert counts(remote.ingest(library / "hr", tags=[])) == (0, 2, 0, 0)
    assert remote.status()["tags"] == {"Finance": 1, "own": 1, "q1": 1}
    assert remote.status(reader="sam")["categories"] == {"policy": 1}


async def served_text(citewell, principal=OWNER):
    """All that the MCP tools give away about the policy."""
    calls = {
        "domain-search": [
            ("search_domain", {"query": "refunds"}),
            ("get_document", {"document": "policy.md"}),
            ("get_document_chunks", {"document": "policy.md"}),
        ],
        "code": [("search_code", {"pattern": "refunds"}), ("read_lines", {"path": "policy.md"})],
    }
    results = []
    for name, tools in calls.items():
        async with Client(citewell._workspace.server(name, principal)) as client:
            results += [str((await client.call_tool(*call)).content) for call in tools]
    return results


@pytest.mark.anyio
async def test_passages_wait_for_approval_and_an_edit_sends_one_back(remote, write):
    report = remote.ingest(write({"policy.md": POLICY}), collection="policies", require_approval=True)
    assert "2 passages cannot be found until approved" in report.notes[0]
    assert not any("30 days" in text or "card" in text for text in await served_text(remote))
    assert remote.status(reader="sam")["documents"] == 0 and remote.status()["pending_approval"] == 2
    assert remote.approve("policy.md") == 2
    assert all("30 days" in text for text in await served_text(remote, principal_named("sam")))
    remote.ingest(write({"policy.md": POLICY.replace("30", "45")}))
    assert all("card" in text and " days" not in text for text in await served_text(remote))
    assert remote.approve(collection="policies") == 1
    assert "45 days" in said(remote.ask("For how long are refunds allowed?"))


@pytest.mark.anyio
async def test_a_withdrawn_passage_leaves_at_once_and_stays_out(remote, write):
    remote.ingest(write({"policy.md": POLICY}))
    passage = remote.search("refund window").hits[0]
    assert remote.withdraw(passage.id) == 1
    assert all("card" in text and "30 days" not in text for text in await served_text(remote))
    assert passage.id not in str(remote.search("refund window"))
    remote.ingest(write({"policy.md": POLICY + "\n## More\n\nRefunds need a receipt.\n"}))
    assert remote.approve("policy.md") == 1
    assert "30 days" not in remote.get("policy.md").text
    assert remote.withdraw("policy.md") == 2
    with pytest.raises(CitewellError, match="withdrawn or waits"):
        remote.get("policy.md")
    assert remote.approve("policy.md") == 3 and remote.get("policy.md").text.startswith("# Refunds")


def test_withdrawn_text_stays_out_when_its_file_is_renamed_or_comes_back(remote, write):
    remote.ingest(folder := write({"policy.md": POLICY}))
    remote.withdraw(remote.search("refund window").hits[0].id)
    (folder / "policy.md").unlink()
    remote.ingest(folder)
    assert "1 passage cannot be found" in remote.ingest(write({"renamed.md": POLICY})).notes[0]
    assert remote.get("renamed.md").text == "Refunds go back to the card."


def test_an_edited_heading_waits_and_a_mistyped_collection_publishes_nothing(remote, write):
    remote.ingest(folder := write({"policy.md": POLICY}), collection="policies", require_approval=True)
    remote.approve(collection="policies")
    remote.ingest(write({"policy.md": POLICY.replace("Window", "Fired staff")}))
    remote.ingest(folder, collection="polices")
    assert "Fired" not in str(remote.search("refunds")) + str(remote.get("policy.md"))


def test_the_rule_of_a_collection_applies_to_what_is_in_it_or_moves_into_it(cli, remote, write):
    folder = write({"a/policy.md": POLICY, "b/other.md": "Refunds are rare."})
    remote.ingest(folder / "a", collection="policies")
    remote.ingest(folder / "b")
    cli("collection", "policies", "--require-approval")
    assert names(remote.search("refunds")) == ["other.md"]
    remote.ingest(folder / "b", collection="policies")
    listed = cli("approve", "--json").json["passages"]
    assert [passage["state"] for passage in listed] == ["pending"] * 3 and not remote.search("refunds").hits
    assert cli("approve", listed[1]["id"], "--json").json == {"approved": 1}
    assert [hit.id for hit in remote.search("refunds").hits] == [listed[1]["id"]]
    assert cli("approve", "0" * 16).code == cli("approve", "--collection", "typo").code == 1
    assert "2 pending" in cli("collection").out
    cli("collection", "policies", "--no-approval")
    assert len(remote.search("refunds").hits) == 3


def test_lineage_and_history_hold_back_what_is_not_approved(citewell, shop):
    citewell.ingest(shop.path, collection="models", require_approval=True, wait=False)
    assert citewell.lineage()["edges"] == [] and citewell.ask("What depends on stg_orders?").evidence == ()
    citewell.approve(collection="models")
    whole = citewell.lineage()["edges"]
    assert whole
    model = next(shop.path.rglob("stg_orders.sql"))
    citewell.withdraw(model)
    assert len(citewell.lineage()["edges"]) < len(whole)


def test_remove_deletes_a_document_and_leaves_its_copy_and_its_file(remote, write, cli):
    folder = write(
        {"a.md": POLICY, "b.md": POLICY, "t.jsonl": [{"id": f"T-{n}", "text": f"Ticket {n}."} for n in (1, 2)]}
    )
    remote.ingest(write({"v.sql": "create view v as select x from t"}))
    assert cli("remove", "a.md", "typo.md").code == 1 and remote.status()["documents"] == 5
    assert cli("remove", "a.md", "T-1", "v.sql", "--json").json == {"removed": 3}
    assert set(names(remote.search("refunds ticket view"))) == {"b.md", "T-2"}
    assert remote.lineage()["edges"] == [] and (folder / "a.md").exists()
    assert counts(remote.ingest(folder)) == (3, 0, 0, 2) and remote.lineage()["edges"]
    assert remote.remove(folder) == 5
    assert cli("remove").code == 2


def test_a_removed_collection_does_not_come_back_more_open(remote, library, write):
    remote.ingest(write({"vetted/v.md": "An unvetted refund."}) / "vetted", collection="vetted", require_approval=True)
    assert [remote.remove(collection=name) for name in ("wiki", "people", "vetted")] == [2, 1, 1]
    assert remote.status()["collections"] == {} and not remote.search("refund").hits
    with pytest.raises(CitewellError, match="no collection 'wiki'"):
        remote.remove(collection="wiki")
    remote.ingest(library)
    assert sorted(names(remote.search("refund", reader="sam"))) == ["a.md", "b.md"]


@pytest.mark.anyio
async def test_an_mcp_client_pages_through_a_document_and_lists_filters(remote, library, write):
    text = "# Long Guide\n\n" + "\n".join(f"Line {n} of the guide." for n in range(1500))
    remote.ingest(write({"wiki/guide.md": text}), wait=False)
    async with Client(remote._workspace.server("domain-search", principal_named("sam"))) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        first = await call("get_document", document="long guide")
        rest = [await call("get_document", document=first["id"], page=n) for n in range(2, first["pages"] + 1)]
        assert rest and "".join(page["text"] for page in (first, *rest)) == text
        assert "no page 99" in await call("get_document", document="guide.md", page=99)
        chunks, offset = [], 0
        while offset is not None:
            page = await call("get_document_chunks", document="guide.md", offset=offset)
            chunks, offset = chunks + page["chunks"], page["next_offset"]
        assert [chunk["locator"] for chunk in chunks] == [chunk.locator for chunk in remote.get("guide.md").chunks]
        hidden, missing = [await call("get_document", document=name) for name in ("c.md", "z.md")]
        assert hidden.replace("c.md", "z.md") == missing
        assert await call("list_filters") == {
            "collections": {"wiki": 3},
            "tags": {"Finance": 1, "q1": 1},
            "categories": {"policy": 1},
            "projects": {"atlas": 1},
            "notes": [],
        }
        found = await call("search_domain", query="refund", categories=["policy"], min_score=0.1)
        assert [hit["title"] for hit in found["hits"]] == ["b.md"]


@pytest.mark.anyio
async def test_no_planner_is_offered_the_tools_for_browsing(citewell):
    source = citewell._workspace.built_in_sources(OWNER, citewell._workspace.now())[0]
    assert [tool.name for tool in await source.tools()] == ["search_domain"]
