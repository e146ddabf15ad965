"""What the PostgreSQL store does beyond the contract of every store."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier
from urllib.parse import urlsplit

import numpy as np
import pytest

from citewell import Citewell, CitewellError
from citewell.app.tenants import tenant_homes
from citewell.core.access import EVERYONE, OWNER, Principal
from citewell.core.document import Scope
from citewell.settings import load_settings
from citewell.stores.index import DbIndex
from citewell.stores.jobs import DbJobs
from citewell.stores.postgres import vectors
from citewell.stores.postgres.database import PostgresDatabase
from citewell.stores.postgres.schema import MIGRATIONS
from citewell.stores.sqlite.database import SqliteDatabase
from citewell.stores.writer import DbWriter
from tests.support.endpoint import use_remote_embeddings
from tests.support.postgres import PASSWORD, with_pgvector
from tests.support.stored import document, found, put_embedded, unit
from tests.support.values import CITEWELL, eventually

STORE = '[store]\nurl_env = "STORE_URL"\n'
OPEN = Scope(EVERYONE)


def opened(url, replica=None, migrations=MIGRATIONS):
    return closing(PostgresDatabase(url, replica, 4, migrations))


def name_of(url):
    return urlsplit(url).path[1:]


@pytest.fixture
def url(postgres, home, monkeypatch):
    monkeypatch.setenv("STORE_URL", url := postgres.new_database())
    (home / "citewell.toml").write_text(STORE)
    return url


@pytest.fixture
def both(url, tmp_path):
    with closing(SqliteDatabase(tmp_path / "laptop.db")) as laptop, opened(url) as team:
        yield laptop, team


def test_both_schemas_have_the_same_tables_and_columns(both):
    queries = (
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' "
        "AND t.name NOT LIKE 'keywords%' AND t.name NOT LIKE 'sqlite%'",
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' AND column_name != "
        "'rowid' AND table_name NOT IN ('citewell_schema', 'postings', 'tokenised', 'token_totals', 'uploaded')",
    )
    columns = []
    for database, query in zip(both, queries, strict=True):
        with database.read() as connection:
            columns.append(set(map(tuple, connection.execute(query))))
    assert columns[0] == columns[1]


def test_both_stores_give_the_same_scores_through_edits_and_deletions(both):
    chance = random.Random(3)
    words = ["the"] * 20 + [
        "orders",
        "ordered",
        "fct_orders",
        "net_revenue",
        "revenue",
        "DQ-17",
        "17",
        "café",
        "cafe",
        "camelCase",
        "case",
        "収益",
        "a",
        "a",
    ]
    words += [f"w{n}" for n in range(60)]
    for step in range(150):
        texts = [" ".join(chance.choices(words, k=chance.randint(1, 40))) for _ in range(chance.randint(1, 3))]
        stored = document(f"/{chance.randrange(80)}", *texts, title=chance.choice(words))
        for database in both:
            writer = DbWriter(database)
            writer.put(stored, OPEN)
            if step % 10 == 0:
                writer.remove(writer.files_under(stored.origin)[stored.origin].documents.values())
    for _ in range(60):
        terms = chance.choices([*words, "fct_orders revenue", "--", "absent"], k=chance.randint(1, 4))
        laptop, team = (
            {(p.origin, p.evidence.locator): p.score for p in DbIndex(database).match_keywords(OWNER, terms, 500)}
            for database in both
        )
        assert team == pytest.approx(laptop, rel=1e-9), terms


@pytest.mark.parametrize("most_visited", [100_000, 1])
def test_the_index_keeps_its_recall_however_little_the_reader_sees(both, postgres, url, monkeypatch, most_visited):
    monkeypatch.setattr(vectors, "_COST_OF_A_VISIT", 0)  # so that few vectors are enough to use the index
    monkeypatch.setattr(vectors, "_MOST_VISITED", most_visited)
    chance = np.random.default_rng(5)
    for number in range(100):
        stored, embedded = document(str(number), *(f"{number} {n}" for n in range(15))), chance.normal(size=(15, 16))
        for database in both:
            put_embedded(database, stored, Scope(((f"team{number}",),)), embedded)
    for teams in (1, 10, 100):
        reader, hits = Principal("ann", groups=frozenset(f"team{n}" for n in range(teams))), 0
        for question in unit(chance.normal(size=(10, 16))):
            exact, ours = (DbIndex(database).match_vector(reader, "model", question, 10) for database in both)
            hits += len({p.evidence.id for p in exact} & {p.evidence.id for p in ours})
            assert all(int(name) < teams for name in found(ours))
        assert hits >= 95
    both[1].close()  # which sends the server its counts
    scans = "SELECT sum(idx_scan) FROM pg_stat_user_indexes WHERE indexrelname LIKE 'vectors_of%'"
    eventually(lambda: postgres.run(scans, name_of(url)) == [(30,)])


def test_vectors_too_wide_for_the_index_are_searched_exactly(url):
    with opened(url) as database:
        for name, vector in zip("ab", np.eye(2, 4096), strict=True):
            put_embedded(database, document(name, name), OPEN, [vector])
        assert found(DbIndex(database).match_vector(OWNER, "model", unit(np.eye(2, 4096)[1]), 2)) == ["b", "a"]


def test_replicas_that_start_together_migrate_once(url, postgres):
    later = (*MIGRATIONS, ["CREATE TABLE extra (a int)", "INSERT INTO extra VALUES (1)"])
    together = Barrier(6)

    def start(migrations):
        together.wait()
        PostgresDatabase(url, None, 2, migrations).close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(start, [MIGRATIONS] * 6))
        with pytest.raises(CitewellError):
            opened(url, migrations=(*later, ["not SQL"]))
        list(pool.map(start, [later] * 6))
    assert postgres.run("SELECT * FROM extra", name_of(url)) == [(1,)]
    with pytest.raises(CitewellError, match="newer Citewell"):
        opened(url)


def test_a_worker_passes_over_a_job_that_another_is_taking(url):
    with opened(url) as database, (queue := DbJobs(database)).at_work():
        queue.cover("embed", ["first", "second"], 1)
        with database.write(area=None) as other:
            other.execute("SELECT 1 FROM jobs ORDER BY position LIMIT 1 FOR UPDATE")
            assert queue.claim(["embed"]).items == ["second"]


def test_one_whose_lock_was_lost_writes_no_more(url, postgres):
    with opened(url) as database:
        with database.lock("sync", 0):
            postgres.run(
                f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name_of(url)}'"
            )
            with pytest.raises(CitewellError, match="was lost"):
                DbWriter(database).put(document("late", "walrus"), OPEN)
        DbWriter(database).put(document("next", "walrus"), OPEN)
        assert found(DbIndex(database).match_keywords(OWNER, ["walrus"], 5)) == ["next"]


def test_a_replica_is_searched_only_while_it_is_level(url, postgres):
    ann = Principal("ann")
    with with_pgvector(replica_of=postgres) as replica, opened(url, replica.url(database=name_of(url))) as database:

        def is_on_replica():
            with database.read(for_search=True) as connection:
                return connection.execute("SELECT pg_is_in_recovery()").fetchone()[0]

        def search():
            return found(DbIndex(database).match_keywords(ann, ["secret"], 5))

        eventually(lambda: replica.run("SELECT to_regclass('meta')", name_of(url)) != [(None,)])
        put_embedded(database, document("/docs/a", "secret"), OPEN, [[1, 0]])
        eventually(is_on_replica)
        assert search() == found(DbIndex(database).match_vector(ann, "model", unit([1, 0]), 5)) == ["/docs/a"]
        database.verify()
        replica.run("SELECT pg_wal_replay_pause()")
        eventually(lambda: replica.run("SELECT pg_get_wal_replay_pause_state()") == [("paused",)])
        DbWriter(database).register_root("/docs", Scope((("bob",),)), ["readers"])
        assert (search(), is_on_replica()) == ([], False)
        replica.stop()
        DbWriter(database).register_root("/docs", OPEN, ["readers"])
        assert search() == ["/docs/a"]
        with pytest.raises(CitewellError, match="Cannot use the store"):
            database.verify()


def test_another_database_is_not_taken_for_a_replica(url, postgres):
    with opened(other := postgres.new_database()) as foreign, opened(url, other) as database:
        DbWriter(foreign).put(document("theirs", "walrus"), OPEN)
        assert DbIndex(database).match_keywords(OWNER, ["walrus"], 5) == []
        with pytest.raises(CitewellError, match="is no replica"):
            database.verify()


def test_the_commands_keep_nothing_in_the_home(url, home, write, endpoint, cli):
    use_remote_embeddings(home, endpoint, more=f"{STORE}[retrieval]\ngraph_hops = 0\nrerank_candidates = 0\n")
    subprocess.run([*CITEWELL, "ingest", write({"a.md": "The walrus job runs at noon."})], check=True)
    assert cli("search", "walrus", "--json").json["hits"][0]["text"] == "The walrus job runs at noon."
    assert "is sound, and holds 1 document" in " ".join(cli("doctor", "index").out.split())
    assert [path.name for path in home.iterdir()] == ["citewell.toml"]


def test_history_outlives_a_removal_on_a_machine_without_the_checkout(url, home, endpoint, shop, tmp_path):
    use_remote_embeddings(home, endpoint, more=f"{STORE}[retrieval]\ngraph_hops = 0\n")
    with Citewell(home) as citewell:
        citewell.ingest(shop.path)
        model = next(shop.path.rglob("*.sql"))
        shop.path.rename(tmp_path / "elsewhere")
        citewell.remove(str(model))
        assert citewell._workspace.lineage.timeline(OWNER).repositories


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda url: "", "Set STORE_URL"),
        (lambda url: url.replace("postgresql:", "mysql:"), "Set STORE_URL"),
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}x"), "password authentication failed"),
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}%zz"), "cannot be read"),
        (lambda url: url.replace(PASSWORD, f"x@{PASSWORD}").partition("?")[0], "cannot be read"),
        (lambda url: url.replace(PASSWORD, f"x/{PASSWORD}"), "cannot be read"),
        (lambda url: url.replace("?", "x?"), "does not exist"),
        (lambda url: url.replace("5432", "5433"), "that the server is up"),
    ],
)
def test_a_wrong_url_is_one_line_without_the_password(url, cli, monkeypatch, change, said):
    monkeypatch.setenv("STORE_URL", change(url))
    ran = cli("status")
    assert ran.code and said in ran.err and PASSWORD not in ran.err and len(ran.err.splitlines()) == 1


def test_an_account_that_only_owns_its_database_needs_the_extension_made(url, postgres, cli, monkeypatch):
    name = name_of(url)
    postgres.run(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; ALTER DATABASE {name} OWNER TO {name}")
    monkeypatch.setenv("STORE_URL", postgres.url(user=name, database=name))
    assert "CREATE EXTENSION vector" in cli("status").err
    postgres.run("CREATE EXTENSION vector", name)
    assert cli("status", "--json").json["documents"] == 0


def test_a_database_with_other_tables_is_left_as_it_was(url, postgres, cli):
    postgres.run("CREATE TABLE jobs (a int)", name_of(url))
    assert "a database of its own" in cli("status").err
    assert postgres.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", name_of(url)) == [("jobs",)]


def test_two_tenants_cannot_have_one_store(url, postgres, home, monkeypatch):
    (home / "citewell.toml").write_text('[auth]\n[tenants.a]\nhome = "a"\n[tenants.b]\nhome = "b"\n')
    for tenant, variable in ("a", "STORE_URL"), ("b", "OTHER_URL"):
        (home / tenant).mkdir()
        (home / tenant / "citewell.toml").write_text(f'[store]\nurl_env = "{variable}"\n')
    monkeypatch.setenv("OTHER_URL", f"{url}&application_name=other")
    with pytest.raises(CitewellError, match="have one store"):
        tenant_homes(home, load_settings(home))
    monkeypatch.setenv("OTHER_URL", postgres.new_database())
    assert list(tenant_homes(home, load_settings(home))) == ["a", "b"]


def test_replicas_must_be_given_their_secret(url, home, cli):
    (home / "citewell.toml").write_text(f"{STORE}[auth]\n")
    assert "auth.secret_env" in cli("gateway", "--port", 0).err
