"""citewell ask"""

from datetime import datetime
from typing import Annotated

import typer

from citewell.cli.options import BaseUrl, Home, Json, Model, Reader, open_home
from citewell.core.errors import UsageError


def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="What you want to know.")],
    reader: Reader = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="ISO", help="The date from which 'yesterday' and 'last Tuesday' count."),
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Where days start and end, such as Europe/London. Default: here.")
    ] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Answer a question with checked, cited claims."""
    from citewell.app.asking import NO_DOCUMENTS
    from citewell.cli.answers import name_the_home, report
    from citewell.cli.terminal import spinner

    try:
        moment = None if now is None else datetime.fromisoformat(now)
    except ValueError as error:
        raise UsageError(f"--now '{now}' is not an ISO date. Write it as 2026-03-12 or 2026-03-12T09:00.") from error
    with open_home(home, model, base_url) as citewell, spinner() as progress:
        answer = citewell.ask(" ".join(question), reader=reader, now=moment, time_zone=time_zone, on_progress=progress)
    report(answer, as_json)
    if NO_DOCUMENTS in answer.gaps and not as_json:
        name_the_home(home)
