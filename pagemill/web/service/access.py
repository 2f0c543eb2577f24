"""Who may call the service."""

from starlette.datastructures import Headers

from pagemill.web.callers import from_another_origin, has_key, names_loopback
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.responses import LEGACY_PREFIX

# A browser or a load balancer must reach these with no key. They hold nothing of the project.
_OPEN = {"", "/docs", "/openapi.json", "/health", f"{LEGACY_PREFIX}suya_ocr_vllm/health"}


def check_access(method: str, path: str, headers: Headers, api_key: str | None) -> None:
    is_open = method in ("GET", "HEAD") and path.rstrip("/") in _OPEN
    if api_key is None:
        _check_local(headers, is_open)
    elif not (is_open or has_key(headers, api_key)):
        raise Refusal("Send the service's API key as `Authorization: Bearer KEY`.", 401)


def _check_local(headers: Headers, is_open: bool) -> None:
    if not names_loopback(headers) or from_another_origin(headers, links_pass=is_open):
        raise Refusal(
            "Without an API key, the service answers only at localhost, and never to another site's page.", 403
        )
