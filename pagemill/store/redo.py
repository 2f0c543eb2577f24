"""Requests to redo rows. Each is a file, `redo/KEY.json`, so that one which is interrupted is taken up again."""

import secrets
from dataclasses import dataclass

from pagemill.store.dataset import DatasetStore


@dataclass(frozen=True)
class Redo:
    token: str = ""  # A file whose footer holds it has answered the request.
    convert: frozenset[str] = frozenset()  # captures to read and convert again
    ask: frozenset[str] = frozenset()  # extractions to ask for again, past the stored replies
    refresh: frozenset[str] = frozenset()  # tables to make again with this version of Pagemill

    def touches(self, table: str) -> bool:
        rows = {"captures": self.convert, "markdown": self.convert, "extractions": self.ask}
        return bool(rows.get(table)) or table in self.refresh


def _file(store: DatasetStore, key: str) -> str:
    return f"{store.place('redo')}/{key}.json"


def redo_keys(store: DatasetStore) -> list[str]:
    return [name.removesuffix(".json") for name in store.files.names(store.place("redo"))]


def requested_redo(store: DatasetStore, key: str) -> Redo:
    stored = store.files.read_json(_file(store, key))
    return Redo(stored.pop("token"), **{name: frozenset(ids) for name, ids in stored.items()}) if stored else Redo()


def request_redo(store: DatasetStore, key: str, redo: Redo) -> None:
    earlier = requested_redo(store, key)
    joined = {name: sorted(getattr(redo, name) | getattr(earlier, name)) for name in ("convert", "ask", "refresh")}
    store.files.write_json(_file(store, key), {"token": secrets.token_hex(8), **joined})


def finish_redo(store: DatasetStore, key: str) -> None:
    store.files.remove(_file(store, key))
