"""A gateway's folder in `.pagemill/gateways`: where it listens, whether it lives, and what it started."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from pagemill.gateway.processes import Stamp, end_family, wait_for_exit

_EXITING_S = 1


@dataclass(frozen=True)
class Record:
    """Written once, by the process that starts the gateway."""

    stamp: Stamp
    host: str
    port: int
    token: str  # lets this user's commands control it, whatever its API key
    owner: str  # marks the processes that it starts
    settings: str  # a digest
    by_hand: bool
    fell_back: bool  # `engine: auto` found no GPU

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/v1"


class GatewayFolder:
    def __init__(self, state_dir: Path, name: str) -> None:
        self.name = name
        self.path = state_dir / "gateways" / name
        self.log = self.path / "gateway.log"
        self.replies = self.path / "replies.sqlite"

    @classmethod
    def all(cls, state_dir: Path) -> list["GatewayFolder"]:
        return [cls(state_dir, path.name) for path in sorted(state_dir.glob("gateways/*")) if path.is_dir()]

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.path / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def write(self, name: str, value: Any) -> None:
        draft = self.path / f"{name}.tmp"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(value, file)
        draft.replace(self.path / f"{name}.json")

    def save_record(self, record: Record) -> None:
        self.write("gateway", asdict(record))

    def record(self) -> Record | None:
        fields = self.read("gateway")
        return fields and Record(**{name: fields.get(name) for name in Record.__annotations__})

    def live_record(self) -> Record | None:
        return self.record() if self.is_alive() else None

    def is_alive(self) -> bool:
        """The gateway holds this lock, which the kernel frees however it dies."""
        try:
            with open(self.path / "alive.lock") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def has_ended(self) -> bool:
        """A restart happens under the lock, and so is no end."""
        with self.locked():
            return not self.is_alive()

    def log_since(self, offset: int) -> tuple[str, int]:
        """What the gateway has logged after `offset`, and where that ends."""
        with open(self.log, "rb") as file:
            file.seek(offset if offset <= self.log.stat().st_size else 0)
            return file.read().decode(errors="replace"), file.tell()

    def claim_life(self) -> IO[str]:
        file = open(self.path / "alive.lock", "a")  # noqa: SIM115  (the gateway inherits it)
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        """Held to start, stop or sweep. Without `wait` it may raise BlockingIOError."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self.path / "start.lock", "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield

    def sweep(self) -> int:
        """Ends what a dead gateway left. The caller holds the lock."""
        if self.is_alive():
            return 0
        record = self.record()
        # A gateway that lives without holding this lock belongs to the project that this one was copied from.
        is_ours = record and wait_for_exit([record.stamp], _EXITING_S)
        ended = end_family(record.owner, self.read("children") or []) if record and is_ours else 0
        for name in ("gateway", "children", "turn"):
            (self.path / f"{name}.json").unlink(missing_ok=True)
        return ended


def sweep_orphans(state_dir: Path) -> int:
    """Ends the processes that killed gateways left, and returns how many there were."""
    ended = 0
    for folder in GatewayFolder.all(state_dir):
        try:
            with folder.locked(wait=False):
                ended += folder.sweep()
        except BlockingIOError:
            continue  # Whoever holds the lock sweeps.
    return ended
