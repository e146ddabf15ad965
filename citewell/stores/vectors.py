"""Vectors, cached by model and text."""

from collections.abc import Mapping, Sequence

from citewell.core.errors import CitewellError
from citewell.core.models import Vectors
from citewell.stores.database import advance, meta, replacing
from citewell.stores.engine import Connection, Database

# A condition on `bodies b`. As a scalar it is one look-up for each, whatever a planner believes of the tables' sizes.
LACKS_VECTOR = "(SELECT 1 FROM vectors v WHERE v.model = :model AND v.hash = b.vector_key) IS NULL"
_IS_SETTLED = (
    "(SELECT 1 FROM vectors WHERE model = :model AND hash = awaited.key) IS NOT NULL "
    "OR (SELECT 1 FROM bodies WHERE vector_key = awaited.key LIMIT 1) IS NULL"
)


def require_model(connection: Connection, model: str) -> None:
    recorded = meta(connection, "embedding_model")
    if recorded not in (None, model) and connection.execute("SELECT 1 FROM vectors LIMIT 1").fetchone():
        raise CitewellError(
            f"The index was embedded with {recorded}, but the settings name {model}. "
            "Run `citewell ingest --reembed`, or set embeddings.model back."
        )


def require_width(connection: Connection, model: str, given: int) -> int | None:
    if (stored := connection.vectors.width(model)) not in (None, given):
        raise CitewellError(
            f"{model} now gives vectors of {given} numbers, but the index holds {stored}. "
            "Run `citewell ingest --reembed`."
        )
    return stored


def _record(connection: Connection, model: str) -> None:
    connection.execute(f"INSERT INTO meta VALUES ('embedding_model', ?) {replacing('key', 'value')}", (model,))


class DbVectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def adopt_model(self, model: str) -> None:
        """Records the model, and raises if the index was embedded with another."""
        with self._database.write() as connection:
            require_model(connection, model)
            _record(connection, model)

    def switch_model(self, model: str, width: int) -> None:
        """Keeps the vectors already made with it, so that an interrupted switch resumes."""
        with self._database.write() as connection:
            if connection.vectors.width(model) != width:
                connection.vectors.drop(model)
            _record(connection, model)
            connection.execute(
                "INSERT INTO awaited SELECT vector_key FROM bodies WHERE vector_key IS NOT NULL ON CONFLICT DO NOTHING"
            )
            advance(connection, "generation")

    def lacking(self, model: str, ungrouped_too: bool = False) -> list[str]:
        """The keys of the vectors still to be made. Texts not yet grouped may turn out to need none."""
        is_ready = "TRUE" if ungrouped_too else "family IS NOT NULL"
        with self._database.write() as connection:
            if meta(connection, "embedding_model") == model:
                connection.execute(f"DELETE FROM awaited WHERE {_IS_SETTLED}", {"model": model})
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT vector_key FROM awaited w CROSS JOIN bodies b "
                f"WHERE b.vector_key = w.key AND {is_ready} AND {LACKS_VECTOR} "
                "GROUP BY 1 ORDER BY min(length(text)), 1",  # texts of like length share a batch with little padding
                {"model": model},
            )
            return [row["vector_key"] for row in rows]

    def texts(self, model: str, keys: Sequence[str]) -> Mapping[str, tuple[str, str]]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT vector_key, text, coalesce(model_written, '') FROM bodies b "
                f"WHERE vector_key IN :keys AND {LACKS_VECTOR} ORDER BY vector_key, id DESC",
                {"model": model, "keys": list(keys)},
            )
            return {key: (text, model_written) for key, text, model_written in rows}  # a family's first text stays

    def put_vectors(self, model: str, hashes: Sequence[str], vectors: Vectors) -> None:
        with self._database.read() as connection:
            is_first = require_width(connection, model, vectors.shape[1]) is None
        if is_first:
            self._database.prepare_vectors(model, vectors.shape[1])
        with self._database.write(area=None) as connection:  # indexing them is slow, and workers may do it together
            connection.vectors.put(model, hashes, vectors)
            advance(connection, "generation")
