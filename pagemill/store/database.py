"""The database in `postgres_url`, which all of a project's machines share. No message here shows its password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from pagemill.errors import PagemillError, UsageError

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
    return url.update_query_dict({"connect_timeout": "10", **url.query}).render_as_string(hide_password=False)


@contextmanager
def database_lock(url: str, name: str) -> Iterator[None]:
    """A lock between machines. The database frees it when its holder dies."""
    try:
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            connection.execute(sa.text("SELECT pg_advisory_xact_lock(hashtext(:name))"), {"name": f"pagemill {name}"})
            yield
    except DBAPIError as error:
        cause = " ".join(str(error.orig).strip().splitlines()[0].split())
        raise PagemillError(
            f"The database in `postgres_url` cannot be used ({cause}); mend that and try again."
        ) from None
