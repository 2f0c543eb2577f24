"""A request that is not served, and the HTTP codes of pages that were."""

from pagemill.errors import PagemillError
from pagemill.status import Status

_CODES = {
    **dict.fromkeys((Status.OK, Status.VALID, Status.NO_RECORD), 200),
    **dict.fromkeys((Status.UNREADABLE, Status.EMPTY, Status.SKIPPED, Status.REJECTED), 422),
    Status.TIMEOUT: 504,
}


class Refusal(PagemillError):
    def __init__(self, message: str, code: int = 400, status: Status | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status or (Status.SERVER_ERROR if code >= 500 or code == 429 else Status.REJECTED)


def http_code(status: Status) -> int:
    """The page is to blame for a 422, and the model or its server for a 502."""
    return _CODES.get(status, 502)
