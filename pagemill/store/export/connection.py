"""A Postgres connection whose errors are plain and never hold the password."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg2
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import parse_dsn

from pagemill.errors import PagemillError, UsageError

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_DEFAULTS = {"connect_timeout": "10", "application_name": "pagemill export"}


def is_postgres_url(target: str) -> bool:
    return bool(_SCHEME.match(target))


def _parameters(url: str) -> dict[str, str]:
    # libpq's own message quotes the URL, and a bare @ or / in a password moves its tail into the host or the path.
    wrong = UsageError("The Postgres URL cannot be read; write @ as %40, / as %2F and % as %25 in its password.")
    try:
        parameters = parse_dsn(_SCHEME.sub("postgresql://", url, count=1))
    except (psycopg2.Error, UnicodeError):
        raise wrong from None
    if "@" in parameters.get("host", "") + parameters.get("dbname", ""):
        raise wrong
    if not re.fullmatch(r"[0-9,]*", parameters.get("port", "")):
        raise wrong
    return _DEFAULTS | parameters | {"client_encoding": "UTF8"}


@contextmanager
def connected(url: str) -> Iterator[Connection]:
    parameters = _parameters(url)
    try:
        with closing(psycopg2.connect(psycopg2.extensions.make_dsn(**parameters))) as connection:
            yield connection
    except psycopg2.Error as error:
        cause = (error.diag.message_primary or str(error)).strip().splitlines()[0]
        raise PagemillError(f"The export to Postgres stopped ({cause}); mend that and export again.") from None
