"""What becomes of a running question when the chat is told to end."""

import signal
from contextlib import closing

import pytest
from playwright.sync_api import expect

from citewell.app.chat import Chat
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER
from tests.gateway.deployment import Deployment
from tests.support.browser import ask
from tests.support.chats import FREEZE, HANDBOOK_SERVER
from tests.support.values import eventually


@pytest.mark.parametrize(("how", "code", "state"), [(signal.SIGTERM, 0, "done"), (signal.SIGINT, 130, "stopped")])
def test_sigterm_lets_a_question_finish_and_ctrl_c_does_not(home, window, how, code, state):
    with Deployment(home, sources={"calendar": {"command": HANDBOOK_SERVER, "tool": "gated"}}) as site:
        process = (service := site.start("ui", "--port", 0, "--no-browser")).process
        (home / "go").touch()
        # The first question loads the models, which on a busy machine could take all the grace.
        expect(ask(page := window(service.url), FREEZE).locator(".short")).to_contain_text("18 December")
        for name in ("go", "calls"):
            (home / name).unlink()
        ask(page, FREEZE)
        eventually((home / "calls").exists)
        with page.expect_event("requestfailed"):  # it tries to connect again, so the server has closed
            process.send_signal(how)
        if how == signal.SIGTERM:
            (home / "go").touch()
        assert process.wait(20) == code
    with closing(Workspace(home, None, None)) as workspace:
        [conversation] = (chat := Chat(workspace, OWNER, {})).conversations()
        [_, exchange] = chat.exchanges(conversation.id)
    assert (exchange.state, "18 December" in str(exchange.answer)) == (state, state == "done")
