"""What a backup holds."""

from pydantic import BaseModel

from citewell.stores.engine import Connection


class Summary(BaseModel):
    documents: int
    vectors: int
    conversations: int
    notes: list[str] = []


def summary_of(connection: Connection) -> Summary:
    tables = ("documents", "vectors", "conversations")
    return Summary(**{table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables})
