"""A chat model behind the OpenAI API: OpenAI, Azure, Ollama, vLLM or llama.cpp."""

import asyncio
import base64
import json
from typing import Any

import openai
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langsmith import tracing_context

from citewell.core.errors import UnusableReplyError
from citewell.core.models import Ledger, Reply
from citewell.core.words import estimate_tokens
from citewell.models.endpoint import Connection
from citewell.models.replies import parse_reply, strict_schema
from citewell.settings import ChatSettings
from citewell.telemetry.spans import note, span

# Options that some servers and models reject, with the words by which their errors name them.
_OPTIONAL = {"temperature": ("temperature",), "response_format": ("response_format", "json_schema")}
_RETRIES = 2


class OpenAIChat:
    def __init__(self, settings: ChatSettings, name: str) -> None:
        self._settings = settings
        self._connection = Connection(settings, name)
        self._client = ChatOpenAI(**self._connection.client_options, max_retries=_RETRIES, use_responses_api=False)
        default_field = "max_completion_tokens" if self._connection.is_openai_or_azure else "max_tokens"
        self._cap_field = settings.max_tokens_field or default_field
        self._rejected: set[str] = set()

    async def reply(
        self, instructions: str, prompt: str, shape: type[Reply], ledger: Ledger, jpeg: bytes | None = None
    ) -> Reply:
        schema = strict_schema(shape)
        # Some servers enforce the schema without showing it to the model; others ignore it.
        system = f"{instructions}\nReply with only JSON of this schema: {json.dumps(schema, separators=(',', ':'))}"
        response_format = {
            "type": "json_schema",
            "json_schema": {"name": shape.__name__.lstrip("_"), "strict": True, "schema": schema},
        }
        text = await self._complete(system, prompt, jpeg, response_format, ledger)
        try:
            return parse_reply(text, shape)
        except UnusableReplyError as error:
            again = f"{prompt}\n\nYour last reply was unusable: {error}. Reply with only the JSON object."
            return parse_reply(await self._complete(system, again, jpeg, response_format, ledger), shape)

    async def _complete(
        self, system: str, prompt: str, jpeg: bytes | None, response_format: dict[str, Any], ledger: Ledger
    ) -> str:
        with span("chat model", "CLIENT"):
            message = await self._send(system, _with_picture(prompt, jpeg), response_format)
            usage: Any = message.usage_metadata or {}
            read = usage.get("input_tokens", 0)
            taken = read or estimate_tokens(system + prompt)
            given = usage.get("output_tokens") or estimate_tokens(message.text)
            note(model=self._client.model_name, input_tokens=taken, output_tokens=given)
        ledger.calls += 1
        ledger.input_tokens += taken
        ledger.output_tokens += given
        # No tokenizer makes fewer tokens than there are words.
        if 0 < read < (words := len(f"{system} {prompt}".split())):
            ledger.problems.append(
                f"The model server read only {read} tokens of a {words}-word prompt, so it cut the prompt. "
                "Lower model.context_tokens, or give the server a larger context."
            )
        finish = message.response_metadata.get("finish_reason")
        if message.additional_kwargs.get("refusal") or finish == "content_filter":
            raise UnusableReplyError("the model refused to reply")
        if finish == "length":
            raise UnusableReplyError("the reply was cut off; raise model.max_output_tokens")
        return message.text

    async def _send(self, system: str, prompt: HumanMessage, response_format: dict[str, Any]) -> AIMessage:
        # In extra_body, as langchain-openai would rename max_tokens and parse the reply itself.
        options = {
            self._cap_field: self._settings.max_output_tokens,
            "temperature": 0,
            "response_format": response_format,
        }
        while True:
            body = {key: value for key, value in options.items() if key not in self._rejected}
            try:
                # A LangSmith key lying in the environment is no consent to send evidence there.
                with tracing_context(enabled=False):
                    async with asyncio.timeout(self._settings.timeout_seconds):
                        return await self._client.ainvoke([SystemMessage(system), prompt], extra_body=body)
            except openai.BadRequestError as error:
                if error.code == "content_filter":
                    raise UnusableReplyError("the model refused to reply") from error
                named = {key for key, signs in _OPTIONAL.items() if key in body and any(s in str(error) for s in signs)}
                if not named:
                    raise self._connection.explain(error) from error
                self._rejected |= named
            except (
                openai.OpenAIError,
                TimeoutError,
                ValueError,
                TypeError,
                LookupError,
                AttributeError,
            ) as error:
                raise self._connection.explain(error) from error


def _with_picture(prompt: str, jpeg: bytes | None) -> HumanMessage:
    if jpeg is None:
        return HumanMessage(prompt)
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return HumanMessage([{"type": "text", "text": prompt}, {"type": "image_url", "image_url": {"url": url}}])
