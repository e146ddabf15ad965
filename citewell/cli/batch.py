"""citewell batch"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from citewell.cli.options import BaseUrl, Home, Json, Model, Reader, open_home

_FAILURES_SHOWN = 5


def batch(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Questions: text, CSV or JSON Lines.")],
    out: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="Where answers go. An existing file is resumed.")],
    concurrency: Annotated[int, typer.Option(min=1, max=32, metavar="N", help="Questions under way at once.")] = 4,
    reader: Reader = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Answer a file of questions, writing each answer as it comes."""
    from citewell.app.batch import run_batch
    from citewell.app.question_file import read_questions
    from citewell.cli.terminal import print_json, progress_bars, show, warn
    from citewell.core.access import principal_named
    from citewell.core.counts import counted

    questions = read_questions(file)
    _say_each_notice_once()
    with open_home(home, model, base_url) as citewell, progress_bars() as progress:
        citewell._workspace.gateway_for(principal_named(reader))  # a bad --as is not a failure of every question
        report = run_batch(
            questions,
            out,
            lambda q: citewell.ask(q.text, history=q.history, reader=reader),
            concurrency,
            progress,
        )
    for key, error in list(report.failed.items())[:_FAILURES_SHOWN]:
        warn(f"Failed: {key}: {error}")
    if as_json:
        print_json({"done": report.answered, "already_done": report.already_done, "failed": len(report.failed)})
    else:
        retry = " Run the same command to retry them." * bool(report.failed)
        show(
            f"{counted(report.answered, 'answer')} written to {out}; {report.already_done} were there already; "
            f"{len(report.failed)} failed.{retry}"
        )
    if report.failed:
        raise typer.Exit(1)


def _say_each_notice_once() -> None:
    """What is wrong for one question, such as a full disk, is wrong for them all."""
    first: dict[str, logging.LogRecord] = {}
    for handler in logging.getLogger("citewell").handlers:
        handler.addFilter(lambda record: first.setdefault(record.getMessage(), record) is record)
