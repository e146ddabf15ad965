"""The bodies of requests and replies."""

from pydantic import BaseModel, ConfigDict, Field

from citewell.core.jobs import State


class Request(BaseModel):
    # A misspelt filter must not widen a search, nor a misspelt `requires_approval` skip it.
    model_config = ConfigDict(extra="forbid")


class NewCollection(Request):
    name: str
    description: str = Field(default="", max_length=2000)
    requires_approval: bool = Field(default=False, description="Passages then wait for `citewell approve`.")


class Search(Request):
    query: str
    k: int = Field(default=10, ge=1, le=1000)
    collections: list[str] = []
    tags: list[str] = []
    categories: list[str] = []
    projects: list[str] = []
    document: str | None = Field(default=None, description="Only this document, by its id, path or title.")
    min_score: float | None = Field(default=None, ge=0, le=1)


class Accepted(BaseModel):
    job_id: str
    state: State


class Removed(BaseModel):
    removed: int = Field(description="How many documents left the index.")


class Failure(BaseModel):
    detail: str
