"""What a model wrote about stored texts. It goes into the indexes and the graph, and never into a passage."""

import json
from collections.abc import Sequence

from citewell.core.document import PICTURE, PROSE_LANGUAGES, sha256
from citewell.core.jobs import Kind
from citewell.stores.database import advance, next_revision
from citewell.stores.engine import Connection, Database
from citewell.stores.terms import extra_terms

_SHORTEST = 80  # characters; anything shorter explains itself
_PROSE = ", ".join(f"'{language}'" for language in sorted(PROSE_LANGUAGES))
_IN_LANGUAGE = "EXISTS (SELECT 1 FROM chunks c WHERE c.body = b.id AND c.language {})"
_WORTH_IT = f"b.family IS NOT NULL AND b.vector_key IS NOT NULL AND length(b.text) >= {_SHORTEST}"
_LACKING = {
    "picture": "b.family IS NOT NULL AND b.id IN (SELECT body FROM pictures)",
    "summary": f"b.model_written IS NULL AND {_WORTH_IT} AND "
    + _IN_LANGUAGE.format(f"NOT IN ({_PROSE}, 'yaml', 'config', '{PICTURE}')"),
    "entities": f"b.entities IS NULL AND {_WORTH_IT} AND {_IN_LANGUAGE.format(f'IN ({_PROSE})')}",
}


class DbEnrichment:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lacking(self, kind: Kind) -> list[str]:
        with self._database.read() as connection:
            return [
                row["hash"]
                for row in connection.execute(f"SELECT hash FROM bodies b WHERE {_LACKING[kind]} ORDER BY id")
            ]

    def subject(self, kind: Kind, text_hash: str) -> tuple[str, bytes | None] | None:
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT b.text, p.jpeg FROM bodies b LEFT JOIN pictures p ON p.body = b.id "
                f"WHERE b.hash = ? AND {_LACKING[kind]}",
                (text_hash,),
            ).fetchone()
            return (row["text"], row["jpeg"]) if row else None

    def describe(self, text_hash: str, description: str) -> None:
        """The text then needs a new vector, of itself and the description together."""
        with self._database.write() as connection:
            for body in connection.execute("SELECT id, text FROM bodies WHERE hash = ?", (text_hash,)).fetchall():
                connection.keywords.remove("body", body["id"])
                connection.execute(
                    "UPDATE bodies SET model_written = ?, extra_terms = ?, vector_key = coalesce(?, vector_key) "
                    "WHERE id = ?",
                    (
                        description,
                        f"{extra_terms(body['text'])} {description}",
                        sha256(f"{text_hash}\n{description}") if description else None,
                        body["id"],
                    ),
                )
                connection.keywords.add("body", body["id"])
                connection.execute("DELETE FROM pictures WHERE body = ?", (body["id"],))
            advance(connection, "generation")

    def name_entities(self, text_hash: str, names: Sequence[str]) -> None:
        with self._database.write() as connection:
            query = "UPDATE bodies SET entities = ? WHERE hash = ? RETURNING id"
            for body in connection.execute(query, (json.dumps(list(names)), text_hash)).fetchall():
                link_entities(connection, "body", body["id"])
                connection.execute(
                    "UPDATE documents SET revision = ? WHERE id IN (SELECT document FROM chunks WHERE body = ?)",
                    (next_revision(connection), body["id"]),
                )


def link_entities(connection: Connection, column: str, key: int) -> None:
    """For the chunks of one `document`, or of one `body`."""
    connection.execute(
        "INSERT INTO edges SELECT c.document, 'MENTIONS', j.value "
        f"FROM chunks c JOIN bodies b ON b.id = c.body, json_each(b.entities) j WHERE c.{column} = ? "
        "ON CONFLICT DO NOTHING",
        (key,),
    )
