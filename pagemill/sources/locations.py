"""Where a source's name points, and what a failure to reach it means."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from pagemill.errors import ItemError, PagemillError, UsageError

CONNECTIONS = 32
_URL = re.compile(r"([a-zA-Z][\w+.-]+://)(?:[^/?#]*@)?(.*)", re.S)
_SECRET_PARAMETER = re.compile(r"x-amz-|x-goog-|[\w-]*(?:sig|signature|token|key|keyid|secret|password|expires)=", re.I)
_NOT_FOUND = {404, 410, "404", "NoSuchKey"}
# Names are stored and shown, so they lose their credentials. This maps them back, in memory only.
_private_urls: dict[str, str] = {}


def is_remote(name: str) -> bool:
    return "://" in name and _URL.match(name) is not None and not name.startswith("file://")


def is_web(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def public_name(spec: str) -> str:
    """One spelling for each path or URL, free of credentials."""
    match = _URL.match(spec)
    if match is None or not is_remote(spec):
        return os.path.normpath(spec.removeprefix("file://"))
    name = match[1].lower() + match[2]
    if is_web(name) and "?" in name:
        address, query = name.split("?", 1)
        kept = "&".join(part for part in query.split("&") if not _SECRET_PARAMETER.match(part))
        return f"{address}?{kept}" if kept else address
    return name


def remember_credentials(spec: str) -> None:
    """Lets this process read the files under a URL that holds a login or a signature."""
    if is_remote(spec) and (name := public_name(spec)) != spec:
        if is_web(spec):
            _private_urls[name] = spec
        if "@" in (origin := "/".join(spec.split("/", 3)[:3])):
            _private_urls[public_name(origin) + "/"] = origin + "/"


def locate(name: str, root: Path | str) -> str:
    """The absolute, normalised path or URL, free of credentials."""
    name = public_name(name)
    return name if is_remote(name) else os.path.abspath(os.path.join(root, os.path.expanduser(name)))


@lru_cache(maxsize=64)
def _filesystem(origin: str, _process: int) -> Any:
    import fsspec

    options = {}
    if origin.startswith(("s3://", "s3a://")):
        configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})  # pyright: ignore[reportAttributeAccessIssue]
        options = {"config_kwargs": {"max_pool_connections": CONNECTIONS} | configured}
    protocol = origin.split(":")[0]
    try:
        return fsspec.url_to_fs(origin, use_listings_cache=False, **options)[0]
    except ImportError as error:
        package = "pagemill[s3]" if options else "the fsspec package for it"
        raise UsageError(f"Reading {protocol}:// needs one more package: install {package}.") from error
    except ValueError as error:
        raise UsageError(f"{protocol}:// is not a protocol that fsspec knows: check the source.") from error


def filesystem(location: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path in it."""
    origin = "/".join(location.split("/", 3)[:3]) + "/"
    private = _private_urls.get(origin, origin)
    system = _filesystem(private, os.getpid())
    url = _private_urls.get(location) or location.replace(origin, private, 1)
    return system, system._strip_protocol(url)


def _status_of(error: BaseException) -> Any:
    response = getattr(error, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else getattr(error, "status", None)


def _is_gone(error: Exception) -> bool:
    """fsspec also says FileNotFoundError for a web server that is down and for a missing bucket."""
    cause = error.__cause__
    return isinstance(error, FileNotFoundError) and (
        cause is None or isinstance(cause, KeyError | FileNotFoundError) or _status_of(cause) in _NOT_FOUND
    )


@contextmanager
def reaching(location: str) -> Iterator[None]:
    """A remote file that is gone is an ItemError. Any other failure is no file's fault, and stops the work."""
    try:
        yield
    except PagemillError:
        raise
    except Exception as error:
        if _is_gone(error):
            raise ItemError("the file is gone") from None
        cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
        # The libraries' own words may quote the URL with its credentials, so the exception is not chained.
        words = re.sub(r"\w+://[^\s'\"]+", lambda url: public_name(url[0]), str(cause) or type(cause).__name__)
        raise PagemillError(
            f"Could not read {location} ({words[:200]}): check the connection and the credentials, then run again."
        ) from None


@contextmanager
def local_failures(location: str) -> Iterator[None]:
    """A full or failing disk is no page's fault either."""
    try:
        yield
    except OSError as error:
        raise PagemillError(f"Could not read or spool {location} ({error}): check the disk, then run again.") from error
