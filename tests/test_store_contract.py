"""What every store must do. `make test-team` runs this, with the tests of all that is built on it, on PostgreSQL."""

import random
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from rank_bm25 import BM25Okapi

from citewell import CitewellError
from citewell.app import storage
from citewell.core.access import EVERYONE, NOBODY, OWNER, Principal
from citewell.core.document import Chunk, Scope
from citewell.core.filters import Filters
from citewell.core.index import Coverage
from citewell.stores.catalog import DbCatalog
from citewell.stores.engine import LockHeldError
from citewell.stores.families import group_new_texts
from citewell.stores.index import DbIndex
from citewell.stores.jobs import DbJobs
from citewell.stores.tokens import DbVault
from citewell.stores.vectors import DbVectors
from citewell.stores.writer import DbWriter
from tests.support.stored import document, found, put_embedded, unit

OPEN = Scope(EVERYONE)


@pytest.fixture
def database(home):
    with closing(storage.own_database(home)) as opened:
        yield opened


def test_bm25_ranks_as_rank_bm25_does(database):
    chance = random.Random(7)
    vocabulary = [f"w{n}" for n in range(600)]
    zipf = [1 / (rank + 1) for rank in range(600)]
    corpus = [chance.choices(vocabulary, zipf, k=chance.randint(20, 120)) for _ in range(300)]
    for number, words in enumerate(corpus):
        DbWriter(database).put(document(str(number), " ".join(words)), Scope(EVERYONE))
    reference = BM25Okapi(corpus, k1=1.2, b=0.75)
    for _ in range(40):
        query = chance.sample(vocabulary[30:], 4)  # the two differ for words in over half the documents
        scores = reference.get_scores(query)
        ours = [scores[int(p.evidence.document_id)] for p in DbIndex(database).match_keywords(OWNER, query, 10)]
        assert ours == pytest.approx([score for score in sorted(scores, reverse=True)[:10] if score > 0])


@pytest.mark.parametrize(
    ("scope", "principal", "may_read"),
    [
        (Scope((("space",), ("ann", "bob"))), Principal("ann", groups=frozenset({"space"})), True),
        (Scope((("space",), ("ann", "bob"))), Principal("ann"), False),
        (Scope((("space",), ("ann", "bob"))), Principal("cat", groups=frozenset({"space"})), False),
        (Scope(NOBODY), Principal("ann"), False),
        (Scope(), Principal("owner"), False),
        (Scope(NOBODY), OWNER, True),
        (Scope(EVERYONE, tenant="other"), Principal("ann"), False),
    ],
)
def test_every_group_of_readers_must_be_met(database, scope, principal, may_read):
    DbWriter(database).put(document("a", "secret"), scope)
    assert bool(DbIndex(database).match_keywords(principal, ["secret"], 5)) == may_read


def test_a_write_that_fails_midway_leaves_the_old_version(database):
    writer = DbWriter(database)
    writer.put(document("a", "old"), Scope(EVERYONE))
    new = document("a", "new")
    with pytest.raises(CitewellError):
        writer.put(replace(new, chunks=(*new.chunks, Chunk("bad", None, 2, 2))), Scope(EVERYONE))
    assert [p.evidence.text for p in DbIndex(database).match_keywords(OWNER, ["old", "new"], 5)] == ["old"]


def test_a_reader_who_is_shut_out_is_shut_out_at_once(database):
    writer, index, ann = DbWriter(database), DbIndex(database), Principal("ann")
    put_embedded(database, document("/docs/a", "secret"), Scope((("ann",),)), [[1, 0]])
    for readers, expected in ((("ann",),), ["/docs/a"]), ((("bob",),), []), ((("ann",),), ["/docs/a"]):
        writer.register_root("/docs", Scope(readers), ["readers"])
        assert found(index.match_keywords(ann, ["secret"], 5)) == expected
        assert found(index.match_vector(ann, "model", unit([1, 0]), 5)) == expected


def test_a_phrase_is_its_words_in_order_and_in_one_field(database):
    writer = DbWriter(database)
    writer.put(document("key", "Fixed by DQ-1017."), OPEN)
    writer.put(document("apart", "1017 rows failed the DQ check."), OPEN)
    writer.put(document("across", "1017 rows failed.", label="DQ"), OPEN)
    assert found(DbIndex(database).match_keywords(OWNER, ["DQ-1017"], 5)) == ["key"]


def test_a_folder_holds_only_what_is_beneath_it(database):
    inside, beside = ["/a/b_%/Z", "/a/b_%/z/é"], ["/a/b_%-old/z", "/a/b_%0", "/a/B_%/z", "/a/bxy/z", "/a/b_% /z"]
    for path in (*inside, *beside):
        DbWriter(database).put(document(path, path), OPEN)
    assert list(DbWriter(database).files_under("/a/b_%")) == inside


@pytest.mark.parametrize(
    "text", ["it's", "?", ":acls", "$1", "100%", "a\\", '{"a",b}', "NULL", "IN ?", "\\u0000", "é😀"]
)
def test_text_stays_text(database, text):
    stored = document(text, f"before {text} after", title=text, tags=(text,), mentions=frozenset([text]))
    DbWriter(database).put(stored, Scope(((text,),), collection=text))
    DbWriter(database).put(document("other", "before"), OPEN)
    reader, index = Principal(text), DbIndex(database).narrowed(Filters(collections=(text,), tags=(text,)))
    assert found(index.match_keywords(reader, [text, "before"], 5)) == [text]
    assert found(index.match_text(reader, text, "", 5)) == [text]
    assert DbCatalog(database).get(reader, text).text == stored.text
    assert DbWriter(database).put(stored, OPEN) == "unchanged"


def test_a_nul_character_fails_nothing(database):
    DbWriter(database).put(document("a", "walrus\0seal", tags=("x\0y",)), OPEN)
    assert found(DbIndex(database).match_keywords(Principal("a\0"), ["seal"], 5)) == ["a"]
    assert len(DbCatalog(database).filter_values(OWNER).tags) == 1


def test_long_lists_of_readers_names_and_words_are_kept(database):
    long, names = secrets.token_hex(5000), tuple(secrets.token_hex(8) for _ in range(1000))
    stored = document("a", f"walrus {long}", native_id=long, mentions=frozenset([long]))
    assert [DbWriter(database).put(stored, Scope((names,))) for _ in range(2)] == ["added", "unchanged"]
    assert found(DbIndex(database).match_keywords(Principal(names[-1]), [long], 5)) == [long]


@pytest.mark.parametrize(
    ("stored", "asked"), [("Straße", "STRASSE"), ("ΟΔΌΣ", "οδός"), ("Işık", "IŞıK"), ("ÉTÉ", "été")]
)
def test_case_is_ignored_beyond_ascii(database, stored, asked):
    DbWriter(database).put(document("a", "text", title=stored, tags=(stored,)), OPEN)
    assert DbCatalog(database).get(OWNER, asked).id == "a"
    assert found(DbIndex(database).narrowed(Filters(tags=(asked,))).match_keywords(OWNER, ["text"], 1)) == ["a"]


def test_vectors_are_awaited_once_and_again_for_another_model(database):
    vectors, index, stored = DbVectors(database), DbIndex(database), document("a", "The walrus sleeps.")
    keys = [stored.chunks[0].digest]
    vectors.adopt_model("model")
    assert index.vector_coverage(OWNER, "model") == Coverage(False, 0, 0)
    DbWriter(database).put(stored, Scope(NOBODY))
    group_new_texts(database, lambda *_: None)
    assert (vectors.lacking("model"), index.vector_coverage(OWNER, "model")) == (keys, Coverage(True, 0, 1))
    assert index.vector_coverage(Principal("ann"), "model") == Coverage(False, 0, 0)
    vectors.put_vectors("model", keys, unit([[1, 0]]))
    assert (vectors.lacking("model"), index.vector_coverage(OWNER, "model")) == ([], Coverage(True, 2, 0))
    for model, width, lacking in ("other", 3, keys), ("model", 2, []), ("model", 3, keys):
        vectors.switch_model(model, width)
        assert vectors.lacking(model) == lacking
    vectors.put_vectors("model", keys, unit([[1, 0, 0]]))
    assert found(index.match_vector(OWNER, "model", unit([1, 1, 0]), 1)) == ["a"]


def test_each_job_is_claimed_by_one_worker(database):
    items = [f"item{n}" for n in range(120)]
    DbJobs(database).cover("embed", items, 2)
    together = threading.Barrier(4)

    def work(queue):
        claimed = []
        with queue.at_work():
            together.wait()
            while job := queue.claim(["embed"]):
                claimed += job.items
                queue.finish(job, None)
        return claimed

    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(work, [DbJobs(database) for _ in range(4)]))
    assert sorted(item for claimed in claims for item in claimed) == sorted(items)


def test_a_job_is_free_once_its_worker_is_gone_and_not_before(database):
    first, second = DbJobs(database), DbJobs(database)
    first.cover("embed", ["item"], 1)
    with second.at_work():
        with first.at_work():
            job = first.claim(["embed"])
            assert second.claim(["embed"]) is None
        assert second.claim(["embed"]) == replace(job, attempts=2)


def test_a_lock_has_one_holder(database):
    with database.lock("one", 0), database.lock("another", 0), pytest.raises(LockHeldError), database.lock("one", 0.05):
        pass
    with database.lock("one", 0):
        assert not database.is_abandoned("one")


def test_writers_that_share_texts_and_readers_take_turns(database):
    def write(name):
        for n in range(15):
            DbWriter(database).put(
                document(f"{name}{n % 5}", f"walrus {n}", "The same in all."), Scope(((str(n % 5),),))
            )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    counts = DbCatalog(database).counts(OWNER)
    assert (counts["documents"], counts["chunks"], counts["distinct_chunks"]) == (20, 40, 6)


def test_of_those_who_swap_one_value_one_succeeds(database):
    vault = DbVault(database)
    with ThreadPoolExecutor(8) as pool:
        for expected in (None, "won"):
            assert sum(pool.map(vault.swap, ["key"] * 8, [expected] * 8, [f"won{expected or ''}"] * 8, [None] * 8)) == 1


def test_a_file_that_was_read_on_windows_opens_anywhere(database):
    for record in "ab":
        DbWriter(database).put(document(record, "text", origin="C:\\docs\\all.jsonl"), OPEN)
    whole = DbCatalog(database).get(OWNER, "C:\\docs\\all.jsonl")
    assert (whole.title, whole.uri) == ("all.jsonl", "file:///C:/docs/all.jsonl")
