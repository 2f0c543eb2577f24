"""The process of a managed replica, in a process group of its own."""

import asyncio
import os
import re
import signal
import socket
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from pagemill.gateway.processes import OWNER_VARIABLE, end_family, family, stamp_of

if TYPE_CHECKING:
    from pagemill.gateway.engines.plan import Launch

_GRACE_S = 3  # vLLM does not end on SIGTERM while it has requests.
_LOG_BYTES = 50_000_000
_TAIL_BYTES = 64_000
_EXCEPTION = re.compile(r"\b[\w.]*(Error|Exception): .+")
_COMPLAINT = re.compile(r"error|fatal|out of memory|no space left", re.IGNORECASE)
# vLLM's last exception only points at an earlier one.
_POINTER = re.compile(r"See (root cause|stack trace)|Engine core initialization failed|EngineDeadError")
_taken_ports: set[int] = set()


def _free_port() -> int:
    """A replica binds its port late, so the kernel could offer the same one twice."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _taken_ports:
            _taken_ports.add(port)
            return port


def cause_in(log: str) -> str:
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", log).splitlines() if line.strip()]
    telling = [line for line in reversed(lines) if not _POINTER.search(line)]
    exceptions = (found.group() for line in telling if (found := _EXCEPTION.search(line)))
    complaints = (line for line in telling if _COMPLAINT.search(line))
    return next(exceptions, "") or next(complaints, "") or " / ".join(lines[-3:]) or "it wrote nothing"


class Child:
    def __init__(
        self, launch: "Launch", replica: int, memory_share: float, owner: str, key: str | None, log: Path
    ) -> None:
        self.port, self.log, self._owner = _free_port(), log, f"{owner}/{replica}/"
        env = os.environ | launch.env(replica) | {OWNER_VARIABLE: self._owner}
        env.pop("VLLM_API_KEY", None)
        with open(log, "ab") as file:
            self._log_start = file.tell()
            self._process = subprocess.Popen(
                launch.argv(replica, self.port, memory_share),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                cwd=launch.cwd,
                env=env | ({"VLLM_API_KEY": key} if key else {}),
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.stamps = [stamp_of(self.pid)]

    def ending(self) -> str | None:
        """How it ended, if it has."""
        if (code := self._process.poll()) is None:
            return None
        return f"exit status {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"

    def log_tail(self) -> str:
        try:
            with open(self.log, "rb") as file:
                file.seek(max(self._log_start, self.log.stat().st_size - _TAIL_BYTES))
                return file.read().decode(errors="replace")
        except FileNotFoundError:
            return ""

    def trim_log(self) -> None:
        if self.log.exists() and self.log.stat().st_size > _LOG_BYTES:
            self.log.write_text(self.log_tail())
            self._log_start = 0

    async def find_family(self) -> None:
        self.stamps = await asyncio.to_thread(family, self._owner, self.stamps)

    async def stop(self, gently: bool) -> None:
        await asyncio.to_thread(end_family, self._owner, self.stamps, _GRACE_S if gently else 0)
        self._process.poll()
        _taken_ports.discard(self.port)
