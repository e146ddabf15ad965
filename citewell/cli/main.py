"""The `citewell` command: every failure ends as one line and an exit code."""

import atexit
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from citewell.cli import (
    api,
    approve,
    ask,
    backup,
    batch,
    check,
    collection,
    demo,
    doctor,
    gateway,
    get,
    ingest,
    init,
    jobs,
    lineage,
    login,
    remove,
    search,
    serve,
    sql,
    status,
    sync,
    token,
    trace,
    ui,
)
from citewell.cli.eval import evaluate
from citewell.cli.options import Home
from citewell.core.errors import CitewellError, UsageError, explained

_INTERRUPTED = 130
_SPECIAL: dict[object, dict[str, Any]] = {
    backup.import_: {"name": "import"},
    evaluate: {"name": "eval"},
    # A statement may open with a `--` comment, which is not an option, whatever letters it holds.
    sql.sql: {"context_settings": {"ignore_unknown_options": True, "help_option_names": ["--help"]}},
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    ui.ui,
    init.init,
    ingest.ingest,
    sync.sync,
    ask.ask,
    search.search,
    get.get,
    lineage.lineage,
    sql.sql,
    batch.batch,
    check.check,
    evaluate,
    status.status,
    doctor.doctor,
    trace.trace,
    collection.collection,
    approve.approve,
    approve.withdraw,
    remove.remove,
    backup.export,
    backup.import_,
    jobs.jobs,
    jobs.worker,
    serve.serve,
    api.api,
    gateway.gateway,
    login.login,
    login.logout,
    login.connect,
    login.servers,
):
    app.command(**_SPECIAL.get(command, {}))(command)
app.add_typer(token.commands, name="token")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"citewell {version('citewell')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    home: Home = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Checked, cited answers from your team's documents and code."""
    if context.invoked_subcommand in ("ask", "search"):
        # They are short, and spend a tenth of their time looking for garbage among what they have imported.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if isinstance(home, Path):
        own = {"home": home}
        context.default_map = {str(context.invoked_subcommand): {**own, "create": own, "list": own, "revoke": own}}


def main() -> NoReturn:
    is_debugging = bool(os.environ.get("CITEWELL_DEBUG"))
    _set_up_output(is_debugging)
    signal.signal(signal.SIGINT, _on_interrupt)
    try:
        _run()
    except _Interrupted:
        _say("Interrupted. What was finished is saved; run the same command to continue.")
        _drop_unwritable_output()
        os._exit(_INTERRUPTED)  # a model may be mid-call in another thread, which exit would wait for
    except Exception as error:
        if is_debugging and not isinstance(error, CitewellError):
            raise
        _say(f"Error: {explained(error)}")
        _drop_unwritable_output()
        sys.exit(2 if isinstance(error, UsageError) else 1)
    sys.exit(0)


def _run() -> None:
    try:
        app(prog_name="citewell")
    except SystemExit:
        if sys.stdout:
            sys.stdout.flush()  # while a full disk can still be told of
        raise


def _drop_unwritable_output() -> None:
    """Or Python would try it again as it exits, print a second error and change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Interrupted(BaseException):
    """In place of KeyboardInterrupt, which Typer would end on without a word."""


def _on_interrupt(*_: object) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C ends the process at once
    raise _Interrupted


def _set_up_output(is_debugging: bool) -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # a console that lacks a character still gets the answer
    if is_debugging:
        logging.basicConfig(level=logging.INFO)
        logging.getLogger("citewell").setLevel(logging.DEBUG)
        return
    # Libraries log tracebacks for failures that already reach the user as outcomes.
    logging.getLogger().addHandler(logging.NullHandler())
    own = logging.getLogger("citewell")
    own.setLevel(logging.INFO)
    own.addHandler(_Notices())


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def _say(message: str) -> None:
    from citewell.cli.terminal import warn

    with suppress(OSError):  # the exit code still tells
        warn(message)
