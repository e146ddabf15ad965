"""A LangGraph checkpointer for one question, on Citewell's own store, which keeps only the latest checkpoint."""

import asyncio
import json
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import TypeAdapter

from citewell.core.conversation import CheckpointStore
from citewell.core.document import sha256
from citewell.graph.state import State

THREAD: RunnableConfig = {"configurable": {"thread_id": "question", "checkpoint_ns": ""}}
_VALUE_MODULES = ("agents.roles", *(f"core.{name}" for name in ("answer", "evidence", "models", "report", "sources")))


class Checkpointer(BaseCheckpointSaver[int]):
    def __init__(self, store: CheckpointStore) -> None:
        super().__init__(serde=JsonPlusSerializer(allowed_msgpack_modules=_values()))
        self._store = store

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if not (saved := await asyncio.to_thread(self._store.load, _shape())):
            return None
        try:
            checkpoint, metadata = self.serde.loads_typed(saved[0])
            writes = [(task, channel, self.serde.loads_typed(value)) for task, _, channel, value in saved[1]]
            return CheckpointTuple(_config_of(checkpoint), checkpoint, metadata, None, writes)
        except (ValueError, TypeError, LookupError, NotImplementedError):  # it is damaged, so the question starts over
            return None

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        value = self.serde.dumps_typed([checkpoint, metadata])
        await asyncio.to_thread(self._store.save, _shape(), checkpoint["id"], value)
        return _config_of(checkpoint)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        pending = [
            (task_id, WRITES_IDX_MAP.get(channel, position), channel, self.serde.dumps_typed(value))
            for position, (channel, value) in enumerate(writes)
        ]
        await asyncio.to_thread(self._store.add_writes, config["configurable"]["checkpoint_id"], pending)


def _config_of(checkpoint: Checkpoint) -> RunnableConfig:
    return {"configurable": {**THREAD["configurable"], "checkpoint_id": checkpoint["id"]}}


@cache
def _shape() -> str:
    """Changes with the state's fields, so that after an upgrade a question starts over instead of being misread."""
    return sha256(json.dumps(TypeAdapter(State).json_schema(), sort_keys=True))[:16]


@cache
def _values() -> list[type]:
    """The only classes that a checkpoint may bring to life."""
    modules = [sys.modules[f"citewell.{name}"] for name in _VALUE_MODULES]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__
    ]
