"""Who may call the service."""

import hmac
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from pagemill.gateway.spawn import is_loopback
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.responses import LEGACY_PREFIX

# A browser or a load balancer must reach these with no key. They hold nothing of the project.
_OPEN = {"", "/docs", "/openapi.json", "/health", f"{LEGACY_PREFIX}suya_ocr_vllm/health"}


def check_access(method: str, path: str, headers: Headers, api_key: str | None) -> None:
    is_open = method in ("GET", "HEAD") and path.rstrip("/") in _OPEN
    if api_key is None:
        _check_local(headers, is_open)
    elif not (is_open or _has_key(headers, api_key)):
        raise Refusal("Send the service's API key as `Authorization: Bearer KEY`.", 401)


def _has_key(headers: Headers, api_key: str) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    given = token if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    return hmac.compare_digest(given.strip().encode("latin-1"), api_key.encode())


def _check_local(headers: Headers, is_open: bool) -> None:
    """Any site open in a browser here can post to loopback, or point its own name at 127.0.0.1."""
    host = headers.get("host", "localhost")
    same_origin = headers.get("origin") in (None, f"http://{host}")
    same_site = is_open or headers.get("sec-fetch-site") in (None, "none", "same-origin")
    with suppress(ValueError):
        if same_origin and same_site and is_loopback(urlsplit(f"//{host}").hostname or ""):
            return
    raise Refusal("Without an API key, the service answers only at localhost, and never to another site's page.", 403)
