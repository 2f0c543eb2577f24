"""The servers of a project take turns on a GPU that they share."""

import fcntl
import time
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from pagemill.gateway.state import GatewayFolder


class GpuTurn:
    """A lock file for each GPU decides. Each gateway's `turn` note says who waits, and since when."""

    def __init__(self, state_dir: Path, folder: GatewayFolder, gpus: set[str]) -> None:
        self._state_dir, self._folder, self._gpus = state_dir, folder, gpus
        self._locks: list[IO[str]] = []
        self._since: float | None = None

    def _rivals(self, state: str) -> dict[str, Any]:
        if not self._gpus:
            return {}
        others = [folder for folder in GatewayFolder.all(self._state_dir) if folder.name != self._folder.name]
        notes = {folder.name: note for folder in others if (note := folder.read("turn")) and folder.is_alive()}
        return {name: note for name, note in notes.items() if note["state"] == state and self._gpus & set(note["gpus"])}

    def holders(self) -> list[str]:
        return list(self._rivals("holding")) if self._since else []

    def waiters(self) -> list[str]:
        return list(self._rivals("waiting")) if self._locks else []

    def _note(self, state: str) -> None:
        self._folder.write("turn", {"state": state, "gpus": sorted(self._gpus), "since": self._since})

    def try_take(self) -> bool:
        """All its GPUs or none, and only after those who have waited longer."""
        if not self._gpus:
            return True
        if not self._since:
            self._since = time.time()
            self._note("waiting")
        if any(note["since"] < self._since for note in self._rivals("waiting").values()):
            return False
        (self._state_dir / "gpus").mkdir(exist_ok=True)
        try:
            for gpu in sorted(self._gpus):
                self._locks.append(open(self._state_dir / "gpus" / f"{quote(gpu, safe='')}.lock", "a"))  # noqa: SIM115
                fcntl.flock(self._locks[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._unlock()
            return False
        self._since = None
        self._note("holding")
        return True

    def _unlock(self) -> None:
        while self._locks:
            self._locks.pop().close()

    def give_up(self) -> None:
        self._since = None
        (self._folder.path / "turn.json").unlink(missing_ok=True)
        self._unlock()
