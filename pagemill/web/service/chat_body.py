"""Checks a chat request. It imports little, as a large one is read in a worker process."""

from typing import Any

from pagemill.gateway import wire
from pagemill.gateway.request import BadRequestError, check_body
from pagemill.web.service.bodies import Received, Unpacker, parse_json, read_body
from pagemill.web.service.refusal import Refusal


def read_chat(models: dict[str, str], extra_bodies: dict[str, dict[str, Any]], received: Received) -> tuple[str, bytes]:
    """The server that the request names, and the body for its gateway, which fills in the model."""
    body = parse_json(read_body(received, Unpacker(received.limits)))
    model = body.pop("model", None) or (next(iter(models)) if len(set(models.values())) == 1 else "")
    if not isinstance(model, str) or model not in models:
        raise Refusal(f"The model `{str(model)[:100]}` does not exist; /v1/models lists those that do.", 404)
    try:
        check_body(body)
    except BadRequestError as error:
        raise Refusal(str(error), error.status) from None
    return models[model], wire.dumps(wire.overlay(extra_bodies.get(models[model], {}), body))
