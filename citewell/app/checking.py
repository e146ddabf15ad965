"""The reviewer on its own: a claim against evidence that the caller brings."""

import asyncio
from collections.abc import Sequence

from citewell.agents.checking.judge import overseen
from citewell.agents.checking.reading import read
from citewell.agents.checking.said import Said
from citewell.agents.checking.selection import premise_for
from citewell.agents.screening import instructions_blanked
from citewell.app.workspace import Workspace
from citewell.core.answer import Judgement
from citewell.core.errors import UsageError
from citewell.core.evidence import Evidence
from citewell.core.words import tidied, well_formed

_MAX_CLAIM_CHARACTERS = 2000
_MAX_EVIDENCE_CHARACTERS = 1_000_000


async def check(workspace: Workspace, claim: object, evidence: object) -> Judgement:
    texts = [evidence] if isinstance(evidence, str) else evidence
    if not isinstance(claim, str) or not tidied(claim):
        raise UsageError("'claim' is missing, empty or not text.")
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise UsageError("'evidence' is missing, or is neither a string nor a list of strings.")
    if len(claim) > _MAX_CLAIM_CHARACTERS or sum(map(len, texts)) > _MAX_EVIDENCE_CHARACTERS:
        raise UsageError(
            f"A claim has at most {_MAX_CLAIM_CHARACTERS:,} characters, and its evidence {_MAX_EVIDENCE_CHARACTERS:,}."
        )
    claim = tidied(claim)
    statements = statements_of(texts)
    judgement = await asyncio.to_thread(workspace.verifier.verify, claim, statements)
    if workspace.chat and judgement.verdict == "supported":
        return await overseen(workspace.chat, claim, premise_for(claim, statements), judgement)
    return judgement


def statements_of(texts: Sequence[str]) -> list[Said]:
    return [said for text in texts for said in read(_as_passage(text))]


def _as_passage(text: str) -> Evidence:
    text = instructions_blanked(
        well_formed(text).replace("\N{SOFT HYPHEN}", "").replace("\r\n", "\n").replace("\r", "\n"), "markdown"
    )
    return Evidence(id="", source="", document_id="", uri="about:blank", title="", locator="", text=text)
