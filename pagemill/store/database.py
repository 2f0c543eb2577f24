"""The database in `postgres_url`, which all of a project's machines share. No message here shows its password."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from pagemill.errors import PagemillError, UsageError

_CONNECT_S = 10
_PAUSE_S = 0.1
_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)


def database_url(written: str) -> str:
    """As dagster-postgres needs it, with the driver named."""
    wrong = UsageError(
        "`postgres_url` cannot be read; write postgresql://USER:PASSWORD@HOST:5432/DATABASE, with %40 for an @."
    )
    if not (scheme := _SCHEME.match(written := written.strip())):
        raise wrong
    try:
        url = sa.make_url(f"postgresql+psycopg2://{written[scheme.end() :]}")
    except (ArgumentError, ValueError):
        raise wrong from None
    if "@" in f"{url.host}{url.database}":  # the tail of a password
        raise wrong
    return url.update_query_dict({"connect_timeout": str(_CONNECT_S), **url.query}).render_as_string(
        hide_password=False
    )


@cache
def _require_second_connection(url: str) -> None:
    """A lock keeps one for as long as it is held. A pooler with no other would leave us waiting."""

    def ask() -> None:
        with suppress(DBAPIError), sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            connection.scalar(sa.text("SELECT 1"))

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(_CONNECT_S)
    if asking.is_alive():
        raise PagemillError(
            f"The database in `postgres_url` gave no second connection in {_CONNECT_S} s; "
            "behind a pooler such as PgBouncer, raise its pool size to at least 2 for each dataset, and 2 more."
        )


@contextmanager
def database_lock(url: str, name: str) -> Iterator[None]:
    """A lock between machines. The database frees it when its holder dies."""
    attempt = sa.text("SELECT pg_try_advisory_xact_lock(hashtext(:name))").bindparams(name=f"pagemill {name}")
    try:
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            # To wait inside a transaction would take one of a pooler's connections, which the holder may need.
            while not connection.scalar(attempt):
                connection.rollback()
                time.sleep(_PAUSE_S)
            _require_second_connection(url)
            yield
    except DBAPIError as error:
        cause = " ".join(str(error.orig).strip().splitlines()[0].split())
        raise PagemillError(
            f"The database in `postgres_url` cannot be used ({cause}); mend that and try again."
        ) from None
