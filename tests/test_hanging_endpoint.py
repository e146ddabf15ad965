"""A model's server that takes a request and never finishes its reply."""

import signal
import subprocess
import threading
from contextlib import suppress

import pytest

from citewell import Citewell
from citewell.core.errors import RetryLaterError
from citewell.models.remote_embedder import RemoteEmbedder
from citewell.settings import EmbeddingSettings
from tests.support.chats import QUOTE, REFUNDS
from tests.support.endpoint import embedded, hashed_words, use_remote_embeddings
from tests.support.hanging import WAYS, hanging
from tests.support.values import CITEWELL, eventually, said

HASTY = "timeout_seconds = 0.2\n"


@pytest.mark.parametrize("way", WAYS)
def test_doctor_names_each_endpoint_however_it_hangs(home, cli, way):
    with hanging(way) as server:
        chat = f'[model]\nname = "talker"\nbase_url = "{server.url}"\n{HASTY}'
        use_remote_embeddings(home, server, more=HASTY + chat)
        ran = cli("doctor", "embeddings", "model", "--json")
    advice = "Check the server, or raise timeout_seconds in citewell.toml."
    assert ran.code == 1 and [check["detail"] for check in ran.json["checks"]] == [
        f"{model} at {server.url} did not reply in 0.2 s. {advice}" for model in ("remote-a", "talker")
    ]


def test_a_question_goes_on_by_keyword_long_before_the_endpoint_is_given_up(home, remote, write, monkeypatch):
    remote.ingest(write({"a.md": QUOTE}), wait=False)
    remote.ingest()
    monkeypatch.setattr("citewell.models.remote_embedder._SECONDS_FOR_A_QUERY", 0.2)
    with hanging("drips its body") as server:
        use_remote_embeddings(home, server, more="[retrieval]\ngraph_hops = 0")
        with Citewell(home) as citewell:
            answer = citewell.ask(REFUNDS)
    assert (answer.status, said(answer)) == ("partial", QUOTE)
    assert f"{server.url}` did not reply in 0.2 s. Check the server." in answer.gaps[0]


def test_no_query_waits_behind_a_late_one_and_they_go_out_again_once_it_ends(endpoint, monkeypatch):
    monkeypatch.setattr("citewell.models.remote_embedder._SECONDS_FOR_A_QUERY", 0.2)
    embedder, release = RemoteEmbedder(EmbeddingSettings(base_url=endpoint.url)), threading.Event()
    endpoint.script["embed"] = [lambda request: release.wait(120) and hashed_words(request)]
    for text in ("first", "second", "third"):
        with pytest.raises(RetryLaterError, match="did not reply"):
            embedder.embed_query(text)
    release.set()

    def works():
        with suppress(RetryLaterError):
            return len(embedder.embed_query("later")) == 64

    eventually(works)
    assert set(embedded(endpoint)) == {"first", "later"}


@pytest.mark.sqlite_only
def test_ctrl_c_ends_an_ingest_that_waits_and_its_documents_are_kept(home, write, cli):
    with hanging("drips its body") as server:
        use_remote_embeddings(home, server)
        with subprocess.Popen([*CITEWELL, "ingest", write({"a.md": QUOTE})], stderr=subprocess.PIPE) as process:
            try:
                eventually(lambda: server.taken)
                process.send_signal(signal.SIGINT)
                told = process.communicate(timeout=60)[1].decode()
            finally:
                process.kill()
    assert (process.returncode, told.count("\n"), told.split()[0]) == (130, 1, "Interrupted.")
    assert cli("get", "a.md", "--json").json["text"] == QUOTE
