"""JSON responses. Each family of routes words an error as its own clients expect."""

from typing import Any

from pydantic import BaseModel
from starlette.responses import Response

from pagemill.gateway import wire
from pagemill.web.service.refusal import Refusal

LEGACY_PREFIX = "/v1/api/ai/"
_OPENAI_PREFIXES = ("/v1/chat/", "/v1/models")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}


def json_response(value: Any, code: int = 200) -> Response:
    body = wire.dumps(value.model_dump() if isinstance(value, BaseModel) else value)
    return Response(body, code, _HEADERS.get(code), "application/json")


def refusal_response(path: str, refusal: Refusal) -> Response:
    message, code = str(refusal), refusal.code
    if path.startswith(LEGACY_PREFIX):
        return json_response({"code": code, "message": message, "data": None}, code)
    if path.startswith(_OPENAI_PREFIXES):
        return json_response({"error": {"message": message, "type": refusal.status, "param": None, "code": code}}, code)
    return json_response({"status": refusal.status, "error": message}, code)
