"""While one run asks about a kind of page, the others wait for what it learns, so that a lesson is paid for once."""

import os
import secrets
import socket
import time
from dataclasses import dataclass

import psutil

_LONGEST_WAIT_S = 90  # for a run on another machine, whose death cannot be seen


@dataclass(frozen=True)
class Claim:
    host: str
    pid: int
    token: str
    until: float

    @property
    def stands(self) -> bool:
        if time.time() > self.until:
            return False
        try:
            return self.host != socket.gethostname() or psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return not isinstance(error, psutil.NoSuchProcess)


class Claimant:
    def __init__(self) -> None:
        self._token = secrets.token_hex(8)

    def claim(self, claims: dict[str, Claim], key: str) -> bool:
        if key not in claims:
            claims[key] = Claim(socket.gethostname(), os.getpid(), self._token, time.time() + _LONGEST_WAIT_S)
        return claims[key].token == self._token

    def release(self, claims: dict[str, Claim]) -> None:
        """Its own, and those of runs that have died."""
        for key in [key for key, claim in claims.items() if claim.token == self._token or not claim.stands]:
            del claims[key]
