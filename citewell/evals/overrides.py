"""Settings for one run: the home's, with keys laid over them, and as they may be saved."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from citewell.core.errors import UsageError
from citewell.settings import Settings, first_problem

_MAY_HOLD_SECRETS = ("otlp_endpoint", "command", "arguments")


def overridden(settings: Settings, assignments: Sequence[str]) -> Settings:
    """Each assignment is KEY=VALUE, with the value as TOML writes it or else as plain text."""
    values = settings.model_dump()
    given = dict(map(_parsed, assignments))
    for key, value in given.items():
        *sections, name = key.split(".")
        section = values
        for part in sections:
            if not isinstance(section := section.setdefault(part, {}), dict):
                raise UsageError(f"--set {key}: '{part}' is a setting, not a section.")
        keeps_key = ".".join([*sections, "api_key_env"]) in given
        if name == "base_url" and value != section.get(name) and "api_key_env" in section and not keeps_key:
            section["api_key_env"] = None  # the configured key belongs to the configured server
        section[name] = value
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise UsageError(f"--set: {first_problem(error)}") from error


def without_secrets(settings: Settings) -> dict[str, Any]:
    """By dotted key. Keys are only ever named, but an address or a command line can carry one."""
    return dict(_flattened(settings.model_dump(mode="json", exclude_none=True), ""))


def _parsed(assignment: str) -> tuple[str, Any]:
    key, sign, text = (part.strip() for part in assignment.partition("="))
    if not (sign and "." in key):
        raise UsageError(f"--set takes SECTION.KEY=VALUE, as in answer.max_rounds=1, and was given '{key}'.")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text or None


def _flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if name in _MAY_HOLD_SECRETS:
            continue
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif name in ("url", "base_url"):
            address = urlsplit(value)
            yield prefix + name, f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
        else:
            yield prefix + name, value
