"""Requests to a store in a bucket: an outage is waited out, and any other failure is one plain sentence."""

import io
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from pagemill.errors import PagemillError

T = TypeVar("T")
_PATIENCE_S = 180
_PAUSE_S = 2
# Until this process has reached its store, that is more likely misspelt than down.
_patient = threading.Event()


def be_patient() -> None:
    """For a process that nobody is waiting at, which should wait for the store from its first request on."""
    _patient.set()


def _answer(error: BaseException) -> dict[str, Any]:
    """s3fs raises an OSError from botocore's error, which holds the server's answer."""
    response = getattr(error.__cause__ or error, "response", None)
    return response if isinstance(response, dict) else {}


def _may_pass(error: Exception) -> bool:
    status = _answer(error).get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status is None or status >= 500 or status in (408, 429)


def patiently(store: str, request: Callable[[], T]) -> T:
    """Only a missing file raises FileNotFoundError, for a store that is down must not look empty."""
    deadline = None
    while True:
        try:
            result = request()
        except Exception as error:
            if _answer(error).get("Error", {}).get("Code") == "NoSuchBucket":
                raise PagemillError(f"The bucket of the store {store} does not exist; create it first.") from error
            if isinstance(error, FileNotFoundError):
                be_patient()
                raise
            cause = str(error).rstrip(".") or type(error).__name__
            if not (_patient.is_set() and _may_pass(error)) or time.monotonic() > (deadline or float("inf")):
                raise PagemillError(
                    f"The store {store} cannot be used ({cause}); check the connection and the AWS_* variables."
                ) from error
            if deadline is None:
                deadline = time.monotonic() + _PATIENCE_S
                logging.getLogger("pagemill").warning("Waiting for the store %s (%s).", store, cause)
            time.sleep(_PAUSE_S)
        else:
            be_patient()
            return result


class RemoteFile(io.RawIOBase):
    """Each read is one ranged request."""

    def __init__(self, store: str, file: Any) -> None:
        self._store, self._file = store, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        return patiently(self._store, lambda: self._file.read(size))
