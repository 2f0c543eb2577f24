"""What each Parquet file says about itself. The store is the truth, so this is all that resume needs."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pagemill.errors import PagemillError

FORMAT_VERSION = 2
_KEY, _VERSION_KEY = b"pagemill", b"pagemill.format_version"


def check_format(version: int, where: str) -> None:
    if version > FORMAT_VERSION:
        raise PagemillError(f"{where} has format version {version}, from a later Pagemill; upgrade to read it.")


@dataclass(frozen=True)
class Footer:
    settings: str = ""  # the fingerprint of the table's definition
    inputs: str = ""  # the stamp of the file, or the digest of the plan entry, that it was made from
    stamp: str = ""  # the digest of its own rows
    code: str = ""  # the version of the code that made it; only `run --refresh` acts on it
    redo: str = ""  # the last request to redo rows that it has answered
    rows: int = 0
    summary: dict[str, Any] = field(default_factory=dict)  # merges with those of other files
    provenance: dict[str, Any] = field(default_factory=dict)
    timing: dict[str, float] = field(default_factory=dict)  # seconds, started_at, ended_at

    def to_metadata(self) -> dict[bytes, bytes]:
        return {_KEY: json.dumps(vars(self)).encode(), _VERSION_KEY: str(FORMAT_VERSION).encode()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[bytes, bytes] | None, where: str) -> "Footer | None":
        if not metadata or _KEY not in metadata:
            return None
        check_format(int(metadata[_VERSION_KEY]), where)
        stored = json.loads(metadata[_KEY])
        return cls(**{known.name: stored[known.name] for known in dataclasses.fields(cls) if known.name in stored})
