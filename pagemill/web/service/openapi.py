"""The request bodies of the OpenAPI document. Routes read their own, within limits, so FastAPI cannot infer them."""

from typing import Any

from pydantic import BaseModel

from pagemill.convert.kinds import Kind
from pagemill.sources.media import KINDS
from pagemill.web.service.messages import Document, ExtractRequest, Failure, Question

_BINARY = {"type": "string", "format": "binary"}
_REFERENCE = "#/components/schemas/{model}"
_FAILURES = {
    400: "The request is malformed.",
    401: "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.",
    413: "It is past a limit of size, pixels, pages or items.",
    415: "It is no kind of file that this route reads.",
    422: "The page is unreadable or empty, or the model's server refused it.",
    429: "The queue is full. See Retry-After.",
    502: "The model's reply failed, or its server did.",
    503: "The model is loading or down.",
    504: "The model took too long.",
}


def request_schemas() -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    for model in (ExtractRequest, Document, Question):
        schema = model.model_json_schema(ref_template=_REFERENCE)
        schemas |= schema.pop("$defs", {}) | {model.__name__: schema}
    return schemas


def takes(model: type[BaseModel], failure: type[BaseModel] = Failure) -> dict[str, Any]:
    """The keywords of a route that takes `model` as JSON, a form with a file, or the file alone."""
    raw = [name for name, kind in KINDS.items() if model is ExtractRequest or kind in (Kind.PDF, Kind.IMAGE)]
    texts = [name for name in ("question", "instruction", "id", "url") if name in model.model_fields]
    form = {"type": "object", "properties": {"file": _BINARY} | {name: {"type": "string"} for name in texts}}
    content = {
        "application/json": {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}},
        "multipart/form-data": {"schema": form},
    } | {name: {"schema": _BINARY} for name in raw}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {code: {"model": failure, "description": meaning} for code, meaning in _FAILURES.items()},
    }
