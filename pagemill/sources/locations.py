"""Where a source's name points, and the secrets that its name leaves out."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

# An S3 secret may hold slashes. In another URL a colon may also begin a port.
_LOGIN = r"[^/?#]*@|(?:(?<=s3://)|(?<=s3a://))[^/:]*:[^@]*@|[^/?#:\[]*:(?!\d*(?:[/?#]|$))[^@]*@"
_URL = re.compile(rf"([a-z][\w+.-]+://)({_LOGIN})?(.*)", re.S | re.I)
_SECRET_PARAMETER = re.compile(
    r"x-amz-|x-goog-|[\w-]*(?:sig|signature|token|key|keyid|secret|password|expires|auth|jwt|credential)=", re.I
)


def is_remote(name: str) -> bool:
    return "://" in name and _URL.match(name) is not None and not name.startswith("file://")


def is_web(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def is_hidden(part: str) -> bool:
    return part.startswith((".", "~$")) or part == "__MACOSX"


def origin_of(location: str) -> str:
    """The root of a URL's host or bucket."""
    return "/".join(location.partition("?")[0].split("/", 3)[:3]) + "/"


def public_name(spec: str) -> str:
    """One spelling for each path or URL, free of credentials."""
    match = _URL.match(spec)
    if match is None or not is_remote(spec):
        return os.path.normpath(spec.removeprefix("file://"))
    name = match[1].lower() + match[3]
    address, _, query = name.partition("?")
    kept = "&".join(part for part in query.split("&") if not _SECRET_PARAMETER.match(part))
    if is_web(name):
        return f"{address}?{kept}" if kept else address
    return name if kept == query else address  # outside the web, a question mark is a wildcard


def locate(name: str, root: Path | str) -> str:
    """The absolute, normalised path or URL, free of credentials."""
    name = public_name(name)
    return name if is_remote(name) else os.path.abspath(os.path.join(root, os.path.expanduser(name)))


class Address(str):
    """An entry of `source`. As text it is free of secrets, so no message, log or dump can give them away."""

    login: str  # USER:PASSWORD, or empty
    signed: str  # the URL with its whole query
    options: dict[str, Any]

    @classmethod
    def of(cls, spec: str, options: dict[str, Any] | None = None) -> Self:
        if isinstance(spec, cls):
            return spec
        match = _URL.match(spec) if is_remote(spec) else None
        address = cls(public_name(spec) if match else spec)
        address.login = (match[2] or "").removesuffix("@") if match else ""
        address.signed = match[1].lower() + match[3] if match else spec
        address.options = options or {}
        return address


def address_for(location: str, specs: Iterable[str]) -> Address:
    """The entry whose credentials open a URL: of those on its host or bucket, the nearest."""
    near = (Address.of(spec) for spec in specs if origin_of(public_name(spec)) == origin_of(location))

    def nearness(address: Address) -> tuple[bool, int]:
        return address == location, len(os.path.commonprefix([address, location]))  # noqa: RUF071

    return max(near, key=nearness, default=None) or Address.of(location)
