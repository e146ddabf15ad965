"""BM25 over a table of postings, with FTS5's formula. PostgreSQL's own ts_rank knows nothing of a word's rarity."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from citewell.core.batches import batches
from citewell.stores.database import SERVED, meta
from citewell.stores.engine import Connection, Row, Visible
from citewell.stores.postgres.tokenizer import term_of, tokenised

_Phrase = tuple[str, ...]

_K1, _B = 1.2, 0.75
_LEAST_RARITY = 1e-6
_INDEXED_AT_ONCE = 1000
_MOST_JOINED = 6  # of a phrase's tokens, which leave few chunks to look through
_TEXTS = "SELECT c.id, c.context, b.text, b.extra_terms FROM chunks c JOIN bodies b ON b.id = c.body"
_BETWEEN_FIELDS = "|"  # no token, so that no phrase runs from one field into the next


class Postings:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, column: str, key: int) -> None:
        self._index(self._connection.execute(f"{_TEXTS} WHERE c.{column} = ?", (key,)).fetchall())

    def remove(self, column: str, key: int) -> None:
        rows = self._connection.execute(
            f"DELETE FROM tokenised WHERE chunk IN (SELECT id FROM chunks WHERE {column} = ?) RETURNING *", (key,)
        ).fetchall()
        self._connection.executemany(
            "DELETE FROM postings WHERE chunk = ? AND term IN ?",
            [(row["chunk"], list(map(term_of, set(row["tokens"].split())))) for row in rows],
        )
        self._count(-len(rows), -sum(row["length"] for row in rows))

    def rebuild(self) -> None:
        """Of an index that is empty. Sorting once is much faster than keeping the postings in order."""
        self._connection.execute("ALTER TABLE postings DROP CONSTRAINT postings_by_term")
        for some in batches(self._connection.stream(_TEXTS), _INDEXED_AT_ONCE):
            self._index(some)
        self._connection.execute(
            "ALTER TABLE postings ADD CONSTRAINT postings_by_term PRIMARY KEY (term, chunk) INCLUDE (count, length)"
        )

    def ranked(self, terms: Sequence[str], visible: Visible, documents: Collection[int] | None) -> Iterator[Row]:
        generation = meta(self._connection, "generation")
        chunks, length = self._connection.execute("SELECT chunks, length FROM token_totals").fetchone()
        parameters = {**visible.parameters, "documents": list(documents or ()), "mean": length / (chunks or 1)}
        among = (
            "" if documents is None else " AND p.chunk = ANY(ARRAY(SELECT id FROM chunks WHERE document IN :documents))"
        )
        parts = []
        for number, (phrase, times) in enumerate(Counter(filter(None, _phrases(tuple(terms)))).items()):
            if holding := self._holding(phrase, generation):
                rarity = math.log((chunks - holding + 0.5) / (holding + 0.5))
                source, given = _occurrences(phrase, f"p{number}", among)
                parameters |= {
                    **given,
                    f"weight{number}": times * (_K1 + 1) * (rarity if rarity > 0 else _LEAST_RARITY),
                }
                parts.append(
                    f"SELECT chunk, :weight{number} * count / (count + {_K1 * (1 - _B)}::float8 + "
                    f"{_K1 * _B}::float8 * length / :mean) AS part FROM ({source}) found"
                )
        if not parts:
            return iter(())
        # Readers are looked at best first, and only until the caller has enough.
        return self._connection.stream(
            "SELECT c.id, c.body, c.heading, c.document, s.score FROM "
            f"(SELECT chunk, sum(part) AS score FROM ({' UNION ALL '.join(parts)}) parts "
            "GROUP BY 1 ORDER BY 2 DESC, 1) s JOIN chunks c ON c.id = s.chunk JOIN documents d ON d.id = c.document "
            f"WHERE {visible.condition} AND {SERVED} ORDER BY s.score DESC, s.chunk",
            parameters,
        )

    def check(self) -> None:
        self._connection.execute("SELECT 1 FROM postings WHERE term = 0 LIMIT 1")

    def _holding(self, phrase: _Phrase, generation: int) -> int:
        def count() -> int:
            source, parameters = _occurrences(phrase, "p", "")
            return int(self._connection.execute(f"SELECT count(*) FROM ({source}) found", parameters).fetchone()[0])

        return self._connection.memory.recall(("holding", phrase, generation), count)

    def _index(self, rows: Sequence[Row]) -> None:
        fields = iter(tokenised([text for row in rows for text in row[1:]]))
        in_order, postings = [], []
        for row in rows:
            own = list(islice(fields, 3))
            counts = Counter(token for field in own for token in field)
            length = counts.total()
            in_order.append((row["id"], length, _spaced([t for field in own for t in (*field, _BETWEEN_FIELDS)])))
            postings.append((row["id"], length, list(map(term_of, counts)), list(counts.values())))
        self._connection.executemany("INSERT INTO tokenised VALUES (?, ?, ?)", in_order)
        self._connection.executemany(
            "INSERT INTO postings SELECT term, ?1, count, ?2 FROM unnest(?3::bigint[], ?4::integer[]) t (term, count)",
            postings,
        )
        self._count(len(rows), sum(length for _, length, _ in in_order))

    def _count(self, chunks: int, length: int) -> None:
        self._connection.execute("UPDATE token_totals SET chunks = chunks + ?, length = length + ?", (chunks, length))


@lru_cache(maxsize=1000)
def _phrases(terms: tuple[str, ...]) -> list[_Phrase]:
    return list(map(tuple, tokenised(terms)))


def _spaced(tokens: Sequence[str]) -> str:
    """Each token has spaces of its own, so that two occurrences of a phrase share none."""
    return "".join(f" {token} " for token in tokens)


def _occurrences(phrase: _Phrase, name: str, among: str) -> tuple[str, dict[str, Any]]:
    """A query for each chunk that holds the phrase, how often, and the chunk's length; and its parameters."""
    if len(phrase) == 1:
        return f"SELECT chunk, count, length FROM postings p WHERE term = :{name}{among}", {name: term_of(phrase[0])}
    terms = {f"{name}_{n}": term_of(token) for n, token in enumerate(list(dict.fromkeys(phrase))[:_MOST_JOINED])}
    first, *others = terms
    joins = "".join(f" JOIN postings {key} ON {key}.chunk = p.chunk AND {key}.term = :{key}" for key in others)
    return (
        f"SELECT * FROM (SELECT chunk, (octet_length(tokens) - octet_length(replace(tokens, :{name}, ''))) "
        f"/ octet_length(:{name}) AS count, length FROM tokenised WHERE chunk = ANY(ARRAY("
        f"SELECT p.chunk FROM postings p{joins} WHERE p.term = :{first}{among})) OFFSET 0) candidates WHERE count > 0",
        {**terms, name: _spaced(phrase)},
    )
