import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.app import working
from citewell.core.boilerplate import without_boilerplate
from citewell.core.likeness import Wording, says_the_same
from citewell.ingest.markdown import read_markdown
from citewell.stores.families import ungrouped
from tests.support.endpoint import embedded
from tests.support.values import eventually, names

RULE = (
    "Net revenue is the sum of paid orders and it includes shipping. The nightly job writes it to fct_revenue at 02:00, "
    "and Maria reviews the totals every Monday. Refunds are counted within 30 days of the sale. Gift cards are not "
    "counted when sold, while vouchers are counted. Analysts usually read the figure from the trading dashboard, "
    "where it is shown beside the forecast for the period, if the margin is > 0 and the order is valid."
)
APACHE = """# Copyright 2024 Acme Corp.
#
# Licensed under the Apache License, Version 2.0 (the "License"); the terms are in the file LICENSE at the top
# of this repository, which sets out what is allowed, and the limitations under the License.
"""
HEADERS = [
    "CONFIDENTIAL - Do not distribute\n\n",
    "Copyright (c) 2019-2026 Acme Corp. All rights reserved.\n",
    "> **Acme Corp Confidential** | Internal use only\n\n---\n\n",
    "Exported from Confluence on 2026-03-09 14:02 by Ana Ruiz\nPage 1 of 3\n\n",
    "<!-- SPDX-License-Identifier: MIT -->\n",
    "Last updated: 9 March 2026\n\n",
]


@pytest.mark.parametrize("header", HEADERS)
def test_boilerplate_is_stripped_from_either_end(header):
    assert without_boilerplate(header + RULE) == without_boilerplate(f"{RULE}\n\n{header}") == RULE


@pytest.mark.parametrize(
    "line",
    [
        "Exported from Snowflake at 06:00 every day.",
        "Exported on 2026-01-02: 500 rows",
        "Confidential data must be masked.",
        "Salaries are confidential.",
        "Copyright 2020 claims are handled by Legal.",
        "Do not share the key with contractors.",
        "-- threshold is 30",
        "private",
        "Generated",
        "Not Confidential",
    ],
)
def test_a_line_that_says_something_is_no_boilerplate(line):
    assert without_boilerplate(f"{line}\n{RULE}") == f"{line}\n{RULE}"


@pytest.mark.parametrize(
    "copy",
    [
        RULE.upper(),
        RULE.replace(". ", ".\n").replace(",", ""),
        RULE.replace("shipping", "**shipping**"),
        RULE.replace("forecast", "forcast"),
        RULE.replace("usually", "normally"),
        RULE.replace("includes", "incudes"),
        RULE.replace("the totals", "totals") + " Thanks!",
        f"ACME Data Team Handbook\n\n{RULE}\nRegards, Ana",
    ],
)
def test_small_edits_leave_a_copy(copy):
    assert says_the_same(Wording(RULE), Wording(copy))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("30 days", "45 days"),
        ("30 days", "-30 days"),
        ("30 days", "30 weeks"),
        ("02:00", "02:30"),
        ("fct_revenue", "fct_revenue_v"),
        ("fct_revenue", "revenue"),
        ("are counted within", "are not counted within"),
        ("are counted within", "aren’t counted within"),
        ("are counted within", "are never counted within"),
        ("not counted when sold, while vouchers are counted", "counted when sold, while vouchers are not counted"),
        (
            "Gift cards are not counted when sold, while vouchers",
            "Vouchers are not counted when sold, while gift cards",
        ),
        ("paid", "unpaid"),
        ("valid", "invalid"),
        ("includes", "excludes"),
        ("Net", "Gross"),
        ("Maria", "Tomas"),
        ("Maria", "Maria and Tomas"),
        ("Net", "Adjusted Net"),
        ("Monday", "Friday"),
        ("from the trading", "to the trading"),
        ("Refunds are", "Refunds might be"),
        ("> 0", "< 0"),
        ("> 0", ">= 0"),
        ("0 and", "0 or"),
        ("of paid", "of two paid"),
        ("usually", "nicht"),
        ("usually", "не"),
    ],
)
def test_texts_that_differ_in_a_number_identifier_or_negation_are_never_merged(old, new):
    assert old in RULE
    assert not says_the_same(Wording(RULE), Wording(RULE.replace(old, new)))
    assert not says_the_same(Wording(RULE.replace(old, new)), Wording(RULE))


@given(
    st.integers(0, len(RULE.split())), st.sampled_from(["not", "no", "without", "7", "1.5%", "o.total", "DQ-1", "a_b"])
)
def test_wherever_a_telling_word_is_put_in_the_texts_differ(position, word):
    words = RULE.split()
    assert not says_the_same(Wording(RULE), Wording(" ".join([*words[:position], word, *words[position:]])))


@pytest.mark.parametrize(
    ("one", "other"),
    [("No, refunds are given.", "No refunds are given."), ("It is 5 Mb.", "It is 5 MB."), ("", "DRAFT\n")],
)
def test_a_comma_a_capital_or_a_stamp_can_tell(one, other):
    assert not says_the_same(Wording(f"{one} {RULE}"), Wording(f"{other} {RULE}"))


def test_a_changed_cell_or_line_of_code_is_never_merged():
    for block in ("| team | owner |\n| --- | --- |\n| data | {} |", "```sql\nselect {} from orders\n```"):
        assert not says_the_same(*(Wording(f"{RULE}\n\n{block.format(word)}") for word in ("amount", "total")))


def page(chance, paragraphs=6):
    words = [chance.choice("bcdfgklmprst") + "".join(chance.choices("aeioulrst", k=5)) + "ing" for _ in range(200)]
    sentences = [" ".join(chance.choices(words, k=12)).capitalize() + "." for _ in range(5 * paragraphs)]
    return "\n\n".join(" ".join(sentences[start : start + 5]) for start in range(0, len(sentences), 5))


@pytest.mark.parametrize("header", HEADERS)
def test_a_copy_beneath_a_banner_is_cut_at_the_same_places(header):
    for seed in range(10):
        text = page(random.Random(seed)).replace("\n\n", " ")
        assert [without_boilerplate(c.text) for c in read_markdown(header + text).chunks] == [
            c.text for c in read_markdown(text).chunks
        ]


def test_planted_copies_cost_no_embedding_and_appear_once(remote, write, endpoint):
    chance = random.Random(3)
    pages = [page(chance) for _ in range(14)]
    remote.ingest(write({f"page-{n}.md": text for n, text in enumerate(pages)}))
    before = embedded(endpoint)
    edits = [str, str.lower, *(header.__add__ for header in HEADERS[:3]), lambda text: f"ACME Data Handbook\n\n{text}"]
    report = remote.ingest(write({f"copies/{n}.md": edit(pages[n]) for n, edit in enumerate(edits)}))
    assert report.added == 6 and embedded(endpoint) == before
    for text in pages[:6]:
        for sentence in (text.partition(".")[0], text[:-1].rpartition(". ")[2]):
            assert sum(sentence.lower() in hit.text.lower() for hit in remote.search(sentence).hits) == 1
    saved = remote.status()["duplicates"]
    assert saved["embeddings_saved"] == saved["copies"] == sum(len(read_markdown(p).chunks) for p in pages[:6])
    assert saved["near_copies"] and saved["bytes_saved"] and saved["group_count"] == 6
    assert sorted(sorted(place["path"].rpartition("/")[2] for place in g["places"]) for g in saved["groups"]) == [
        [f"{n}.md", f"page-{n}.md"] for n in range(6)
    ]


def test_a_copy_that_is_cut_at_other_places_is_still_a_copy(remote, write, endpoint):
    text = page(random.Random(5)).replace("\n\n", " ")
    spaced, numbered = text.replace(" ", "   ", 100), text.replace(" ", "   ", 100).replace(".", " 7.", 1)
    assert {chunk.digest for chunk in read_markdown(spaced).chunks[:2]}.isdisjoint(
        chunk.digest for chunk in read_markdown(text).chunks
    )
    remote.ingest(write({"a.md": text, "b.md": spaced}))
    assert len(embedded(endpoint)) == len(read_markdown(text).chunks)
    remote.ingest(write({"c.md": numbered}))
    assert sum(" 7." in hit.text for hit in remote.search(text.partition(".")[0]).hits) == 1


def test_code_beneath_a_licence_is_a_copy_but_edited_code_is_not(remote, write, endpoint):
    code = "total = price * quantity\nprint(total)\n"
    remote.ingest(write({"a.py": code, "b.py": f"{APACHE}\n{code}", "c.py": code.replace("price", "cost")}))
    assert len(embedded(endpoint)) == 2
    assert sorted(names(remote.search("total quantity")))[1:] == ["c.py"]


def test_both_copies_are_shown_when_they_differ_just_where_the_question_looks(remote, write):
    remote.ingest(write({"a.md": RULE, "b.md": RULE.replace("shipping", "tax"), "c.md": RULE.replace("30", "45")}))
    assert sorted(names(remote.search("What does net revenue include?"))) == ["a.md", "b.md", "c.md"]
    assert len(names(remote.search("Who reviews the totals?"))) == 2
    assert len(names(remote.search("Is postage part of takings?"))) == 3


def test_a_heading_can_tell_two_copies_apart_but_a_title_does_not(remote, write):
    pages = {"a.md": "# A\n## Approved\nAcme Hosting.", "b.md": "# B\n## Not approved\nAcme Hosting."}
    copies = {
        "c.md": f"Confidential\n\n# Revenue rule\n{RULE}",
        "d.txt": f"Revenue rule\n\n{RULE}",
        "e.md": f"# E\n{RULE}",
    }
    remote.ingest(write(pages | copies))
    assert sorted(names(remote.search("Is Acme Hosting approved?"))[:2]) == ["a.md", "b.md"]
    assert len({*names(remote.search("What is the revenue rule for refunds?"))} - set(pages)) == 1


def test_each_near_copy_keeps_its_own_words_readers_and_deletion(remote, write, endpoint):
    folder = write({"closed/a.md": RULE.replace("usually", "grudgingly"), "open/b.md": RULE})
    remote.ingest(folder / "closed", readers=["hr"])
    remote.ingest(folder)
    assert [hit.text for hit in remote.search("analysts dashboard", reader="sam").hits] == [RULE]
    assert remote.status(reader="sam")["duplicates"]["copies"] == 0
    (folder / "closed/a.md").unlink()
    remote.ingest(write({"open/c.md": RULE.replace("usually", "mostly")}))
    assert remote.status()["duplicates"]["near_copies"] == 1
    assert sum(text.startswith("Net revenue") for text in embedded(endpoint)) == 1


def test_the_current_copy_is_cited_before_an_outdated_one(remote, write):
    remote.ingest(write({"a.md": f"---\ntags: outdated\n---\n{RULE}", "newer/b.md": f"{RULE} Thanks for reading."}))
    assert names(remote.search("Who reviews the totals?")) == ["b.md"]


def test_status_says_what_was_saved_and_where(cli, write):
    cli("ingest", folder := write({"a.md": RULE, "b.md": HEADERS[0] + RULE}), "--no-wait")
    shown = cli("status").out
    assert "saved 1 embedding" in shown and f"{folder / 'b.md'} (lines 1-3)" in shown


@pytest.mark.parametrize("in_the_background", [False, True])
def test_copies_that_a_hurried_ingest_leaves_uncompared_cost_no_embedding(
    remote, write, endpoint, monkeypatch, in_the_background
):
    monkeypatch.setattr(working, "_GROUPED_IN_A_HURRY", 1)
    remote.ingest(write({"a.md": RULE, "b.md": HEADERS[0] + RULE}), wait=False)
    workspace = remote._workspace
    assert len(ungrouped(workspace.database)) == 2 and workspace.jobs.counts()["queued"] == 1
    assert len(remote.search("gift cards").hits) == 1
    with working.in_background(workspace, is_wanted=in_the_background):
        assert in_the_background or not remote.ingest().failed
        eventually(lambda: not remote.status()["pending_vectors"])
    assert len(embedded(endpoint)) == 1
