"""The generated benchmarks, with their labels checked against the text that was written."""

import gzip
import json
import re
from datetime import date
from itertools import islice
from random import Random

import pytest

from benchmarks.near_misses.__main__ import generate as near_misses
from benchmarks.near_misses.tickets import ticket_passages
from benchmarks.workplace.__main__ import generate as workplace
from benchmarks.workplace.plan import PEOPLE
from benchmarks.workplace.wording import Wording

MONTHS = ("Jan", "Feb", "Mar", "Apr")


@pytest.fixture
def checkout(repository):
    models = {f"models/m{n}.sql": f"select order_id\nfrom raw_orders\nwhere net_amount > {100 + n}\n" for n in range(9)}
    repository.commit("2026-01-05", "Start", models)
    for paths in (list(models)[start::3] for start in range(3)):
        edits = dict.fromkeys(paths, ("raw_orders", "paid_orders"))
        repository.commit("2026-02-17", "Tidy", edits, author="Ada Stone")
    return repository.path


def holds_in_checkout(claim, evidence):
    if set(re.findall(r"[a-z]+_[a-z]+", claim)) - {"net_amount", "raw_orders", "paid_orders"}:
        return False
    if evidence.startswith("--"):
        bound = evidence.split()[-1]
        return bool(re.search(rf"net_amount .*(more than|above) {bound}\b", claim)) or "paid_orders" in claim
    undated = re.sub(r"commit \w{7}\b|2026-02-17|17 Feb\w* 2026|February 17, 2026", "", claim)
    backwards = r"(replaces|from|used to have|place of) paid_orders|paid_orders was changed"
    added = re.search(r"adds|added|introduced|gains|put into", claim)
    removed = re.search(r"removes|dropped|deleted|loses|taken out", claim)
    wrong_side = (added and "raw_orders" in claim) or (removed and "paid_orders" in claim)
    return not (re.search(r"\d{4}", undated) or re.search(backwards, claim) or wrong_side or "net_amount" in claim)


def test_near_misses_come_in_pairs_and_follow_the_seed(checkout):
    rows = list(near_misses(checkout, 12, seed=1))
    assert rows == list(near_misses(checkout, 12, seed=1)) != list(near_misses(checkout, 12, seed=2))
    for true, miss in zip(rows[::2], rows[1::2], strict=True):
        assert (true["supported"], miss["supported"]) == (True, False)
        assert true["evidence"] == miss["evidence"]
        assert true["claim"] != miss["claim"]


@pytest.mark.parametrize("seed", range(3))
def test_near_miss_labels_agree_with_the_checkout(checkout, seed):
    rows = [row for row in near_misses(checkout, 12, seed) if not row["id"].startswith("ticket")]
    assert len(rows) == 16
    assert [row for row in rows if holds_in_checkout(row["claim"], row["evidence"]) != row["supported"]] == []


@pytest.mark.parametrize("role", ["reporter", "assignee", "status"])
def test_near_miss_labels_agree_with_the_tickets(role):
    passage = next(passage for passage in islice(ticket_passages(Random(1)), 100) if passage.text.startswith("["))
    stated = [(ticket["key"].lower(), ticket[role].lower()) for ticket in json.loads(passage.text)]
    fact = next(fact for fact in passage.facts if fact.topic == role)
    phrasing = fact.phrasings[0]
    claims = [fact.claim(phrasing, change).lower() for change in (None, *fact.changes_to(phrasing))]
    true, *misses = (any(key in claim and value in claim for key, value in stated) for claim in claims)
    assert true
    assert set(misses) == {False}


def test_too_small_a_checkout_is_refused(checkout):
    with pytest.raises(ValueError, match="too little"):
        list(near_misses(checkout, 300, seed=1))


def day_in(text):
    if iso := re.search(r"2026-\d\d-\d\d", text):
        return date.fromisoformat(iso[0])
    month = "|".join(MONTHS)
    found = re.search(rf"\b(\d\d?)(?:\w\w of)? ({month})", text) or re.search(rf"({month})[a-z]* (\d\d?)", text)
    if not found:
        return None
    day, name = sorted(found.groups())
    return date(2026, MONTHS.index(name) + 1, int(day))


def answers(document, question, problems):
    """Whether the document fits every clue in the question's own words."""
    head = f"{document['title']}\n{document['text']}".split("**")[0].split("\n## ")[0].lower()
    if number := re.search(r"(?:PR|pull request) #?(\d+)", question):
        return f"(#{number[1]})" in head
    (problem,) = (problem for problem in problems if any(words in question for words in problem.asked))
    accounts = [part for part in document["text"].split("\n\n") if any(cause in part for cause in problem.causes)]
    names = [name for person in PEOPLE if (name := person.split()[0]) in question]
    place = re.search(r" in (#[\w-]+)| in the ([\w-]+) channel| at the (\w+ \w+)", question)
    return (
        any(all(part.lower().lstrip("*@").startswith(name.lower()) for name in names) for part in accounts)
        and (not place or head.lstrip("#").startswith(place[place.lastindex].lstrip("#")))
        and day_in(question) in (None, day_in(head.title()))
    )


@pytest.mark.parametrize("seed", range(2))
def test_each_workplace_question_has_the_judged_document_and_no_other(tmp_path, seed):
    workplace(tmp_path, seed)
    documents = list(map(json.loads, gzip.decompress((tmp_path / "corpus.jsonl.gz").read_bytes()).splitlines()))
    queries = list(map(json.loads, (tmp_path / "queries.jsonl").read_text().splitlines()))
    judged = dict(line.split("\t")[:2] for line in (tmp_path / "qrels.tsv").read_text().splitlines()[1:])
    lengths = [len(document["text"]) for document in documents]
    assert 3000 <= min(lengths) < max(lengths) <= 9000
    assert sum(lengths) < 500_000
    assert len(queries) == len(judged) > 110
    problems = Wording.load().problems
    for query in queries:
        holding = [document["_id"] for document in documents if query["metadata"]["answer"] in document["text"]]
        fitting = holding
        if query["type"] != "plain":
            fitting = [document["_id"] for document in documents if answers(document, query["text"], problems)]
        assert fitting == [judged[query["_id"]]], query
        assert fitting[0] in holding


def test_the_workplace_follows_the_seed(tmp_path):
    def written(name, seed):
        workplace(tmp_path / name, seed)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert written("first", 1) == written("again", 1) != written("other", 2)
