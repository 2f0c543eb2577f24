import os
from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import patch

import dagster as dg
import psycopg2
import pytest

from pagemill.pipelines.home import open_instance
from pagemill.store.database import database_lock, database_url
from tests.support.postgres import PASSWORD, USER, running_postgres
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
