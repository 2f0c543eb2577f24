"""Errors that a user is meant to read: one plain sentence that says what to do."""

from pagemill.status import Status


class PagemillError(Exception):
    """A run or a check cannot go on."""

    exit_status = 1


class UsageError(PagemillError):
    """The call or the project file is wrong."""

    exit_status = 2


class ServerError(PagemillError):
    """The model server cannot serve any request, so no page is to blame and the run stops."""


class ItemError(PagemillError):
    """One item cannot be used. It gets a row with this status and message, and its neighbours go on."""

    def __init__(self, message: str, status: Status = Status.UNREADABLE) -> None:
        super().__init__(message)
        self.status = status
