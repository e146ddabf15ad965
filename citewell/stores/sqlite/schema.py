"""The SQLite schema, as ordered migrations. A released migration is never edited: add the next one."""

from collections.abc import Sequence

from citewell.stores.terms import TOKENIZER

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
    f"""CREATE VIRTUAL TABLE keywords USING fts5(
        context, text, extra_terms, content=chunk_terms, content_rowid=id,
        tokenize='{TOKENIZER}')""",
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

_KNOWLEDGE_BASE = (
    # Near-copies share a `family`, which is the hash of the first of them, or NULL until they are grouped.
    # `vector_key` is the hash under which the text's vector is kept, or NULL if it needs none.
    "ALTER TABLE bodies ADD COLUMN family TEXT",
    "ALTER TABLE bodies ADD COLUMN vector_key TEXT",
    "UPDATE bodies SET vector_key = hash",
    "CREATE INDEX bodies_by_family ON bodies (family)",
    "CREATE INDEX bodies_by_vector_key ON bodies (vector_key)",
    "CREATE TABLE buckets (bucket INTEGER NOT NULL, family TEXT NOT NULL, PRIMARY KEY (family, bucket)) WITHOUT ROWID",
    "CREATE INDEX families_by_bucket ON buckets (bucket)",
    # What a model wrote about a text, or NULL if none was asked. `entities` is a JSON list.
    "ALTER TABLE bodies ADD COLUMN model_written TEXT",
    "ALTER TABLE bodies ADD COLUMN entities TEXT",
    "CREATE TABLE pictures (body INTEGER PRIMARY KEY REFERENCES bodies ON DELETE CASCADE, jpeg BLOB NOT NULL)",
    # open (needs no approval), approved, pending or withdrawn.
    "ALTER TABLE chunks ADD COLUMN state TEXT NOT NULL DEFAULT 'open'",
    "CREATE INDEX chunks_held ON chunks (document) WHERE state IN ('pending', 'withdrawn')",
    # By the text's hash, so that a withdrawn passage stays withdrawn when its file is renamed or comes back.
    "CREATE TABLE withdrawals (tenant TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (tenant, hash)) WITHOUT ROWID",
    # A removed collection keeps its row, so that reading its folders again does not skip approval.
    """CREATE TABLE collections (
        tenant TEXT NOT NULL, name TEXT NOT NULL, description TEXT NOT NULL DEFAULT '',
        requires_approval INTEGER NOT NULL DEFAULT 0, is_removed INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (tenant, name))""",
    "CREATE INDEX documents_by_collection ON documents (collection)",
    # The labels given when a path was ingested, beside a document's own.
    *(
        f"ALTER TABLE {table} ADD COLUMN given_{kind} TEXT NOT NULL DEFAULT '[]'"
        for table in ("roots", "documents")
        for kind in ("tags", "categories", "projects")
    ),
    "ALTER TABLE documents ADD COLUMN is_converted INTEGER NOT NULL DEFAULT 0",
    # `kind` is failed, skipped or notice. With a fingerprint, the file is not read again until that changes.
    "CREATE TABLE file_problems (path TEXT NOT NULL, kind TEXT NOT NULL, reason TEXT NOT NULL, fingerprint TEXT)",
    "CREATE INDEX problems_by_path ON file_problems (path)",
    """CREATE TABLE jobs (
        position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'queued', subject TEXT NOT NULL, payload TEXT NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0, worker TEXT, error TEXT NOT NULL DEFAULT '',
        is_final INTEGER NOT NULL DEFAULT 0, result TEXT, created REAL NOT NULL, updated REAL NOT NULL)""",
    "CREATE INDEX jobs_by_state ON jobs (state, kind, position)",
    """CREATE TABLE job_items (
        kind TEXT NOT NULL, item TEXT NOT NULL, job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        PRIMARY KEY (kind, item)) WITHOUT ROWID""",
    "CREATE INDEX items_by_job ON job_items (job)",
    "CREATE TABLE job_pauses (kind TEXT PRIMARY KEY, until REAL NOT NULL)",
)

_CONVERSATIONS = (
    # The local owner's `subject` is empty, which no reader's name can be.
    """CREATE TABLE conversations (
        id TEXT PRIMARY KEY, tenant TEXT NOT NULL, subject TEXT NOT NULL,
        title TEXT NOT NULL, updated REAL NOT NULL)""",
    "CREATE INDEX conversations_by_user ON conversations (tenant, subject, updated)",
    # `body` is an Exchange, as JSON.
    """CREATE TABLE exchanges (
        position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE, body TEXT NOT NULL)""",
    "CREATE INDEX exchanges_by_conversation ON exchanges (conversation)",
    """CREATE TABLE checkpoints (
        exchange TEXT PRIMARY KEY REFERENCES exchanges (id) ON DELETE CASCADE,
        id TEXT NOT NULL, shape TEXT NOT NULL, format TEXT NOT NULL, value BLOB NOT NULL)""",
    """CREATE TABLE checkpoint_writes (
        exchange TEXT NOT NULL REFERENCES exchanges (id) ON DELETE CASCADE, checkpoint TEXT NOT NULL,
        task TEXT NOT NULL, position INTEGER NOT NULL, channel TEXT NOT NULL, format TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (exchange, checkpoint, task, position))""",
    """CREATE TABLE traces (
        position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL)""",
    # When the path was last read to its end.
    "ALTER TABLE roots ADD COLUMN synced REAL",
)

_CONNECTORS = (
    # `state` is a SyncState, as JSON.
    # The cursor may take megabytes, so it stands apart from the state, which every search reads.
    "CREATE TABLE connectors (name TEXT PRIMARY KEY, state TEXT NOT NULL, cursor TEXT)",
    # `origin` is that of its documents, and its path in lineage.
    """CREATE TABLE synced_items (
        id INTEGER PRIMARY KEY, connector TEXT NOT NULL REFERENCES connectors, native_id TEXT NOT NULL,
        part TEXT NOT NULL, place TEXT NOT NULL, version TEXT NOT NULL, readers_at REAL NOT NULL,
        origin TEXT NOT NULL, acl INTEGER NOT NULL REFERENCES acls, collection TEXT NOT NULL,
        UNIQUE (connector, native_id))""",
    "CREATE INDEX synced_items_by_origin ON synced_items (origin)",
    "ALTER TABLE documents ADD COLUMN item INTEGER REFERENCES synced_items",
    "CREATE INDEX documents_by_item ON documents (item) WHERE item IS NOT NULL",
    """CREATE TABLE sync_problems (
        connector TEXT NOT NULL REFERENCES connectors ON DELETE CASCADE, native_id TEXT NOT NULL,
        label TEXT NOT NULL, kind TEXT NOT NULL, reason TEXT NOT NULL)""",
    "CREATE INDEX sync_problems_by_item ON sync_problems (connector, native_id)",
    # A source's account or group, by the key that readers hold, and the users and groups that it stands for.
    """CREATE TABLE grantees (
        key TEXT PRIMARY KEY, connector TEXT NOT NULL REFERENCES connectors ON DELETE CASCADE,
        read_at REAL NOT NULL) WITHOUT ROWID""",
    """CREATE TABLE memberships (
        name TEXT NOT NULL, grantee TEXT NOT NULL REFERENCES grantees ON DELETE CASCADE,
        PRIMARY KEY (name, grantee)) WITHOUT ROWID""",
    "CREATE INDEX memberships_by_grantee ON memberships (grantee)",
)

_AUTHENTICATION = (
    "CREATE TABLE tokens (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL)",
    # Grants and sign-ins, which are encrypted, and counts of the changes that were sent to a tracker.
    "CREATE TABLE vault (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires REAL)",
    "CREATE INDEX vault_by_expiry ON vault (expires)",
)

_AWAIT = (
    "WHEN new.vector_key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM awaited WHERE key = new.vector_key) "
    "BEGIN INSERT INTO awaited VALUES (new.vector_key); END"
)
_AWAITED = (
    # Every vector that is still to be made has its key here, so that finding them reads no other text.
    "CREATE TABLE awaited (key TEXT PRIMARY KEY) WITHOUT ROWID",
    "INSERT INTO awaited SELECT DISTINCT vector_key FROM bodies WHERE vector_key IS NOT NULL",
    f"CREATE TRIGGER await_new AFTER INSERT ON bodies {_AWAIT}",
    f"CREATE TRIGGER await_changed AFTER UPDATE OF vector_key ON bodies {_AWAIT}",
)

# The schema version is the number of migrations applied.
MIGRATIONS: Sequence[Sequence[str]] = (
    _CREATE,
    _LINEAGE,
    _KNOWLEDGE_BASE,
    _CONVERSATIONS,
    _CONNECTORS,
    _AUTHENTICATION,
    _AWAITED,
)
