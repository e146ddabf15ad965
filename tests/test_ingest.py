import gzip
import os
from pathlib import Path

import pytest

from citewell import Citewell, CitewellError
from citewell.core.access import OWNER
from citewell.ingest.formats import limits
from tests.support.endpoint import embedded, refusal, use_remote_embeddings
from tests.support.values import counts, names

KEY = "-----BEGIN RSA PRIVATE " + "KEY-----\n" + "A" * 64


def stored(citewell, folder, reader=None):
    found = set()
    for path in filter(Path.is_file, folder.rglob("*")):
        try:
            citewell.get(path, reader=reader)
        except CitewellError:
            continue
        found.add(path.relative_to(folder).as_posix())
    return found


def test_a_second_run_applies_only_what_changed(citewell, write):
    folder = write({"a.md": "Alpha.", "b.sql": "select 1", "c.txt": "Gamma.", "d.yml": "k: v"})
    assert counts(citewell.ingest(folder, wait=False)) == (4, 0, 0, 0)
    assert counts(citewell.ingest(folder, wait=False)) == (0, 0, 0, 4)
    before = (folder / "a.md").stat()
    write({"a.md": "Omega.", "e.py": "x = 1", "d.yml": "k: v"})
    os.utime(folder / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))  # same size and date, other text
    (folder / "c.txt").unlink()
    assert counts(citewell.ingest(folder, wait=False)) == (1, 1, 1, 2)
    assert citewell.get("a.md").text == "Omega."


def test_a_folder_does_not_claim_the_files_of_one_with_a_similar_name(citewell, write):
    folder = write({"a_b/one.md": "One.", "a_b2/two.md": "Two.", "axb/three.md": "Three."})
    citewell.ingest(folder, wait=False)
    assert counts(citewell.ingest(folder / "a_b", readers=["hr"], wait=False)) == (0, 1, 0, 0)
    assert stored(citewell, folder, "guest") == {"a_b2/two.md", "axb/three.md"}


def test_gitignore_is_honoured_at_every_level(citewell, write):
    files = ["keep.md", "x.log", "keep.log", "build/a.md", "sub/draft.md", "sub/b.md", "sub/y.log", "local.md"]
    rules = {
        ".gitignore": "*.log\n!keep.log\nbuild/\n!\n",
        "sub/.gitignore": "draft.md",
        ".git/info/exclude": "local.md",
    }
    folder = write({**dict.fromkeys(files, "Text."), **rules})
    citewell.ingest(folder / "sub", wait=False)
    assert stored(citewell, folder) == {"sub/b.md"}
    citewell.ingest(folder, wait=False)
    assert stored(citewell, folder) == {"keep.md", "keep.log", "sub/b.md"}
    write({"sub/.gitignore": "*.md"})
    assert citewell.ingest(folder, wait=False).removed == 1


def test_an_ignored_folder_is_read_when_named_and_survives_its_parents_next_run(citewell, write):
    folder = write({".git/HEAD": "", ".gitignore": "notes/\n*.log", "notes/a.md": "Text.", "notes/b.log": "Text."})
    citewell.ingest(folder / "notes", wait=False)
    citewell.ingest(folder, wait=False)
    assert stored(citewell, folder) == {"notes/a.md"}


def test_secret_files_are_never_read(citewell, write, tmp_path):
    secrets = [".env", ".env.local", "prod.env", "id_rsa", "tls.key", "secrets.toml", "profiles.yml", ".aws/config"]
    folder = write({**dict.fromkeys(secrets, "TOKEN=hunter2"), "notes.txt": KEY, "secrets.md": "Rotate yearly."})
    (tmp_path / "outside.md").write_text("Private.")
    (folder / "outside.md").symlink_to(tmp_path / "outside.md")
    (folder / "innocent.txt").symlink_to(folder / ".env")
    report = citewell.ingest(folder, wait=False)
    assert (report.added, report.failed, len(report.skipped)) == (1, [], 10)
    assert stored(citewell, folder) == {"secrets.md"}
    assert "secrets" in citewell.ingest(folder / "innocent.txt", wait=False).failed[0].reason


def test_a_file_that_cannot_be_read_is_named_and_stops_nothing(citewell, write):
    folder = write({"good.md": "Good.", "was-good.md": "Kept.", "film.mp4": b"\0\0"})
    citewell.ingest(folder, wait=False)
    write({"was-good.md": b"\x89PNG\0\0", "cut.jsonl.gz": gzip.compress(b"{}" * 99)[:20], "new.md": "New."})
    os.mkfifo(folder / "pipe.txt")
    with (folder / "huge.txt").open("wb") as huge:
        huge.truncate(21 * 1024 * 1024)
    report = citewell.ingest(folder, folder.parent / "missing", wait=False)
    reasons = {Path(problem.path).name: problem.reason for problem in (*report.failed, *report.skipped)}
    expected = {"was-good.md": "binary", "cut.jsonl.gz": "gzip", "huge.txt": "20 MB", "missing": "no such file"}
    assert {Path(problem.path).name for problem in report.failed} == set(expected)
    assert all(word in reasons[name] for name, word in (expected | {"film.mp4": ".mp4", "pipe.txt": "regular"}).items())
    assert (report.added, report.removed) == (1, 0)
    assert citewell.get("was-good.md").text == "Kept."


def test_a_path_that_has_gone_missing_removes_nothing(citewell, write):
    folder = write({"a.md": "Text."})
    citewell.ingest(folder, wait=False)
    folder.rename(folder.with_name("unmounted"))
    assert citewell.ingest(folder, wait=False).failed
    assert citewell.status()["documents"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_document(citewell, write, encoding, line_end):
    text = "# Café\n\nThe crème brûlée costs £4 – or 5 €.\n"
    citewell.ingest(write({"Menü #1.MD": text.replace("\n", line_end).encode(encoding)}), wait=False)
    document = citewell.get("Menü #1.MD")
    assert (document.title, document.text, document.chunks[0].locator) == ("Café", text, "line 3, Café")
    assert document.uri.endswith("/Men%C3%BC%20%231.MD")


@pytest.mark.parametrize(
    ("stated", "updated"),
    [
        ("2026-03-09T10:00:00Z", "2026-03-09"),
        ("2026/03/09", "2026-03-09"),
        ("9 Mar 2026", "2026-03-09"),
        ("09/03/2026", None),
    ],
)
def test_a_stated_date_is_read_but_never_guessed(citewell, write, stated, updated):
    citewell.ingest(write({"a.md": f"---\nupdated: {stated}\n---\nA stray NUL\0 is harmless."}), wait=False)
    (hit,) = citewell.search("stray").hits
    assert (hit.updated, hit.text) == (updated, "A stray NUL is harmless.")


def test_records_are_documents_that_change_one_by_one(citewell, write):
    one = {"_id": "T-1", "title": "One", "text": "First.", "status": "open", "points": 0}
    two = {"id": 2, "title": "Two", "text": "Second.", "url": "https://tracker.example/2"}
    folder = write({"t.jsonl": [one, two, {"id": "3", "text": "Third."}]})
    assert counts(citewell.ingest(folder, wait=False)) == (3, 0, 0, 0)
    assert citewell.get("T-1").text == "First.\n\n- status: open\n- points: 0"
    assert citewell.get("2").uri == "https://tracker.example/2"
    write({"t.jsonl": [{**two, "text": "Edited."}, one]})
    assert counts(citewell.ingest(folder, wait=False)) == (0, 1, 1, 1)
    assert citewell.get("T-1").uri.endswith("t.jsonl#L2")
    assert len(citewell.get(folder / "t.jsonl").chunks) == 2


def test_a_bad_record_is_named_by_line_and_deletes_nothing(citewell, write):
    folder = write({"t.jsonl": [{"id": "a", "text": "A."}, {"id": "b", "text": "B."}]})
    citewell.ingest(folder, wait=False)
    write({"t.jsonl": '{"id": "a", "text": "A."}\n{"id": "b", "te\n{"id": "a", "text": "x"}\n{"text": "y"}\n'})
    for _ in range(2):
        report = citewell.ingest(folder, wait=False)
        assert [problem.reason[:6] for problem in report.failed] == ["line 2", "line 3", "line 4"]
    assert citewell.get("b").text == "B."


def test_the_same_id_in_two_files_keeps_both(citewell, write):
    folder = write({"a.jsonl": [{"id": 1, "text": "A."}], "b.jsonl.gz": gzip.compress(b'{"id": 1, "text": "B."}')})
    assert citewell.ingest(folder, wait=False).added == 2
    with pytest.raises(CitewellError, match="2 files"):
        citewell.get("1")


def test_readers_are_remembered_and_inherited_until_given_again(citewell, write):
    folder = write({"hr/pay.md": "Pay.", "open.md": "Open."})
    citewell.ingest(folder / "hr", readers=["hr"], collection="people", wait=False)
    write({"hr/new.md": "New.", "hr/pay.md": "Edited."})
    citewell.ingest(folder, wait=False)
    assert stored(citewell, folder, "sam") == {"open.md"}
    assert stored(citewell, folder, "sam,hr") == {"open.md", "hr/pay.md", "hr/new.md"}
    assert citewell.status()["collections"] == {"default": 1, "people": 2}
    assert citewell.status(reader="sam")["paths"] == [str(folder)]
    assert counts(citewell.ingest(folder / "hr", readers=["*"], wait=False)) == (0, 2, 0, 0)
    assert len(stored(citewell, folder, "sam")) == 3


def test_a_restricted_folder_stays_restricted_when_renamed(citewell, write):
    folder = write({"hr/2026/pay.md": "Pay.", "open.md": "Open."})
    citewell.ingest(folder / "hr", readers=["hr"], wait=False)
    citewell.ingest(folder, wait=False)
    (folder / "hr").rename(folder / "people")
    report = citewell.ingest(write({"people/new.md": "New."}), wait=False)
    assert "keeps the readers" in report.notes[0]
    assert stored(citewell, folder, "sam") == {"open.md"}
    assert len(stored(citewell, folder, "sam,hr")) == 3


def test_repeated_text_is_stored_and_embedded_once(home, write, endpoint):
    use_remote_embeddings(home, endpoint)
    folder = write(
        {"a.md": "# A\nShared rule\nhere.", "b.md": "# B\nShared   rule here.", "c.md": "Shared rule there."}
    )
    with Citewell(home) as citewell:
        citewell.ingest(folder)
        assert (citewell.status()["chunks"], citewell.status()["distinct_chunks"]) == (3, 2)
        assert citewell.get("b.md").chunks[0].text == "Shared   rule here."
        (folder / "c.md").unlink()
        citewell.ingest(folder)
        citewell.ingest(write({"moved/c.md": "Shared rule there."}))
    assert embedded(endpoint) == ["Shared rule\nhere.", "Shared rule there."]


def test_remote_vectors_belong_to_their_texts(home, write, endpoint):
    use_remote_embeddings(home, endpoint)
    with Citewell(home) as citewell:
        citewell.ingest(write({f"{word}.md": word for word in ("apple", "banana", "cherry")}))
        workspace = citewell._workspace
        for word in ("apple", "banana", "cherry"):
            nearest = workspace.index.match_vector(OWNER, "remote-a", workspace.embedder.embed_query(word), 1)
            assert nearest[0].evidence.text == word
    assert endpoint.requests["embed"][0].body["encoding_format"] == "float"


def test_when_embedding_fails_keywords_work_and_the_next_run_finishes(home, write, endpoint):
    use_remote_embeddings(home, endpoint)
    endpoint.script["embed"].insert(0, refusal(401, "bad key"))
    with Citewell(home) as citewell:
        report = citewell.ingest(write({"a.md": "Refunds take five days."}))
        assert "CITEWELL_API_KEY" in report.failed[0].reason
        found = citewell.search("refunds")
        assert names(found) == ["a.md"] and "keyword only" in found.notes[0]
        assert not citewell.ingest().failed
        assert citewell.search("refunds").notes == ()


def test_another_embedding_model_is_refused_until_reembedded(home, write, endpoint):
    use_remote_embeddings(home, endpoint)
    folder = write({"a.md": "Refunds take five days."})
    with Citewell(home) as citewell:
        citewell.ingest(folder)
    use_remote_embeddings(home, endpoint, "remote-b")
    with Citewell(home) as citewell:
        for attempt in (lambda: citewell.search("x"), lambda: citewell.ask("x"), lambda: citewell.ingest(folder)):
            with pytest.raises(CitewellError, match=r"remote-a.*remote-b.*citewell ingest --reembed"):
                attempt()
        citewell.ingest(reembed=True)
        citewell.ingest(reembed=True)
        assert embedded(endpoint).count("Refunds take five days.") == 2  # once for each model
        assert citewell.search("refunds").notes == ()
        assert citewell.status()["embedding_model"] == "remote-b"


def test_an_answer_tells_that_a_file_which_was_read_in_part_is_gone(citewell, write):
    folder = write({"t.jsonl": '{"id": "T-1", "title": "Refunds", "text": "Refunds take five days."}\n{broken\n'})
    assert citewell.ingest(folder).failed and citewell.ingest(folder).failed
    assert citewell.ask("How long do refunds take?").status == "answered"
    (folder / "t.jsonl").unlink()
    assert "moved or deleted" in citewell.ask("How long do refunds take?").gaps[0]


@pytest.mark.parametrize("address", ["https://ann:secret@example.com/a.git", "git@example.com:a.git"])
def test_an_address_is_no_path(citewell, address):
    with pytest.raises(CitewellError, match=r"^example.com.a.git is an address. Clone"):
        citewell.ingest(address)


def test_a_record_past_a_limit_fails_alone(citewell, write, monkeypatch):
    monkeypatch.setattr(limits, "CHARACTERS", limits.Limit(20, "characters of text"))
    lines = [f'{{"id": {n}, "text": "x", "a": {"[" * (n - 1)}1{"]" * (n - 1)}}}' for n in (200, 201)]
    lines += [f'{{"id": {n}, "text": "{"x" * n}"}}' for n in (20, 21)]
    report = citewell.ingest(write({"t.jsonl": "\n".join(lines)}), wait=False)
    assert report.added == 2 and [problem.reason.partition(";")[0] for problem in report.failed] == [
        "line 2: it has more than the limit of 200 levels of nesting",
        "line 4: it has more than the limit of 20 characters of text",
    ]
