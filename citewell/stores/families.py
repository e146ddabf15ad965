"""Groups new texts into families of near-copies, which share one vector and one place in a result."""

from collections.abc import Callable, Mapping, Sequence

from citewell.core.batches import batches
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.likeness import Wording, says_the_same
from citewell.core.sketches import Sketch, most_alike
from citewell.stores.database import advance
from citewell.stores.engine import Connection, Database, Row

_AT_ONCE = 500
_MOST_CANDIDATES = 10
_MOST_TWINS_TRIED = 3
_MOST_CHUNKS_ALIGNED = 100
# A text that already has a vector keeps it.
_JOIN = (
    "UPDATE bodies SET family = :family, vector_key = CASE WHEN vector_key IS NULL OR EXISTS (SELECT 1 FROM vectors "
    "WHERE model = (SELECT value FROM meta WHERE key = 'embedding_model') AND hash = vector_key) "
    "THEN vector_key ELSE :family END WHERE "
)


def ungrouped(database: Database) -> list[int]:
    with database.read() as connection:
        return [row["id"] for row in connection.execute("SELECT id FROM bodies WHERE family IS NULL ORDER BY id")]


def group_new_texts(database: Database, progress: Callable[[int, int], None]) -> None:
    new = ungrouped(database)
    founded: dict[str, Sequence[int]] = {}  # families of prose, with their anchors
    for number, some in enumerate(batches(new, _AT_ONCE)):
        progress(number * _AT_ONCE, len(new))
        with database.read() as connection:
            rows = connection.execute(
                "SELECT hash, text, vector_key, (SELECT language FROM chunks WHERE body = bodies.id ORDER BY id "
                "LIMIT 1) AS language FROM bodies WHERE id IN ? ORDER BY id",
                (some,),
            ).fetchall()
        sketches = {
            row["hash"]: Sketch(row["text"], row["language"] in PROSE_LANGUAGES) if row["vector_key"] else None
            for row in rows
        }
        with database.write() as connection:
            for text_hash, sketch in sketches.items():
                if _join_or_found(connection, text_hash, sketch) and sketch and sketch.anchors:
                    founded[text_hash] = sketch.anchors
            advance(connection, "generation")
    if new:
        _join_those_cut_elsewhere(database, founded)
        progress(len(new), len(new))


def _join_or_found(connection: Connection, text_hash: str, sketch: Sketch | None) -> bool:
    """True if it founds a family."""
    if not connection.execute("SELECT 1 FROM bodies WHERE hash = ? AND family IS NULL", (text_hash,)).fetchone():
        return False  # another process has grouped or deleted it
    family = None
    if sketch:
        candidates = connection.execute(
            "SELECT family, (SELECT text FROM bodies b WHERE b.family = buckets.family ORDER BY b.id LIMIT 1) AS text "
            "FROM buckets WHERE bucket IN ? GROUP BY family ORDER BY count(*) DESC, 1 LIMIT ?",
            (list(sketch.buckets), _MOST_CANDIDATES),
        ).fetchall()
        family = next((row["family"] for row in candidates if sketch.is_copy_of(row["text"])), None)
        buckets = () if family else (*sketch.buckets, *sketch.anchors)
        query = "INSERT INTO buckets VALUES (?, ?) ON CONFLICT DO NOTHING"
        connection.executemany(query, [(b, text_hash) for b in buckets])
    connection.execute(f"{_JOIN} hash = :hash", {"family": family or text_hash, "hash": text_hash})
    return family is None


def _join_those_cut_elsewhere(database: Database, founded: Mapping[str, Sequence[int]]) -> None:
    """A few letters more can move a cut, so that a copy's chunks match none of the original's. Whole, they do."""
    with database.read() as connection:
        query = "SELECT DISTINCT document FROM chunks c JOIN bodies b ON b.id = c.body WHERE b.hash IN ? ORDER BY 1"
        documents = [row["document"] for row in connection.execute(query, (list(founded),))]
    unsettled = set(documents)
    for document in documents:
        with database.read() as connection:
            moves = _counterparts(connection, document, founded, unsettled)
        unsettled.remove(document)
        for old, new in moves.items():
            with database.write() as connection:
                connection.execute(f"{_JOIN} family = :old", {"family": new, "old": old})
                connection.execute("DELETE FROM buckets WHERE family = ?", (old,))
                advance(connection, "generation")


def _counterparts(
    connection: Connection, document: int, founded: Mapping[str, Sequence[int]], unsettled: set[int]
) -> dict[str, str]:
    """For each family that the document has founded, the one in the same place of a document that it is a copy of."""
    if len(own := _chunks(connection, document)) > _MOST_CHUNKS_ALIGNED:
        return {}
    families = [chunk["family"] for chunk in own]
    anchors = [anchor for family in families for anchor in founded.get(family, ())]
    query = f"SELECT family FROM buckets WHERE bucket IN ? LIMIT {_MOST_CHUNKS_ALIGNED * 4}"
    families += [row["family"] for row in connection.execute(query, (anchors,))]
    rows = connection.execute(
        f"SELECT document FROM (SELECT c.document FROM bodies b JOIN chunks c ON c.body = b.id WHERE b.family IN ? "
        f"LIMIT {_MOST_CHUNKS_ALIGNED * 10}) sharing GROUP BY 1 ORDER BY count(*) DESC, 1",
        (families,),
    )
    twins = [row["document"] for row in rows if row["document"] not in unsettled][:_MOST_TWINS_TRIED]
    wording = _wording(connection, document) if twins else None
    for twin in twins:
        if wording and says_the_same(wording, _wording(connection, twin)):
            theirs = _chunks(connection, twin)
            their_families, texts = [chunk["family"] for chunk in theirs], [chunk["text"] for chunk in theirs]
            return {
                family: their_families[position]
                for family, text in own
                if family in founded and family not in their_families
                if (position := most_alike(text, texts)) is not None
            }
    return {}


def _chunks(connection: Connection, document: int) -> list[Row]:
    return connection.execute(
        "SELECT b.family, b.text FROM chunks c JOIN bodies b ON b.id = c.body "
        "WHERE c.document = ? AND b.family IS NOT NULL AND b.vector_key IS NOT NULL ORDER BY c.ordinal LIMIT ?",
        (document, _MOST_CHUNKS_ALIGNED + 1),
    ).fetchall()


def _wording(connection: Connection, document: int) -> Wording:
    query = "SELECT t.text FROM documents d JOIN contents t ON t.id = d.content WHERE d.id = ? AND length(t.text) < ?"
    row = connection.execute(query, (document, 1500 * _MOST_CHUNKS_ALIGNED)).fetchone()
    return Wording(row["text"] if row else "")
