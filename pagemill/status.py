"""The one status vocabulary of every table."""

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
GONE = "its source file has gone or changed since it was captured"  # the error of such an unreadable row
