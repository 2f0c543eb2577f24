"""Who may see and change a project through the review pages."""

import hashlib
import hmac

from starlette.requests import Request

from pagemill.web.callers import from_another_origin, has_key, names_loopback

COOKIE = "pagemill_review"
LOGIN = "/review/-/login"
STATIC = "/review/-/static"


def session_of(api_key: str) -> str:
    """The cookie is not the key, which may also open the service."""
    return hmac.new(api_key.encode(), b"pagemill review", hashlib.sha256).hexdigest()


def refusal(request: Request, api_key: str | None) -> str | None:
    headers = request.headers
    if api_key is None and not names_loopback(headers):
        return "Without an API key, the review pages answer only at localhost."
    # Dagster's UI, on another port, links here.
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return "The review pages never answer another site's page." if from_another_origin(headers, is_link) else None


def is_admitted(request: Request, api_key: str | None) -> bool:
    if api_key is None or request.url.path == LOGIN or request.url.path.startswith(f"{STATIC}/"):
        return True
    cookie = request.cookies.get(COOKIE, "").encode()
    return has_key(request.headers, api_key) or hmac.compare_digest(cookie, session_of(api_key).encode())
