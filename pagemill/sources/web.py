"""Files on a web server that may be busy or drop a download. fsspec's own client neither retries nor resumes."""

import io
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, TypeVar

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from pagemill.errors import UsageError

T = TypeVar("T")
PAUSES_S = (0.5, 1, 2, 4, 8, 16, 32, 60)
_LONGEST_RETRY_AFTER_S = 600
_SILENCE_S = 60  # a download may take any time as long as bytes arrive
_TRIES_WITH_NO_ANSWER = 4  # until a server has answered once, it is more likely misspelt than down
_BUSY = {408, 425, 429, 500, 502, 503, 504}
_DROPPED = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


def _retry_after(response: requests.Response) -> float:
    with suppress(InvalidHeader):
        return min(Retry().parse_retry_after(response.headers.get("Retry-After", "0")), _LONGEST_RETRY_AFTER_S)
    return 0


def _plain(error: requests.RequestException) -> OSError:
    """As a file system would say it, and without the URL, which may be signed or lead to one that is."""
    if (response := error.response) is not None:
        kind = {403: PermissionError, 404: FileNotFoundError, 410: FileNotFoundError}.get(response.status_code, OSError)
        return kind(f"HTTP {response.status_code}")
    cause: BaseException = error
    while earlier := cause.__cause__ or cause.__context__:
        cause = earlier
    return OSError(str(cause) if cause is not error and "?" not in str(cause) else type(error).__name__)


def _size(response: requests.Response) -> int | None:
    """That of an encoded body says nothing of the file's."""
    length, encoding = (response.headers.get(name, "") for name in ("Content-Length", "Content-Encoding"))
    return int(length) if length.isdecimal() and encoding in ("", "identity") else None


class WebServer:
    """As much of fsspec's interface as a source needs. requests honours the proxy variables."""

    def __init__(self, login: tuple[str, str] | None, options: dict[str, Any]) -> None:
        if unknown := options.keys() - {"headers"}:
            raise UsageError(f"The storage_options of an http(s) source take `headers`, not `{min(unknown)}`.")
        self._session, self._has_answered = requests.Session(), False
        self._session.auth = (login[0].encode(), login[1].encode()) if login else None  # pyright: ignore
        headers = {name: str(value) for name, value in options.get("headers", {}).items()}
        self._session.headers.update({"Accept-Encoding": "identity"} | headers)

    def _ask(self, method: str, url: str, headers: dict[str, str] | None = None) -> requests.Response:
        response = self._session.request(method, url, headers=headers, stream=True, timeout=_SILENCE_S)
        self._has_answered = True
        return response

    def _patiently(self, attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
        """An attempt that gets further than all before it starts the back-off again."""
        failures = furthest = 0
        while True:
            try:
                return attempt()
            except requests.RequestException as error:
                if progress() > furthest:
                    failures, furthest = 0, progress()
                busy = error.response is not None and error.response.status_code in _BUSY
                most = len(PAUSES_S) if self._has_answered else _TRIES_WITH_NO_ANSWER - 1
                if failures >= most or not (busy or isinstance(error, _DROPPED)):
                    raise _plain(error) from None
                time.sleep(max(PAUSES_S[failures], _retry_after(error.response) if error.response is not None else 0))
                failures += 1

    def info(self, url: str) -> dict[str, Any]:
        def attempt() -> dict[str, Any]:
            # A URL that is signed for GET refuses HEAD, and some servers do not know it.
            with self._ask("HEAD", url) as head:
                if head.status_code in _BUSY:
                    head.raise_for_status()
            with head if head.ok and _size(head) is not None else self._ask("GET", url) as response:
                response.raise_for_status()
            marks = {name: response.headers.get(name) for name in ("ETag", "Last-Modified")}
            return {"type": "file", "size": _size(response), **marks}

        return self._patiently(attempt)

    def _download(self, url: str, file: BinaryIO) -> None:
        size, version = None, None

        def attempt() -> None:
            nonlocal size, version
            have = file.tell() if size and file.tell() < size else 0
            resume = {"Range": f"bytes={have}-"} | ({"If-Range": version} if version else {})
            with self._ask("GET", url, resume if have else None) as response:
                rest = rf"bytes {have}-{(size or 0) - 1}/{size}"
                if response.status_code in (206, 416) and not re.match(rest, response.headers.get("Content-Range", "")):
                    size = None
                    raise requests.ConnectionError  # the file has changed, so the next attempt starts again
                response.raise_for_status()
                if response.status_code != 206:
                    file.truncate(file.seek(0))
                    tag = response.headers.get("ETag", "W/")
                    size, version = _size(response), response.headers.get("Last-Modified") if "W/" in tag else tag
                file.writelines(response.iter_content(1 << 16))
            if size and file.tell() < size:
                raise requests.ConnectionError

        self._patiently(attempt, file.tell)

    def get_file(self, url: str, path: str) -> None:
        with open(path, "wb") as file:
            self._download(url, file)

    def cat_file(self, url: str, start: None = None, end: None = None) -> bytes:
        """Always the whole of it, for many servers ignore ranges."""
        self._download(url, file := io.BytesIO())
        return file.getvalue()
