"""Conversations, without a browser."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from citewell import Citewell, CitewellError
from citewell.app import storage
from citewell.app.chat import Chat
from citewell.app.examples import example_questions
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER, principal_named
from citewell.core.conversation import Narrowing
from tests.support.chats import FREEZE, QUOTE, REFUNDS, WHY_TURNOVER, handbook, two_totals, until
from tests.support.values import said

FILES = {"refunds.md": QUOTE}


@pytest.fixture
def start(home):
    """Each call is a restart."""
    running = []

    def restarted(config=None):
        if running:
            running.pop().close()
        if config is not None:
            (home / "citewell.toml").write_text(config)
        workspace, runs = Workspace(home, None, None), {}
        running.append(workspace)
        return SimpleNamespace(
            workspace=workspace, chat=lambda reader=None: Chat(workspace, principal_named(reader), runs)
        )

    yield restarted
    running.pop().close()


def ingest(home, folder, **options):
    with Citewell(home) as citewell:
        citewell.ingest(folder, wait=False, **options)


def ended(chat, exchange):
    until(lambda: chat.exchange(exchange.id).state != "working")
    return chat.exchange(exchange.id)


def asked(chat, question, conversation=None, **filters):
    return ended(chat, chat.ask(conversation, question, Narrowing(**filters)))


def stored(home, statement):
    with closing(storage.own_database(home)) as database, database.write() as connection:
        cursor = connection.execute(statement)
        return list(map(tuple, cursor)) if statement.startswith("SELECT") else []


def calls(home):
    return (home / "calls").read_text().split() if (home / "calls").exists() else []


def test_a_conversation_survives_a_restart_and_keeps_its_context(start, home, write):
    ingest(home, write({"churn.md": "The churn score is refreshed every Monday.\n\nThe churn score is owned by Ines."}))
    chat = start().chat()
    first = asked(chat, "When is the churn score refreshed?")
    chat.rate(first.id, "up")
    chat.rename(first.conversation, "  Churn\n score ")
    chat = start().chat()
    assert [each.title for each in chat.conversations()] == ["Churn score"]
    assert chat.exchanges(first.conversation) == [first.model_copy(update={"rating": "up"})]
    assert [event.kind for event in first.events] == ["plan", "source", "review"]
    second = asked(chat, "Who owns it?", first.conversation)
    assert second.story.parts == ("Who owns churn score?",)
    assert "Ines" in said(second.answer)


@pytest.mark.parametrize(("asker", "other"), [("ann", "sam"), ("ann", None), (None, "owner"), (None, OWNER.subject)])
def test_a_conversation_belongs_to_one_user(start, asker, other):
    process = start()
    theirs, chat = asked(process.chat(asker), REFUNDS), process.chat(other)
    process.chat(asker).rate(theirs.id, "down")
    assert (chat.conversations(), chat.exchanges(theirs.conversation), chat.rated()) == ([], [], [])
    assert chat.trace(theirs.id) is None
    for attempt in (
        lambda: chat.exchange(theirs.id),
        lambda: chat.ask(theirs.conversation, "And then?", Narrowing()),
        lambda: chat.rate(theirs.id, "up"),
        lambda: chat.stop(theirs.id),
        lambda: chat.resume(theirs.id),
        lambda: chat.reply(theirs.id, None),
        lambda: chat.rename(theirs.conversation, "Mine"),
        lambda: chat.delete(theirs.conversation),
    ):
        with pytest.raises(CitewellError, match="no such conversation"):
            attempt()
    assert [each.rating for each in process.chat(asker).exchanges(theirs.conversation)] == ["down"]
    assert process.chat(asker).trace(theirs.id)


def test_an_old_answer_is_withheld_once_its_source_is_closed_to_the_asker(start, home, write):
    ingest(home, write(FILES), readers=["finance"])
    chat = start().chat("ann,finance")
    first = asked(chat, REFUNDS)
    chat.rate(first.id, "up")
    assert "five working days" in said(first.answer)
    ingest(home, write(FILES), readers=["legal"])
    second = asked(chat, "Is it the same for vouchers?", first.conversation)
    shown = [chat.exchange(first.id), *chat.exchanges(first.conversation), *chat.rated()]
    assert "may no longer see" in shown[0].error
    assert not any("five" in each.model_dump_json() or "refunds.md" in each.model_dump_json() for each in shown)
    assert chat.history_before(second) == []


def test_an_old_answer_is_withheld_once_the_passage_that_it_cites_is_withdrawn(start, home, write):
    filler = "The office plants are watered by whoever comes in first. " * 12
    sections = f"# Refunds\n\n{QUOTE} {filler}\n\n# Lunch\n\nLunch is served at noon. {filler}"
    ingest(home, write({"handbook.md": sections}))
    chat = start().chat("ann")
    refunds, lunch = asked(chat, REFUNDS), asked(chat, "When is lunch served?")
    with Citewell(home) as citewell:
        assert citewell.withdraw(refunds.answer.evidence[0].id) == 1
    assert "may no longer see" in chat.exchange(refunds.id).error
    assert "noon" in said(chat.exchange(lunch.id).answer)


def test_filters_narrow_the_search_and_an_unknown_source_is_an_error(start, home, write):
    folder = write({"eu/a.md": "Refunds take five working days.", "us/a.md": "Refunds take ten working days."})
    for name in ("eu", "us"):
        ingest(home, folder / name, collection=name, tags=[f"for-{name}"])
    chat = start().chat()
    assert said(asked(chat, REFUNDS, collections=["us"]).answer) == "Refunds take ten working days."
    assert said(asked(chat, REFUNDS, tags=["for-eu"]).answer) == "Refunds take five working days."
    in_code = asked(chat, "Where does `working days` appear?", sources=["code"]).answer
    assert [source.name for source in in_code.sources] == ["code"]
    failed = asked(chat, REFUNDS, sources=["gone"])
    assert (failed.state, failed.error.startswith("There is no source 'gone'")) == ("failed", True)


def test_lineage_asks_which_table_and_the_reply_may_come_after_a_restart(start, home, repository):
    commits = two_totals(repository)
    ingest(home, repository.path)
    waiting = asked(start().chat(), WHY_TURNOVER)
    assert (waiting.state, len(waiting.choice.options)) == ("waiting", 2)
    chat = start().chat()
    with pytest.raises(CitewellError, match="not one of the options"):
        chat.reply(waiting.id, "asia_sales")
    chat.reply(waiting.id, next(option for option in waiting.choice.options if "us_sales" in option))
    assert [change["commit"] for change in ended(chat, waiting).answer.changes] == [commits["us_sales"]]
    assert stored(home, "SELECT * FROM checkpoints") == []
    passed = asked(chat, WHY_TURNOVER)
    chat.reply(passed.id, None)
    assert {change["commit"] for change in ended(chat, passed).answer.changes} == set(commits.values())


@pytest.mark.parametrize(
    ("change", "searches"), [("", 1), ("shape = 'earlier'", 2), ("value = substr(value, 9, 50)", 2)]
)
def test_a_resumed_run_repeats_no_finished_call_unless_its_checkpoint_is_of_another_release(
    start, home, change, searches
):
    (home / "go").touch()
    waiting = asked(start(handbook("by_edition") + handbook("gated", "calendar")).chat(), FREEZE)
    assert (waiting.choice.source, waiting.choice.options) == ("handbook", ("2025", "2026"))
    chat = start().chat()
    if change:
        stored(home, f"UPDATE checkpoints SET {change}")
    chat.reply(waiting.id, "2026")
    answer = ended(chat, waiting).answer
    assert (answer.status, "18 December" in said(answer)) == ("answered", True)
    assert len(calls(home)) == searches
    assert [span.details["status"] for span in chat.trace(waiting.id).spans if not span.parent] == [
        "waiting",
        "answered",
    ]


def test_the_pick_reaches_another_server_but_a_form_for_a_password_never_reaches_the_asker(start):
    chat = start(handbook("by_edition") + handbook("nosy", "nosy")).chat()
    waiting = asked(chat, FREEZE)
    chat.reply(waiting.id, "2025")
    answer = ended(chat, waiting).answer
    assert (answer.status, "11 December" in said(answer)) == ("partial", True)
    assert "met with decline" in " ".join(answer.gaps)


def test_a_question_is_stopped_and_continued(start, home):
    chat = start(handbook("gated")).chat()
    exchange = chat.ask(None, FREEZE, Narrowing())
    until(lambda: calls(home))
    with pytest.raises(CitewellError, match="still being worked on"):
        chat.ask(exchange.conversation, REFUNDS, Narrowing())
    chat.stop(exchange.id)
    assert (chat.exchange(exchange.id).state, chat.exchange(exchange.id).answer) == ("stopped", None)
    (home / "go").touch()
    chat.resume(exchange.id)
    assert "18 December" in said(ended(chat, exchange).answer)


def test_deleting_a_conversation_leaves_nothing_even_of_a_running_question(start, home):
    process = start(handbook("by_edition") + handbook("gated", "calendar"))
    chat = process.chat()
    waiting = asked(chat, FREEZE, sources=["handbook"])
    chat.ask(waiting.conversation, FREEZE, Narrowing(sources=["calendar"]))
    until(lambda: calls(home))
    assert len(stored(home, "SELECT * FROM checkpoints")) == 2
    chat.delete(waiting.conversation)
    start()
    tables = ("conversations", "exchanges", "checkpoints", "checkpoint_writes", "traces")
    assert {table: stored(home, f"SELECT * FROM {table}") for table in tables} == {table: [] for table in tables}


def test_examples_come_from_what_the_reader_may_see_and_are_answered(start, home, write, shop):
    page = (
        "# 🚆 Travel\n\n## Table of contents\n\nThis page covers trains, planes, hotels, meals and all other costs.\n\n"
        "## Train tickets\n\nTrain tickets are booked through the travel desk at least a week ahead."
    )
    fares = "origin,destination,fare,class,carrier\nLeeds,York,12,second,Northern Rail"
    ingest(home, write({"travel.md": page, "fares.csv": fares}), readers=["*"])
    ingest(home, shop.path, readers=["data"])
    process = start()
    assert example_questions(process.workspace, principal_named("sam")) == [
        'What does "Travel" say about train tickets?'
    ]
    examples = example_questions(process.workspace, OWNER)
    assert any(example.startswith("What depends on") for example in examples)
    assert {example: asked(process.chat(), example).answer.status for example in examples} == dict.fromkeys(
        examples, "answered"
    )
