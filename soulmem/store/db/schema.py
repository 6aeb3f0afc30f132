"""The tables, as the migrations that build them. A store's format is the number applied."""

from soulmem.core.errors import StoreError
from soulmem.store.db.database import Tx

_WORDS = {
    "sqlite": {
        "key": "INTEGER PRIMARY KEY",
        "clustered": "WITHOUT ROWID",
        "vector": "BLOB",
        "bytewise": "",
    },
    "postgres": {
        "key": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "clustered": "",
        "vector": "REAL[]",
        "bytewise": 'COLLATE "C"',
    },
}

# Append only: a released migration is never edited. Times are microseconds since 1970.
MIGRATIONS: list[str] = [
    """
    CREATE TABLE souls (
        key {key},
        space TEXT NOT NULL,  -- 'soul', 'saved' for Store.save, or 'job' for a job's runs
        id TEXT {bytewise} NOT NULL,
        uid TEXT NOT NULL UNIQUE,  -- random, so a soul that is deleted and made anew differs
        blueprint TEXT NOT NULL DEFAULT '',
        revision BIGINT NOT NULL DEFAULT -1,
        records BIGINT NOT NULL DEFAULT 0,  -- this and the next two: the last number given out
        events BIGINT NOT NULL DEFAULT 0,
        perceptions BIGINT NOT NULL DEFAULT 0,
        snapshot BIGINT NOT NULL DEFAULT 0,  -- bytes of deltas to go until the next snapshot
        conversation TEXT NOT NULL DEFAULT '',
        active BIGINT NOT NULL DEFAULT 0,
        wake BIGINT,  -- the earliest timer
        UNIQUE (space, id)
    );
    CREATE INDEX souls_by_blueprint ON souls (blueprint, id);
    CREATE INDEX souls_by_wake ON souls (blueprint, wake) WHERE wake IS NOT NULL;

    CREATE TABLE records (
        soul BIGINT NOT NULL,
        number BIGINT NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (soul, number)
    );

    CREATE TABLE revisions (
        soul BIGINT NOT NULL,
        number BIGINT NOT NULL,
        parent BIGINT NOT NULL,  -- the revision before, or the one that was rewound to
        live INTEGER NOT NULL,  -- whether the newest revision descends from this one
        kind TEXT NOT NULL,
        time BIGINT NOT NULL,
        snapshot INTEGER NOT NULL,  -- whether delta starts from nothing, not from number - 1
        delta TEXT NOT NULL,
        first_event BIGINT NOT NULL,
        last_event BIGINT NOT NULL,
        detail TEXT NOT NULL,
        PRIMARY KEY (soul, number)
    );

    CREATE TABLE inbox (
        soul BIGINT NOT NULL,
        id TEXT NOT NULL,
        place BIGINT NOT NULL,
        body TEXT NOT NULL,
        status TEXT NOT NULL,  -- 'pending', 'done' or 'failed'
        owner TEXT,
        attempts INTEGER NOT NULL,
        revision BIGINT,
        sender TEXT,  -- JSON: the client that waits for a worker to run it
        PRIMARY KEY (soul, id)
    );
    CREATE INDEX inbox_pending ON inbox (soul, place) WHERE status = 'pending';

    CREATE TABLE blocks (
        id TEXT PRIMARY KEY,
        soul BIGINT,  -- null for a shared block
        body TEXT NOT NULL
    );
    CREATE INDEX blocks_by_soul ON blocks (soul);

    CREATE TABLE block_changes (
        soul BIGINT NOT NULL,
        revision BIGINT NOT NULL,
        label TEXT NOT NULL,
        author TEXT NOT NULL,
        reasoning TEXT NOT NULL,
        PRIMARY KEY (soul, revision, label)
    );

    CREATE TABLE events (
        soul BIGINT NOT NULL,
        id BIGINT NOT NULL,
        type TEXT {bytewise} NOT NULL,
        text TEXT NOT NULL,
        source TEXT NOT NULL,
        tags TEXT NOT NULL,
        data TEXT NOT NULL,
        time BIGINT NOT NULL,
        conversation TEXT NOT NULL,
        revision BIGINT,  -- null for an event that the application appended
        live INTEGER NOT NULL,
        PRIMARY KEY (soul, id)
    );
    CREATE INDEX events_by_time ON events (soul, time);
    CREATE INDEX events_by_type ON events (soul, type, id);
    CREATE INDEX events_by_conversation ON events (soul, conversation, id);
    CREATE INDEX events_taken_back ON events (soul, live, id) WHERE live = 0;

    CREATE TABLE event_tags (
        soul BIGINT NOT NULL,
        tag BIGINT NOT NULL,  -- a digest
        id BIGINT NOT NULL,
        PRIMARY KEY (soul, tag, id)
    ) {clustered};

    CREATE TABLE postings (  -- described in search/index.py
        soul BIGINT NOT NULL,
        block BIGINT NOT NULL,
        term TEXT {bytewise} NOT NULL,
        places TEXT NOT NULL,
        PRIMARY KEY (soul, block, term)
    ) {clustered};

    CREATE TABLE embedders (  -- this and the next are described in search/vectors.py
        key BIGINT PRIMARY KEY,
        fingerprint TEXT NOT NULL
    );

    CREATE TABLE vectors (
        soul BIGINT NOT NULL,
        embedder BIGINT NOT NULL,
        id BIGINT NOT NULL,
        vector {vector} NOT NULL,
        PRIMARY KEY (soul, embedder, id)
    );
    """,
    """
    ALTER TABLE souls ADD COLUMN token_version BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE inbox ADD COLUMN interrupted INTEGER NOT NULL DEFAULT 0;

    CREATE TABLE failures (
        soul BIGINT NOT NULL,
        number BIGINT NOT NULL,
        revision BIGINT NOT NULL,  -- the newest one when the turn had failed
        time BIGINT NOT NULL,
        detail TEXT NOT NULL,
        PRIMARY KEY (soul, number)
    );

    CREATE TABLE vocabulary (  -- described in search/index.py
        soul BIGINT NOT NULL,
        term TEXT {bytewise} NOT NULL,
        occurrences BIGINT NOT NULL,
        blocks TEXT NOT NULL,
        PRIMARY KEY (soul, term)
    ) {clustered};

    CREATE TABLE long_events (  -- described in search/long_events.py
        soul BIGINT NOT NULL,
        id BIGINT NOT NULL,
        start BIGINT NOT NULL,
        PRIMARY KEY (soul, id)
    );

    CREATE TABLE confirmed_calls (  -- described in confirmed_calls.py
        soul BIGINT NOT NULL,
        id TEXT NOT NULL,
        status TEXT NOT NULL,
        decision TEXT NOT NULL,
        PRIMARY KEY (soul, id)
    );

    CREATE TABLE unindexed (  -- souls that resume.py indexes again when the store is opened
        soul BIGINT PRIMARY KEY
    );
    INSERT INTO unindexed SELECT key FROM souls WHERE events > 0;

    CREATE TABLE calls (  -- the ledger, which outlives a soul
        time BIGINT NOT NULL,
        id BIGINT NOT NULL,  -- random
        soul BIGINT,  -- null once the soul is deleted
        blueprint TEXT NOT NULL,
        perception TEXT,
        revision BIGINT,
        request INTEGER,
        step TEXT NOT NULL,
        provider TEXT NOT NULL,
        model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        calls INTEGER NOT NULL,
        cached_tokens INTEGER NOT NULL,
        cache_write_tokens INTEGER NOT NULL,
        micros BIGINT NOT NULL,
        PRIMARY KEY (time, id)
    ) {clustered};
    CREATE INDEX calls_by_soul ON calls (soul, time);

    CREATE TABLE requests (  -- this and the next are described in requests/__init__.py
        soul BIGINT NOT NULL,
        revision BIGINT NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (soul, revision)
    );

    CREATE TABLE request_parts (
        soul BIGINT NOT NULL,
        number BIGINT NOT NULL,
        digest BIGINT NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (soul, number)
    );
    CREATE INDEX request_parts_by_digest ON request_parts (soul, digest);

    CREATE TABLE definitions (  -- this and the next are described in definitions.py
        digest TEXT PRIMARY KEY,
        body TEXT NOT NULL
    );

    CREATE TABLE soul_definitions (
        soul BIGINT PRIMARY KEY,
        digest TEXT NOT NULL
    );
    CREATE INDEX soul_definitions_by_digest ON soul_definitions (digest);
    """,
]

# The tables that hold a soul's past. Each one's columns begin with `soul` and the rest of its key.
PAST_TABLES = {
    "records": ("number",),
    "revisions": ("number",),
    "inbox": ("id",),
    "failures": ("number",),
    "block_changes": ("revision", "label"),
    "events": ("id",),
    "event_tags": ("tag", "id"),
    "postings": ("block", "term"),
    "vocabulary": ("term",),
    "long_events": ("id",),
    "confirmed_calls": ("id",),
    "vectors": ("embedder", "id"),
    "requests": ("revision",),
    "request_parts": ("number",),
}
# Every table with a `soul` column, apart from `calls`. Deleting a soul empties them.
SOUL_TABLES = (*PAST_TABLES, "blocks", "unindexed", "soul_definitions")


def check_format(found: int, location: str) -> None:
    """Refuse a store that a later release wrote."""
    if found > len(MIGRATIONS):
        raise StoreError(
            f"{location} has format {found}, from a newer soulmem; this one reads up to format "
            f"{len(MIGRATIONS)}. It was left untouched. Upgrade soulmem."
        )


def migrate(tx: Tx, found: int) -> int:
    """Bring a store from format `found` up to date, and return its new format."""
    for migration in MIGRATIONS[found:]:
        for statement in migration.format(**_WORDS[tx.dialect]).split(";\n"):
            if statement.strip():
                tx.run(statement)
    return len(MIGRATIONS)
