"""Checks that each model loads and answers. None is given any document."""

from pydantic import BaseModel

from citewell.app.workspace import Workspace
from citewell.connectors.values import Check
from citewell.core.errors import ModelError, UnusableReplyError
from citewell.core.models import Ledger

_QUESTION = "When does the nightly job run?"
_ANSWER = "The nightly job runs at two in the morning."


class _Ready(BaseModel):
    ready: bool


def check_embedder(workspace: Workspace) -> list[Check]:
    (vector,) = workspace.embedder.embed_passages([_ANSWER])
    return [Check(f"{workspace.embedder.name} gives vectors of {len(vector)} numbers.")]


def check_reranker(workspace: Workspace) -> list[Check]:
    reranker = workspace.reranker
    near, far = reranker.relevance(_QUESTION, [_ANSWER, "Pears ripen in autumn."])
    if near > 0 > far:
        return [Check(f"{reranker.name} tells an answer from other text.")]
    detail = f"{reranker.name} scores an answer {near:.1f} and other text {far:.1f}, where 0 should lie between them."
    return [Check(detail, "Set retrieval.reranker to a model that gives log-odds.", is_warning=True)]


def check_entailer(workspace: Workspace) -> list[Check]:
    name = workspace.settings.answer.entailment_model
    if workspace.verifier.entailer.infer(_ANSWER, "The job runs at night.").entailment > 0.5:
        return [Check(f"{name} finds that a paraphrase follows.")]
    fix = "Set answer.entailment_model to an NLI model for English."
    return [Check(f"{name} doubts a plain paraphrase.", fix, is_warning=True)]


async def check_chat(workspace: Workspace) -> list[Check]:
    if not (chat := workspace.chat):
        return [Check("No chat model is named, so the agents are local.")]
    name = workspace.settings.model.name
    try:
        await chat.reply("You are being tested.", "Are you ready?", _Ready, Ledger())
    except UnusableReplyError as error:
        raise ModelError(f"{name} was reached, but {error}. Name a model that can reply in JSON.") from error
    return [Check(f"{name} replies in the JSON that is asked for.")]
