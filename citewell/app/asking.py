"""The one `ask` that the CLI, batches and the Python API share."""

import asyncio
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pydantic import TypeAdapter, ValidationError

from citewell.agents.dates import with_dates
from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.answer import Answer, Turn
from citewell.core.errors import UsageError
from citewell.core.words import checked_question, well_formed
from citewell.ingest.files import across_renames, fingerprint

NO_DOCUMENTS = "There are no documents to search. Add some with `citewell ingest PATH`, or try `citewell demo`."


async def ask(
    workspace: Workspace,
    principal: Principal,
    question: str,
    history: Sequence[Mapping[str, Any]],
    now: datetime,
    on_progress: Callable[[str], None],
) -> Answer:
    question = checked_question(question)
    turns = _turns(history)
    sources = workspace.configured_sources(principal)
    if not (sources or workspace.catalog.has_documents(principal) or workspace.has_other_sources(principal)):
        return Answer(question=question, status="not_found", gaps=(NO_DOCUMENTS,), trace_id=uuid.uuid4().hex)
    agents = workspace.agents  # first, so that a missing key is reported before models load
    on_progress("Loading models")
    await asyncio.to_thread(workspace.warm_up, principal)

    from citewell.graph.research import research

    sources = [*workspace.built_in_sources(principal, now), *sources]
    in_full = workspace.aid.glossed(principal, with_dates(question, now.date()))
    answer = await research(in_full, turns, agents, sources, workspace.settings.answer, on_progress)
    stale = tuple(_stale_citations(workspace, answer))
    status = "partial" if stale and not answer.conflicts else answer.status
    return answer.model_copy(update={"question": question, "status": status, "gaps": (*answer.gaps, *stale)})


def _turns(history: Sequence[Mapping[str, Any]]) -> list[Turn]:
    try:
        turns = TypeAdapter(list[Turn]).validate_python(history)
    except ValidationError as error:
        raise UsageError("history must be a list of {role, content}, where role is user or assistant.") from error
    return [Turn(role=turn.role, content=well_formed(turn.content)) for turn in turns]


def _stale_citations(workspace: Workspace, answer: Answer) -> Iterator[str]:
    """Says so when a cited file is no longer what was read, as its link may then open the wrong place."""
    addresses = [urlsplit(e.uri) for e in answer.evidence if e.uri.startswith("file:")]
    paths = dict.fromkeys(os.path.normpath(url2pathname(address.path)) for address in addresses)
    for path, indexed in workspace.catalog.fingerprints(paths).items():
        try:
            if across_renames(fingerprint(Path(path))) != across_renames(indexed):
                yield f"{path} was modified after it was indexed. Run `citewell ingest` on it again."
        except OSError:
            yield f"{path} was moved or deleted after it was indexed. Run `citewell ingest` on its folder again."
