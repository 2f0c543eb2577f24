"""What a request's headers say of who sent it."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from pagemill.gateway.spawn import is_loopback


def has_key(headers: Headers, api_key: str) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    given = token if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    return hmac.compare_digest(given.strip().encode("latin-1"), api_key.encode())


def names_loopback(headers: Headers) -> bool:
    """Any site can point its own name at 127.0.0.1."""
    try:
        return is_loopback(urlsplit(f"//{headers.get('host', 'localhost')}").hostname or "")
    except ValueError:
        return False


def from_another_origin(headers: Headers, links_pass: bool) -> bool:
    """Any site open in a browser can post to loopback."""
    host = headers.get("host", "localhost")
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        return True
    return not links_pass and headers.get("sec-fetch-site") not in (None, "none", "same-origin")
