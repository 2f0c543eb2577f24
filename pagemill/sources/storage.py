"""Remote storage: the way to an object, and what a failure to reach it means."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import fsspec

from pagemill.errors import ItemError, PagemillError, UsageError
from pagemill.sources.locations import Address, address_for, is_web, origin_of, public_name

CONNECTIONS = 32
_S3 = ("s3://", "s3a://")
_NOT_FOUND = {404, 410, "404", "NoSuchKey"}
_DENIED = {None, 403, "403", "AccessDenied"}  # unlike InvalidAccessKeyId or ExpiredToken, these may be one object's
_OPEN_OPTION = re.compile(r"endpoint|region|host|profile|style|version")


class GoneError(ItemError):
    def __init__(self) -> None:
        super().__init__("the file is gone")


@lru_cache(maxsize=64)
def _filesystem(origin: str, login: str, written_options: str, _process: int) -> Any:
    options, protocol = json.loads(written_options), origin.partition(":")[0]
    user, _, password = map(unquote, login.partition(":"))
    if is_web(origin):
        from pagemill.sources.web import WebServer

        return WebServer((user, password) if login else None, options)
    if origin.startswith(_S3):
        configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})  # pyright: ignore[reportAttributeAccessIssue]
        options["config_kwargs"] = {"max_pool_connections": CONNECTIONS} | configured | options.get("config_kwargs", {})
        options |= {"key": user, "secret": password} if login else {}
    try:
        return fsspec.url_to_fs(_with_login(origin, login), **{"use_listings_cache": False} | options)[0]
    except ImportError as error:
        package = "pagemill[s3]" if origin.startswith(_S3) else "the fsspec package for it"
        raise UsageError(f"Reading {protocol}:// needs one more package: install {package}.") from error
    except ValueError:
        if protocol in fsspec.available_protocols():
            raise
        raise UsageError(f"{protocol}:// is not a protocol that fsspec knows: check the source.") from None


def _with_login(url: str, login: str) -> str:
    return url.replace("://", f"://{login}@", 1) if login and not url.startswith(_S3) else url


def _status_of(error: BaseException | None) -> Any:
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("Error", {}).get("Code")
    return getattr(response, "status_code", None) or getattr(error, "status", None)


def _own_fault(error: Exception, one_of_many: bool) -> ItemError | None:
    """s3fs raises an OSError from botocore's error, and says FileNotFoundError for a missing bucket too."""
    cause = error.__cause__
    status = _status_of(cause)
    if isinstance(error, FileNotFoundError):
        gone = cause is None or isinstance(cause, KeyError | FileNotFoundError) or status in _NOT_FOUND
        return GoneError() if gone else None
    if status == "InvalidObjectState":
        return ItemError("the object is in an archive tier such as Glacier, so restore it first")
    if one_of_many and isinstance(error, PermissionError) and status in _DENIED:
        return ItemError("access to the object is denied")
    return None


def _secrets(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (text for key, each in value.items() if not _OPEN_OPTION.search(key) for text in _secrets(each))
    elif isinstance(value, str) and len(value) > 3:
        yield value


def _without_secrets(words: str, address: Address) -> str:
    """The libraries' own words may quote a URL, a header or a key."""
    query = address.signed.partition("?")[2] if address.signed != address else ""
    for secret in (address.login, *address.login.split(":", 1), query):
        words = words.replace(secret, "…").replace(unquote(secret), "…") if len(secret) > 3 else words
    for secret in _secrets(address.options):
        words = words.replace(secret.strip(), "…")
    return re.sub(r"\w+://[^\s'\"]+", lambda url: public_name(url[0]), words)


@contextmanager
def reaching(location: str, specs: Sequence[str], one_of_many: bool = False) -> Iterator[tuple[Any, str]]:
    """The file system of a URL and the path in it, with the credentials of the source that it lies under.

    An object that is gone or archived is an ItemError, and so is a denied one that was found in a listing. Any other
    failure is no file's fault, and stops the work.
    """
    address = address_for(location, specs)
    try:
        options = json.dumps(address.options, sort_keys=True)
        system = _filesystem(origin_of(location), address.login, options, os.getpid())
        if is_web(location):
            yield system, address.signed if address == location else location
        else:
            yield system, system._strip_protocol(_with_login(location, address.login))
    except PagemillError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
        words = _without_secrets(str(cause) or type(cause).__name__, address)[:200]
        raise _own_fault(error, one_of_many) or PagemillError(
            f"Could not read {location} ({words}): check the connection and the credentials, then run again."
        ) from None


@contextmanager
def local_failures(location: str) -> Iterator[None]:
    """A full or failing disk is no page's fault either."""
    try:
        yield
    except OSError as error:
        raise PagemillError(f"Could not read or spool {location} ({error}): check the disk, then run again.") from error
