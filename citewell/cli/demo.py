"""citewell demo"""

import shlex

from citewell.cli.options import BaseUrl, Home, Json, Model, open_home
from citewell.core.errors import CitewellError


def demo(model: Model = None, base_url: BaseUrl = None, as_json: Json = False, home: Home = None) -> None:
    """Answer a question about a sample company. Your own documents are not touched."""
    from citewell.app.demo import prepare_demo
    from citewell.cli.answers import report
    from citewell.cli.terminal import plain, progress_bars, show, spinner, warn

    sample = prepare_demo(home)
    question, *others = sample.questions
    with open_home(sample.home, model, base_url) as citewell:
        with progress_bars() as bars:
            ingested = citewell.ingest(sample.folder, reembed=True, on_progress=bars)
        if ingested.failed:
            raise CitewellError(ingested.failed[0].reason)
        with spinner() as progress:
            answer = citewell.ask(question, on_progress=progress)
    if not as_json:
        show(plain(question, "bold"), "\n")
    report(answer, as_json)
    if not as_json:
        warn(f"\nAsk the sample more:  citewell ask --home {shlex.quote(str(sample.home))} {shlex.quote(others[0])}")
        warn("Use your own files:   citewell ingest PATH")
