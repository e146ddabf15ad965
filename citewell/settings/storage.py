"""The tables of citewell.toml that move the store and the graph to servers."""

from pydantic import Field

from citewell.settings.fields import Section, Variable


class StoreSettings(Section):
    url_env: Variable  # holds a postgresql:// URL
    replica_url_env: Variable | None = None
    pool_size: int = Field(default=10, ge=2, le=200)


class GraphSettings(Section):
    url_env: Variable  # holds http(s)://USER:PASSWORD@HOST:PORT/DATABASE
    reader_url_env: Variable | None = None  # the same, for an account that can only read
