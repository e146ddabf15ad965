"""The SQLite schema, as ordered migrations. A released migration is never edited: add the next one."""

from collections.abc import Sequence

_CREATE = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
    # `generation` moves with anything a search can see; `revision` only with documents and readers.
    """INSERT INTO meta VALUES
        ('generation', 0), ('revision', 0), ('store_id', lower(hex(randomblob(16))))""",
    """CREATE TABLE acls (
        id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, readers TEXT NOT NULL, UNIQUE (tenant, readers))""",
    """CREATE TABLE roots (
        path TEXT PRIMARY KEY, acl INTEGER NOT NULL REFERENCES acls, collection TEXT NOT NULL)""",
    "CREATE TABLE files (path TEXT PRIMARY KEY, fingerprint TEXT NOT NULL)",
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, text TEXT NOT NULL)",
    """CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL, origin TEXT NOT NULL, native_id TEXT NOT NULL,
        version TEXT NOT NULL, revision INTEGER NOT NULL,
        acl INTEGER NOT NULL REFERENCES acls, collection TEXT NOT NULL,
        uri TEXT NOT NULL, title TEXT NOT NULL, updated TEXT,
        tags TEXT NOT NULL, categories TEXT NOT NULL, projects TEXT NOT NULL,
        content INTEGER NOT NULL REFERENCES contents,
        UNIQUE (origin, native_id, source))""",
    "CREATE INDEX documents_by_native_id ON documents (native_id)",
    "CREATE INDEX documents_by_content ON documents (content)",
    "CREATE INDEX documents_by_acl ON documents (acl)",
    """CREATE TABLE bodies (
        id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE,
        text TEXT NOT NULL, extra_terms TEXT NOT NULL)""",
    # `spelling` is this copy's exact text, where it differs from the body's in white space.
    """CREATE TABLE chunks (
        id INTEGER PRIMARY KEY,
        document INTEGER NOT NULL REFERENCES documents, ordinal INTEGER NOT NULL,
        body INTEGER NOT NULL REFERENCES bodies, spelling TEXT,
        language TEXT NOT NULL, heading TEXT NOT NULL, locator TEXT NOT NULL, fragment TEXT NOT NULL,
        context TEXT NOT NULL,
        UNIQUE (document, ordinal))""",
    "CREATE INDEX chunks_by_body ON chunks (body)",
    """CREATE VIEW chunk_terms AS
        SELECT c.id, c.document, c.context, b.text, b.extra_terms
        FROM chunks c JOIN bodies b ON b.id = c.body""",
    """CREATE VIRTUAL TABLE keywords USING fts5(
        context, text, extra_terms, content=chunk_terms, content_rowid=id,
        tokenize='porter unicode61 remove_diacritics 2')""",
    """CREATE TABLE vectors (
        model TEXT NOT NULL, hash TEXT NOT NULL, vector BLOB NOT NULL, UNIQUE (model, hash))""",
    """CREATE TABLE edges (
        document INTEGER NOT NULL REFERENCES documents, kind TEXT NOT NULL, name TEXT NOT NULL,
        PRIMARY KEY (document, kind, name)) WITHOUT ROWID""",
)

_LINEAGE = (
    # `lineage_revision` moves with lineage's files, commits and readers; the links lag until they are rebuilt.
    "INSERT INTO meta VALUES ('lineage_revision', 0), ('linked_revision', 0)",
    # A version is a git blob id; `packed` is zlib. A file with no version does not bear on lineage.
    "CREATE TABLE versions (version TEXT PRIMARY KEY, packed BLOB NOT NULL)",
    "CREATE TABLE lineage_files (path TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, version TEXT NOT NULL)",
    "CREATE TABLE dialects (path TEXT PRIMARY KEY, dialect TEXT NOT NULL)",
    "CREATE TABLE checkouts (top TEXT PRIMARY KEY, checkout TEXT NOT NULL)",
    """CREATE TABLE commits (
        top TEXT NOT NULL REFERENCES checkouts ON DELETE CASCADE, position INTEGER NOT NULL,
        hash TEXT NOT NULL, time TEXT NOT NULL, author TEXT NOT NULL, message TEXT NOT NULL, mentions TEXT NOT NULL,
        PRIMARY KEY (top, position))""",
    """CREATE TABLE commit_files (
        top TEXT NOT NULL REFERENCES checkouts ON DELETE CASCADE, position INTEGER NOT NULL,
        path TEXT NOT NULL, old_path TEXT NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL)""",
    "CREATE INDEX commit_files_by_commit ON commit_files (top, position)",
    # A cache: any row may be deleted.
    "CREATE TABLE derived (key TEXT PRIMARY KEY, packed BLOB NOT NULL)",
    """CREATE TABLE lineage_links (
        kind TEXT NOT NULL, source TEXT NOT NULL, target TEXT NOT NULL, path TEXT NOT NULL,
        PRIMARY KEY (kind, source, target, path)) WITHOUT ROWID""",
)

# The schema version is the number of migrations applied.
MIGRATIONS: Sequence[Sequence[str]] = (_CREATE, _LINEAGE)
