"""What `postgres_url` and `celery_broker_url` accept and refuse, with no server running."""

import os
from unittest.mock import patch

import pytest
import sqlalchemy as sa

from pagemill.errors import PagemillError, UsageError
from pagemill.pipelines.home import open_instance
from pagemill.store.database import database_url
from tests.support.simulator import free_port


def refusal(sandbox, kind, **settings):
    sandbox.settings |= settings
    with patch.dict(os.environ), pytest.raises(kind) as raised:
        open_instance(sandbox.project)
    message = str(raised.value)
    assert "\n" not in message
    assert "secret" not in message
    return message


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2", "Postgres"])
def test_every_spelling_of_a_postgres_url_is_taken(scheme):
    url = sa.make_url(database_url(f"{scheme}://me:p%40ss%25@db:5433/runs?sslmode=require\n"))
    assert (url.drivername, url.password, url.port) == ("postgresql+psycopg2", "p@ss%", 5433)
    assert url.query["sslmode"] == "require"


@pytest.mark.parametrize(
    "url", ["mysql://me:secret@127.0.0.1/db", "postgres://me:a@secret@127.0.0.1/db", "postgres://me:secret/db"]
)
def test_a_postgres_url_that_cannot_be_read_is_not_quoted(sandbox, url):
    assert "`postgres_url` cannot be read" in refusal(sandbox, UsageError, postgres_url=url)


def test_a_database_that_is_down_is_one_sentence(sandbox):
    url = f"postgres://me:secret@127.0.0.1:{free_port()}/db"
    assert "Connection refused" in refusal(sandbox, PagemillError, postgres_url=url)


@pytest.mark.parametrize("url", ["redis://:secret/a@127.0.0.1/0", "redis://:1#secret@127.0.0.1", "secret@127.0.0.1"])
def test_a_broker_url_that_cannot_be_read_is_not_quoted(sandbox, url):
    database = f"postgres://127.0.0.1:{free_port()}/db"
    message = refusal(sandbox, UsageError, postgres_url=database, celery_broker_url=url)
    assert "`celery_broker_url` cannot be read" in message


def test_a_broker_needs_a_database(sandbox):
    assert "add `postgres_url`" in refusal(sandbox, UsageError, celery_broker_url="redis://:secret@127.0.0.1/0")


def test_a_worker_needs_a_broker(sandbox):
    assert "add `celery_broker_url`" in sandbox.cli("worker", expect=2)
