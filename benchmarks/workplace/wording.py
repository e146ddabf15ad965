"""The sentences that documents and questions are made of."""

import re
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import yaml

_CHOICE = re.compile(r"\[([^\]]*\|[^\]]*)\]")


@dataclass(frozen=True)
class Problem:
    table: str
    called: list[str]
    asked: list[str]
    size: str
    causes: list[str]
    fixes: list[str]


@dataclass(frozen=True)
class Wording:
    problems: list[Problem]
    asides: list[list[str]]
    discussion: list[str]
    minutes: str
    chat: list[list[str]]
    meeting: list[list[str]]
    review: list[list[str]]
    questions: dict[str, dict[str, list[str]]]

    @classmethod
    def load(cls) -> "Wording":
        return cls([Problem(**fields) for fields in _read("problems")], _read("asides"), **_read("wording"))


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text("utf-8"))


def fill(template: str, values: dict[str, str], rng: Random) -> str:
    return _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), template).format_map(values)
