"""Opens the home in which a suite runs, with the documents that it is about."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from citewell.app.demo import prepare_demo
from citewell.core.document import sha256
from citewell.core.errors import CitewellError, NoDocumentError
from citewell.evals.cases import QuestionCase, Suite
from citewell.evals.subject import Subject
from citewell.ingest.report import IngestReport, Progress
from citewell.settings import EnrichmentSettings, Settings, load_settings

SAMPLE_CASES = Path(__file__).parent.parent / "sample" / "cases.yml"
FOLDER = "evals"
_FOR_FINANCE = ("finance", "wiki/finance")  # the sample's folders that only the group "finance" may read
_NAMED = 5
_log = logging.getLogger(__name__)


@contextmanager
def subject_for(suite: Suite, home: Path, settings: Settings, progress: Progress) -> Iterator[Subject]:
    if suite.source == SAMPLE_CASES:
        opened = _sample(home, settings, progress)
    elif suite.corpus:
        opened = _corpus(suite.corpus.resolve(), home, settings, progress)
    else:
        opened = _as_it_is(suite, home, settings)
    with opened as subject:
        if suite.kind != "claims":
            subject.warm_up()
        _warn_of_unknown_documents(subject, [case for case in suite.cases if isinstance(case, QuestionCase)])
        yield subject


@contextmanager
def _as_it_is(suite: Suite, home: Path, settings: Settings) -> Iterator[Subject]:
    with Subject(home, settings) as subject:
        is_empty = not (settings.sources or settings.databases or subject.status()["paths"])
        if suite.kind != "claims" and is_empty and not subject.status()["documents"]:
            raise CitewellError(
                f"{home} holds no documents to ask. Run `citewell ingest PATH`, or name another --home."
            )
        yield subject


@contextmanager
def _sample(home: Path, settings: Settings, progress: Progress) -> Iterator[Subject]:
    """Apart from the demo, in which everything is open to everyone."""
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    demo = prepare_demo(home / FOLDER)
    own = {
        "databases": load_settings(demo.home).databases,
        "answer": settings.answer.model_copy(update={"time_zone": "UTC"}),
    }
    with Subject(demo.home, _alone(settings).model_copy(update=own)) as subject:
        restricted = [demo.folder / name for name in _FOR_FINANCE]
        _checked(subject.ingest(*restricted, readers=["finance"], wait=False, reembed=True))
        _checked(subject.ingest(demo.folder, on_progress=progress))
        yield subject


@contextmanager
def _corpus(corpus: Path, home: Path, settings: Settings, progress: Progress) -> Iterator[Subject]:
    """A corpus never mixes with other documents, which would spoil both the scores and the user's answers."""
    with Subject(home, settings) as subject:
        status = subject.status()
    if status["paths"] != [str(corpus)]:  # an empty home too, since the user's own documents may follow
        home = home / FOLDER / f"{corpus.parent.name}-{sha256(str(corpus))[:8]}"
        _log.info("The corpus is indexed apart, in %s.", home)
    with Subject(home, _alone(settings)) as subject:
        _checked(subject.ingest(corpus, on_progress=progress))
        yield subject


def _alone(settings: Settings) -> Settings:
    others: dict[str, object] = {"sources": {}, "databases": {}, "connectors": {}}
    return settings.model_copy(update={**others, "enrichment": EnrichmentSettings()})


def _checked(report: IngestReport) -> None:
    if report.failed:
        raise CitewellError(f"{report.failed[0].path}: {report.failed[0].reason}")


def _warn_of_unknown_documents(subject: Subject, cases: Sequence[QuestionCase]) -> None:
    """A misspelt name can never leak. It is no error, as a document of another server is not in the index."""
    names = {name: case.id for case in cases for name in (*sum(case.documents, ()), *case.forbidden_documents)}
    unknown = []
    for name in (name for name in names if not name.endswith("/")):
        try:
            subject.get(name)
        except NoDocumentError:
            unknown.append(f"{name} (case {names[name]})")
        except CitewellError:  # as when several documents have that name
            continue
    if unknown:
        more = f", and {len(unknown) - _NAMED} more" * (len(unknown) > _NAMED)
        _log.warning("These documents are not in the index: %s%s.", ", ".join(unknown[:_NAMED]), more)
