import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from citewell import Citewell, CitewellError
from citewell.core.access import OWNER
from citewell.core.evidence import Hit
from citewell.core.index import Passage
from citewell.retrieval.fusion import DocumentSigns, fuse
from citewell.retrieval.ranking import without_repeats
from citewell.settings import RetrievalSettings
from tests.support.endpoint import Raw, embedded
from tests.support.values import names, passage, said

REVENUES = {
    "usd.md": "# Dollar measure\n`net_rev_usd` is gross sales less refunds, converted at the daily rate.",
    "eur.md": "# Euro measure\n`net_rev_eur` is net revenue: gross sales less refunds, at the monthly rate.",
    "about.md": "# Net revenue\nNet revenue is our main revenue figure. Net rev is shown in USD and EUR.",
}
RULE = "Refunds above 500 euros need the approval of the finance director."


def test_a_ticket_key_finds_that_ticket_first(citewell, write):
    tickets = [
        {
            "id": f"DQ-{n}",
            "title": "Null check failed",
            "text": f"The null check failed. See also DQ-{n + 1}, DQ-{n + 1}.",
        }
        for n in range(1001, 1031)
    ]
    citewell.ingest(write({"tickets.jsonl": [*tickets, {"id": "DQ-101", "text": "dq dq 1017 rows"}]}))
    for query in ("DQ-1017", "dq-1017", "1017", "What happened in DQ-1017?"):
        assert names(citewell.search(query))[0] == "DQ-1017", query


def test_an_identifier_survives_the_rules_and_a_model_that_drops_it(home, write, endpoint):
    endpoint.script["rewrite"] = [{"query": "net revenue"}]
    for options in ({}, {"model": "m", "base_url": endpoint.url}):
        with Citewell(home, **options) as citewell:
            citewell.ingest(write(REVENUES))
            assert names(citewell.search("How is net_rev_usd calculated?"))[0] == "usd.md"
    assert len(endpoint.requests["rewrite"]) == 1


def test_an_identifier_survives_a_planner_that_drops_it(home, write, endpoint):
    plan = {
        "questions": ["What is net revenue?"],
        "searches": [{"question": 1, "tool": "search_domain", "input": "net revenue"}],
    }
    endpoint.script |= {"plan": [plan], "write": [{"claims": []}]}
    with Citewell(home, model="m", base_url=endpoint.url) as citewell:
        citewell.ingest(write(REVENUES))
        answer = citewell.ask("What is net_rev_usd?")
    assert '"net revenue net_rev_usd"' in answer.sources[0].detail
    assert endpoint.requests["write"][0].label_of("`net_rev_usd`") == "P1"


def test_a_models_rewrite_adds_words_and_its_failure_is_declared(home, write, endpoint):
    endpoint.script["rewrite"] = [{"query": "customer lifetime value"}, "no JSON"]
    with Citewell(home, model="m", base_url=endpoint.url) as citewell:
        citewell.ingest(write({"a.md": "Customer lifetime value is total spend."}), wait=False)
        assert names(citewell.search("CLTV")) == ["a.md"]
        assert "rewritten by rule only" in citewell.search("total spend").notes[-1]


def test_vectors_find_what_shares_no_word(citewell, write):
    citewell.ingest(write({"pet.md": "Puppies need walks.", "tax.md": "Invoices are due monthly."}))
    assert names(citewell.search("exercising a young dog"))[0] == "pet.md"


def test_keywords_see_into_camel_case_and_unspaced_scripts(citewell, write):
    citewell.ingest(write({"a.js": "let netRevenue = 1", "b.md": "退款需要经理批准。"}), wait=False)
    assert names(citewell.search("revenue")) == ["a.js"]
    assert names(citewell.search("经理批准")) == ["b.md"]


@pytest.mark.parametrize(
    "query", ["why (cust_dim", 'a" OR "b', "NEAR(x y) AND * NOT", "???", "'; drop table x --", "\ud83d"]
)
def test_a_query_is_text_not_syntax(citewell, write, query):
    citewell.ingest(write({"a.md": "The table main.sales.cust_dim is large."}))
    assert names(citewell.search(query)) == ["a.md"]


def test_rrf_favours_what_both_rankings_hold():
    a, b, c, d = (Passage(n, n, "", passage(str(n))) for n in range(4))
    assert fuse([a, d, b], [c, d, b], DocumentSigns(), RetrievalSettings(fusion="rrf")) == [d, b, a, c]


@pytest.mark.parametrize(("keyword_weight", "first"), [(0.5, 0), (0.0, 2)])
def test_score_fusion_heeds_a_wide_lead_that_ranks_would_hide(keyword_weight, first):
    by_keyword, by_vector = (
        [Passage(n, n, "", passage(str(n)), score=score) for n, score in ranking]
        for ranking in ([(0, 20), (1, 2), (2, 1)], [(2, 0.52), (1, 0.51), (0, 0.5)])
    )
    assert (
        fuse(by_keyword, by_vector, DocumentSigns(), RetrievalSettings(keyword_weight=keyword_weight))[0].body == first
    )


@pytest.mark.parametrize("asked", ["on 17 March", "on Mar 17th", "on the 17th of March 2026", "when Leila was there"])
def test_a_date_or_name_at_the_top_of_a_long_document_picks_out_what_was_said_below(citewell, write, asked):
    meetings = {
        f"{number}.md": f"# Sync\nHeld {day}. Present: {person}.\n\n## Late payments\nWe will {remedy} the payments load."
        for number, (day, person, remedy) in enumerate(
            [("2026-03-10", "Oskar", "retry"), ("2026-03-17", "Leila", "split"), ("2026-04-17", "Priya", "move")]
        )
    }
    citewell.ingest(write(meetings))
    hits = citewell.search(f"What did we decide about late payments {asked}?").hits
    assert "split" in next(hit.text for hit in hits if "We will" in hit.text)


def test_repeats_are_dropped_but_one_changed_number_sign_or_negation_is_kept():
    long = "Refunds are booked daily. " * 10
    texts = [
        f"{long}Within 30 days.",
        long,
        f"{long}Within 45 days.",
        "a > 1",
        "a < 1",
        "**a** < 1",
        "It is.",
        "It is not.",
    ]
    kept = without_repeats([Hit(**dict(passage(text)), score=1) for text in texts], 10)
    assert [hit.text for hit in kept] == [text for text in texts if text not in (long, "**a** < 1")]


CHAIN = {
    "open/alert.md": "# Alert\nThe zebra figure halved. Tracked in OPS-77.",
    "middle/ticket.jsonl": [{"id": "OPS-77", "text": "Applied [the policy](../end/policy.md) to `fct_stock`."}],
    "end/policy.md": "# Policy\nDamaged goods are written off.",
    "end/unrelated.md": "# Lunch\nSoup on Mondays.",
}


@pytest.mark.parametrize(("hops", "reached"), [(0, []), (1, ["OPS-77"]), (2, ["OPS-77", "policy.md"])])
def test_expansion_follows_ticket_keys_and_links(home, write, hops, reached):
    (home / "citewell.toml").write_text(f"[retrieval]\ngraph_hops = {hops}")
    with Citewell(home) as citewell:
        citewell.ingest(write(CHAIN), wait=False)  # without vectors, only the graph can reach the others
        assert sorted(names(citewell.search("zebra"))) == sorted(["alert.md", *reached])


def test_expansion_follows_shared_identifiers_and_links_backwards(citewell, write):
    files = {"a.md": "The zebra reads `raw_feed`.", "b.md": "`raw_feed` is late.", "c.md": "See [this](a.md)."}
    citewell.ingest(write(files), wait=False)
    assert sorted(names(citewell.search("zebra"))) == ["a.md", "b.md", "c.md"]


def test_expansion_does_not_pass_through_a_hidden_document(citewell, write):
    folder = write(CHAIN)
    citewell.ingest(folder, wait=False)
    assert len(citewell.search("zebra", reader="sam").hits) == 3
    citewell.ingest(folder / "middle", readers=["ops"], wait=False)
    assert names(citewell.search("zebra", reader="sam")) == ["alert.md"]
    assert len(citewell.search("zebra", reader="sam,ops").hits) == 3


def test_a_damaged_or_missing_graph_is_rebuilt(citewell, home, write):
    citewell.ingest(write(CHAIN), wait=False)
    citewell.search("zebra")
    for file in (home / "graph" / "database").iterdir():
        if file.is_file():
            file.write_bytes(b"garbage")
    assert len(citewell.search("zebra").hits) == 3
    for pattern in ("Name_0.*.bucket", "schema.json"):  # which ArcadeDB opens with no complaint
        next((home / "graph" / "database").glob(pattern)).write_bytes(b"")
        assert len(citewell.search("zebra").hits) == 3
    shutil.rmtree(home / "graph")
    assert len(citewell.search("zebra").hits) == 3


def test_without_the_graph_engine_search_answers_and_says_so(citewell, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "arcadedb_embedded", None)
    assert "skip graph expansion" in citewell.ingest(write(CHAIN)).notes[0]
    found = citewell.search("zebra")
    assert names(found)[0] == "alert.md" and "Graph expansion was skipped" in found.notes[0]


def test_readers_apply_before_the_top_k(citewell, write):
    folder = write({"hidden/h.jsonl": [{"id": n, "text": f"Bonus bonus pool {n}."} for n in range(150)]})
    write({"open/o.md": "Among many other matters, the handbook mentions a bonus."})
    citewell.ingest(folder / "hidden", readers=["hr"])
    citewell.ingest(folder / "open")
    assert names(citewell.search("bonus pool", k=1, reader="sam")) == ["o.md"]
    assert names(citewell.search("incentive money", k=1, reader="sam")) == ["o.md"]


def test_results_are_cached_by_caller_and_generation(citewell, write):
    folder = write({"a.md": RULE})
    citewell.ingest(folder, readers=["ann"])
    first = citewell.search("refunds", reader="ann")
    assert citewell.search("refunds", reader="ann") is first
    assert citewell.search("refunds", reader="bob").hits == ()
    with Citewell(citewell.status()["home"]) as other:
        other.ingest(folder, readers=["bob"])
    assert citewell.search("refunds", reader="ann").hits == ()


def test_a_query_is_embedded_once_whatever_changes_in_the_index(remote, write, endpoint):
    for name in "ab":
        remote.ingest(write({f"{name}.md": f"The walrus job number {name} runs at noon."}))
        assert f"{name}.md" in names(remote.search("When does the walrus run?"))
    assert embedded(endpoint).count("When does the walrus run?") == 1


def test_a_query_is_embedded_again_for_vectors_of_another_width(remote, write, endpoint):
    remote.ingest(write({"a.md": "The walrus job runs at noon."}))
    remote.search("walrus")

    def narrow(request):
        return Raw(200, {"data": [{"index": n, "embedding": [1, 0]} for n in range(len(request.body["input"]))]})

    endpoint.script["embed"] = [narrow]
    remote.ingest(reembed=True)
    assert (names(result := remote.search("walrus")), result.notes) == (["a.md"], ())


@pytest.mark.parametrize(("query", "reranked"), [("walrus tusks", 10), ("job runs", 20)])
def test_fewer_candidates_are_reranked_when_the_lead_is_clear(remote, write, monkeypatch, query, reranked):
    files = {f"{n}.md": f"Job {n} runs at noon." for n in range(30)}
    remote.ingest(write({**files, "walrus.md": "The walrus has two tusks."}))
    reranker, asked = remote._workspace.reranker, []
    relevance = reranker.relevance
    monkeypatch.setattr(
        reranker, "relevance", lambda question, texts: asked.extend(texts) or relevance(question, texts)
    )
    assert len(remote.search(query, k=25).hits) == 25 and len(asked) == reranked


def test_searches_go_on_without_a_graph_that_another_process_holds(citewell, home, write, monkeypatch):
    citewell.ingest(write({"rule.md": f"{RULE} See FIN-9."}))
    monkeypatch.setattr("citewell.stores.graph.embedded._LOCK_SECONDS", 0.1)
    with FileLock(home / "graph.lock"), ThreadPoolExecutor(4) as threads:
        results = list(threads.map(citewell.search, ["refunds", "euros", "approval", "director"]))
    assert all(result.hits and "others were using the graph" in result.notes[0] for result in results)


def test_deleted_text_is_gone_from_search_graph_and_caches(citewell, write):
    folder = write({"rule.md": f"{RULE} See FIN-9.", "other.md": "Lunch is at noon. FIN-9."})
    citewell.ingest(folder)
    question = "Who approves refunds above 500 euros?"
    assert "finance director" in said(citewell.ask(question))
    assert len(citewell._workspace.graphs.links.neighbours(OWNER, ["fin-9"], [])) == 2
    (folder / "rule.md").unlink()
    stale = citewell.ask(question)
    assert stale.status == "partial" and "moved or deleted" in stale.gaps[0]
    citewell.ingest(folder)
    answer = citewell.ask(question)
    assert answer.status == "not_found" and "director" not in answer.model_dump_json()
    assert names(citewell.search(question)) == ["other.md"]
    assert len(citewell._workspace.graphs.links.neighbours(OWNER, ["fin-9"], [])) == 1


def test_copies_have_their_own_deletion_and_readers(citewell, write):
    copies = {"a/a.md": f"# Project Nightingale\n{RULE}", "b/b.md": f"# Handbook\n{RULE}"}
    folder = write(copies)
    citewell.ingest(folder)
    assert len(citewell.search("refund approval").hits) == 1
    (folder / "a/a.md").unlink()
    citewell.ingest(folder)
    assert names(citewell.search("refund approval")) == ["b.md"]

    citewell.ingest(write(copies) / "a", readers=["board"])
    for query in ("Whose approval do refunds above 500 euros need?", "Nightingale refunds"):
        found = citewell.search(query, reader="sam")
        assert names(found) == ["b.md"]
        shown = found.model_dump_json() + str(
            citewell.ask(query, reader="sam").model_dump(include={"evidence", "nearest"})
        )
        assert "Nightingale" not in shown and "a.md" not in shown


def test_hidden_and_missing_look_the_same(citewell, write):
    folder = write({"a.md": RULE})

    def seen():
        with pytest.raises(CitewellError) as error:
            citewell.get(folder / "a.md", reader="sam")
        return str(error.value), citewell.search("refunds", reader="sam"), citewell.ask("Refunds?", reader="sam").gaps

    before = seen()
    citewell.ingest(folder, readers=["board"])
    assert seen() == before
