"""What a chat model is sent to write from. No model answers: the question ends at its first prompt to the writer."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from citewell import Citewell
from citewell.agents import model_writer
from citewell.agents.showing import passages_within
from citewell.core.errors import ModelError
from citewell.core.evidence import Evidence
from citewell.core.words import estimate_tokens


class _Listener:
    tokens = 0

    async def reply(self, instructions: str, prompt: str, shape: Any, *_: Any, **__: Any) -> Any:
        if "searches" in shape.model_fields:  # an empty plan is made good by rule
            return shape(questions=[], searches=[])
        self.tokens = estimate_tokens(instructions + prompt)
        raise ModelError("The prompt has been counted.")


def first_prompts(home: Path, questions: Collection[str]) -> Iterator[tuple[int, set[str]]]:
    """For each question, the tokens of the whole prompt, and the documents of which it shows a passage."""
    shown: set[str] = set()

    def noted(*arguments: Any) -> dict[Evidence, str]:
        blocks = passages_within(*arguments)
        shown.update(evidence.document_id for evidence in blocks)
        return blocks

    with Citewell(home) as citewell, patch.object(model_writer, "passages_within", noted):
        citewell._workspace.chat = listener = _Listener()
        for question in questions:
            shown.clear()
            listener.tokens = 0
            with suppress(ModelError):
                citewell.ask(question)
            if not listener.tokens:
                raise SystemExit(f"The writer was sent nothing for: {question}")
            yield listener.tokens, set(shown)
