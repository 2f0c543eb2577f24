import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import patch

import dagster as dg
import psycopg2
import pytest

from pagemill.errors import PagemillError
from pagemill.pipelines.home import open_instance
from pagemill.store import database
from pagemill.store.database import database_lock, database_url
from tests.support.postgres import PASSWORD, USER, running_pgbouncer, running_postgres
from tests.support.simulator import free_port

pytestmark = pytest.mark.scale_out


@pytest.fixture(scope="module")
def url():
    """With a password that must be escaped."""
    with running_postgres() as url:
        with psycopg2.connect(url) as connection:
            connection.cursor().execute(f"ALTER USER {USER} PASSWORD 'secret@/%'")
        connection.close()
        yield url.replace(PASSWORD, "secret%40%2F%25").replace("postgresql:", "postgres:")


def test_run_keeps_its_runs_in_postgres_and_its_password_nowhere(sandbox, url, monkeypatch):
    monkeypatch.setenv("POSTGRES_URL", url)
    sandbox.settings["postgres_url"] = "${POSTGRES_URL}"
    sandbox.add_pages(range(3))
    output = sandbox.cli("run", "--verbose") + sandbox.cli("exec", "dagster", "instance", "info")
    assert "Postgres" in output
    assert "secret%" not in output
    with patch.dict(os.environ), open_instance(sandbox.project) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS] * 2
    home = [file for file in (sandbox.root / ".pagemill/dagster").rglob("*") if file.is_file()]
    assert not [file for file in home if file.suffix == ".db" or b"secret" in file.read_bytes()]


def test_a_wrong_password_is_one_sentence(sandbox, url):
    sandbox.settings["postgres_url"] = url.replace("secret", "wrong-secret")
    sandbox.add_pages(range(1))
    (line,) = sandbox.cli("run", expect=1).splitlines()
    assert "password authentication failed" in line
    assert "secret" not in line


def test_a_broker_that_is_down_is_one_sentence(sandbox, url):
    sandbox.settings |= {"postgres_url": url, "celery_broker_url": f"redis://:secret@127.0.0.1:{free_port()}/0"}
    (line,) = sandbox.cli("worker", expect=1).splitlines()
    assert "`celery_broker_url` cannot be used" in line
    assert "secret" not in line


def test_a_lock_in_the_database_has_one_holder(url):
    def take(name):
        with database_lock(database_url(url), name):
            return name

    with ThreadPoolExecutor() as threads:
        with database_lock(database_url(url), "one"):
            same = threads.submit(take, "one")
            assert take("another") == "another"
            assert not wait([same], 0.5).done
        assert same.result() == "one"


def test_those_who_wait_behind_pgbouncer_leave_the_holder_its_connections(url):
    def take_both(_):
        with database_lock(pooled, "plan"):
            time.sleep(0.2)  # The others come to wait.
            with database_lock(pooled, "definition"):
                return True

    with running_pgbouncer(url, pool_size=2) as address:
        pooled, threads = database_url(address), ThreadPoolExecutor(4)
        assert list(threads.map(take_both, range(4), timeout=30)) == [True] * 4


def test_a_run_works_behind_pgbouncer(sandbox, url):
    sandbox.add_pages(range(3))
    with running_pgbouncer(url, pool_size=3) as address:
        sandbox.settings["postgres_url"] = address
        assert "3 valid" in sandbox.cli("run")


def test_a_pool_of_one_connection_is_named_as_the_cause(url, monkeypatch):
    monkeypatch.setattr(database, "_CONNECT_S", 1)
    with (
        running_pgbouncer(url, pool_size=1) as address,
        pytest.raises(PagemillError, match="PgBouncer"),
        database_lock(database_url(address), "setup"),
    ):
        pass
