"""A backfill's completed replies and the money spent, in SQLite, so that both outlast a kill."""

import sqlite3
import time
import zlib
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from pagemill.gateway import wire
from pagemill.gateway.wire import Completion

_FINISHED = -1  # in `cut_at`, which otherwise holds the output limit that cut the reply off
_TOUCH_AFTER_S = 3600
_PRUNE_BATCH = 5000
_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 4000;
PRAGMA journal_size_limit = 20000000;
CREATE TABLE IF NOT EXISTS replies (key BLOB, cut_at INTEGER, used_at REAL, reply BLOB, UNIQUE (key, cut_at));
CREATE TABLE IF NOT EXISTS spending (id INTEGER PRIMARY KEY, usd REAL, dearest_usd REAL);
"""


@dataclass(slots=True)
class Spend:
    usd: float
    dearest_usd: float | None  # of one request


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=30)


def _pack(reply: Completion) -> bytes:
    fields = [reply.content, reply.finish_reason, reply.logprobs, reply.prompt_tokens, reply.completion_tokens]
    widths = reply.tokens and [end - start for start, end in pairwise([0, *reply.tokens])]  # They compress better.
    data = wire.dumps([*fields, widths, reply.thought_in] if widths or reply.thought_in else fields)
    return data if len(data) < 200 else zlib.compress(data, 1)


def _unpack(data: bytes) -> Completion:
    reply = Completion(*wire.loads(data if data.startswith(b"[") else zlib.decompress(data)))
    reply.tokens = reply.tokens and list(accumulate(reply.tokens))
    return reply


class ReplyStore:
    """Writes are visible at once, and on the disk after `commit`.

    A key leaves out the output limit: a reply that finished is the same under any limit that it fits.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = _connect(path)
        self._db.executescript(_SCHEMA)

    def get(self, key: bytes, limit: int | None) -> Completion | None:
        rows = self._db.execute(
            "SELECT cut_at, used_at, reply FROM replies WHERE key = ? AND cut_at IN (?, ?) ORDER BY cut_at",
            (key, _FINISHED, limit or 0),
        ).fetchall()
        if not rows:
            return None
        cut_at, used_at, data = rows[0]
        reply = _unpack(data)
        # With two rows, the finished one came from the second try at the other, and is what the caller is after.
        if cut_at == _FINISHED and len(rows) == 1 and limit and reply.completion_tokens > limit:
            return None
        if (now := time.time()) - used_at > _TOUCH_AFTER_S:  # A page that every crawl reuses is never pruned.
            self._db.execute("UPDATE replies SET used_at = ? WHERE key = ?", (now, key))
        return reply

    def put(self, key: bytes, limit: int | None, reply: Completion) -> None:
        cut_at = (limit or 0) if reply.finish_reason == "length" else _FINISHED
        self._db.execute("REPLACE INTO replies VALUES (?, ?, ?, ?)", (key, cut_at, time.time(), _pack(reply)))

    def drop_finished(self, key: bytes) -> None:
        self._db.execute("DELETE FROM replies WHERE key = ? AND cut_at = ?", (key, _FINISHED))

    def spend(self) -> Spend:
        return Spend(*self._db.execute("SELECT total(usd), max(dearest_usd) FROM spending").fetchone())

    def save_spend(self, spend: Spend) -> None:
        self._db.execute("REPLACE INTO spending VALUES (0, ?, ?)", (spend.usd, spend.dearest_usd))

    def commit(self) -> None:
        self._db.commit()

    def checkpoint(self) -> None:
        """For another thread to call, so that requests do not wait for the disk."""
        with closing(_connect(self.path)) as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        with closing(self._db):
            self._db.commit()


def prune(path: Path, unused_since: float) -> int:
    """Works in short steps, as a running gateway waits for each."""
    if not path.exists():
        return 0
    deleted = 0
    with closing(_connect(path)) as db:
        db.executescript(_SCHEMA)
        first, last = db.execute("SELECT (SELECT min(rowid) FROM replies), max(rowid) FROM replies").fetchone()
        for start in range(first or 0, (last or 0) + 1, _PRUNE_BATCH):
            span = (start, start + _PRUNE_BATCH, unused_since)
            deleted += db.execute("DELETE FROM replies WHERE rowid >= ? AND rowid < ? AND used_at <= ?", span).rowcount
            db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE);")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return deleted
