"""The one status vocabulary of every table."""

from collections.abc import Mapping
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    VALID = "valid"
    NO_RECORD = "no_record"
    SKIPPED = "skipped"
    UNREADABLE = "unreadable"
    EMPTY = "empty"
    NOT_JSON = "not_json"
    OFF_SCHEMA = "off_schema"
    CUT_OFF = "cut_off"
    REJECTED = "rejected"
    SERVER_ERROR = "server_error"
    TIMEOUT = "timeout"
    CRASHED_SERVER = "crashed_server"


BAD_REPLY = frozenset({Status.NOT_JSON, Status.OFF_SCHEMA, Status.CUT_OFF})
RETRYABLE = frozenset({Status.SERVER_ERROR, Status.TIMEOUT})


def good_statuses(task: str) -> frozenset[Status]:
    return frozenset({Status.OK, Status.EMPTY} if task == "ocr" else {Status.VALID, Status.NO_RECORD})


def valid_share(task: str, statuses: Mapping[str, int]) -> float | None:
    """Good items over all but the skipped ones, or None where there is nothing to judge."""
    judged = sum(statuses.values()) - statuses.get(Status.SKIPPED, 0)
    return sum(statuses.get(status, 0) for status in good_statuses(task)) / judged if judged else None
