"""What OpenAI-compatible chat and embedding endpoints share: address, key and errors."""

import os
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import SecretStr

from citewell.core.errors import ModelError, RejectedInputError, RetryLaterError, UsageError, one_line
from citewell.core.retry_after import retry_after
from citewell.core.words import fits_a_header
from citewell.settings import Endpoint

_OPENAI = "https://api.openai.com/v1"
_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")


class Connection:
    def __init__(self, settings: Endpoint, model: str) -> None:
        self._settings = settings
        self._model = model
        self._url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        address = urlsplit(self._url)
        self._shown = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        host = address.hostname or ""
        self._is_azure = host.endswith(_AZURE_HOSTS) or settings.api_version is not None
        self.is_openai_or_azure = self._is_azure or host == "api.openai.com"
        # A vendor's key goes only to that vendor, unless the user names its variable.
        if settings.api_key_env:
            self._variable = settings.api_key_env
        elif host.endswith(_AZURE_HOSTS):
            self._variable = "AZURE_OPENAI_API_KEY"
        elif host == "api.openai.com" or not settings.base_url:
            self._variable = "OPENAI_API_KEY"
        else:
            self._variable = "CITEWELL_API_KEY"
        self._key = os.environ.get(self._variable, "").strip()
        if not self._key and (settings.api_key_env or self.is_openai_or_azure):
            raise UsageError(f"{model} at {self._shown} needs a key. Set {self._variable}, or give another base URL.")
        if not fits_a_header(self._key):
            raise UsageError(f"{self._variable} holds characters that no key has. Set it to the key alone.")

    @property
    def client_options(self) -> dict[str, Any]:
        version = self._settings.api_version
        return {
            "model": self._model,
            "base_url": self._url,
            "api_key": SecretStr(self._key or "none"),
            "timeout": self._settings.timeout_seconds,
            "default_headers": {"api-key": self._key} if self._is_azure else None,
            "default_query": {"api-version": version} if version else None,
        }

    def silent_for(self, seconds: float) -> RetryLaterError:
        advice = ", or raise timeout_seconds in citewell.toml" * (seconds >= self._settings.timeout_seconds)
        said = f"{self._model} at {self._shown} did not reply in {seconds:g} s."
        return RetryLaterError(f"{said} Check the server{advice}.")

    def explain(self, error: Exception) -> ModelError:
        where = f"{self._model} at {self._shown}"
        if isinstance(error, openai.APITimeoutError | TimeoutError):
            return self.silent_for(self._settings.timeout_seconds)
        if isinstance(error, openai.APIConnectionError):
            return RetryLaterError(f"Cannot reach {where}. Check that the server is running and the base URL is right.")
        if not isinstance(error, openai.APIStatusError):
            return ModelError(f"{where} did not reply as an OpenAI-compatible server. Check the base URL.")
        said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body or "")
        said = one_line(said.replace(self._key, "***") if self._key else said, 160) if said else "no reason given"
        advice = {
            401: f"Check the key in {self._variable}.",
            403: f"Check what the key in {self._variable} may use.",
            404: "Check the model's name, and that the base URL ends in /v1.",
            429: "Check your quota, or try again later.",
        }.get(error.status_code, "Check the server and the model's settings.")
        message = f"{where} refused the request ({error.status_code}: {said}). {advice}"
        if (error.status_code in (408, 409, 429) and error.code != "insufficient_quota") or error.status_code >= 500:
            return RetryLaterError(message, error.status_code == 429, retry_after(error.response.headers))
        return (RejectedInputError if error.status_code in (400, 413, 422) else ModelError)(message)
