"""The project file's JSON Schema, for editors. It describes the file as written, which is looser than the classes."""

import re
from typing import Annotated, Any

from pydantic import TypeAdapter

from pagemill.convert.ocr.registry import LOCAL_BACKENDS
from pagemill.gateway.engines.profiles import PROFILES
from pagemill.project.model import Name
from pagemill.tasks.registry import TASKS
from scripts.reference.keys import PARTS, Key, keys_of

Json = dict[str, Any]
_TEXT, _OBJECT = {"type": "string"}, {"type": "object"}
_WORD = {"type": ["string", "number"]}  # The loader takes a number as text.
_UNSET = {"anyOf": [{"type": "null"}, {"type": "string", "pattern": r"\$\{.+\}"}]}  # left empty, or a variable
_LINK = re.compile(r"\[([^\]]+)\]\([^)]+\)")


def _ref(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def _one_or_many(one: Json) -> Json:
    return {"anyOf": [one, {"type": "array", "items": one}]}


def _named(part: str) -> Json:
    return _OBJECT | {"propertyNames": TypeAdapter(Name).json_schema(), "additionalProperties": _ref(part)}


_ENTRY = _OBJECT | {
    "properties": {"url": _TEXT, "path": _TEXT, "storage_options": _OBJECT},
    "additionalProperties": False,
}
_AS_WRITTEN: dict[str, dict[str, Json]] = {
    "project": {"servers": _named("server"), "datasets": _named("dataset"), "cost": _ref("cost")},
    "dataset": {
        "task": {"enum": list(TASKS)},
        "source": _one_or_many({"anyOf": [_WORD, _ENTRY]}),
        "schema": {"type": ["object", "string"]},
        "converter": {"anyOf": [_TEXT | {"examples": ["pagemill", "full", "trafilatura"]}, _ref("converter")]},
        "ocr": _TEXT | {"examples": list(LOCAL_BACKENDS)},
        "before": _TEXT,
        "after": _TEXT,
        "variants": _OBJECT | {"additionalProperties": _ref("dataset")},
    },
    "server": {"profile": {"enum": list(PROFILES)}, "gpus": _one_or_many(_one_or_many(_WORD))},
}


def _loosened(schema: Json) -> Json:
    """One text may stand for a list of them, and a number for a text."""
    if schema in ({"type": "array", "items": _TEXT}, _TEXT):
        return _WORD if schema == _TEXT else _one_or_many(_WORD)
    if "anyOf" in schema:
        return {"anyOf": [_loosened(one) for one in schema["anyOf"]]}
    if schema.get("format") == "password":
        return _WORD
    if schema.get("items") == _TEXT:
        return schema | {"items": _WORD}
    if isinstance(values := schema.get("additionalProperties"), dict):
        return schema | {"additionalProperties": {"anyOf": [_loosened(values), _ref("unset")]}}
    return schema


def _property(part: str, key: Key) -> Json:
    field = key.field
    written = _AS_WRITTEN.get(part, {}).get(key.name)
    if written is None:
        kind = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        written = _loosened(TypeAdapter(kind).json_schema())
    default = {} if key.default is None else {"default": key.default}
    choices = [*written.get("anyOf", [written]), _ref("unset")]
    return {"description": _LINK.sub(r"\1", key.description), **default, "anyOf": choices}


def _part(part: str) -> Json:
    keys = keys_of(part)
    required = [key.name for key in keys if key.field.is_required()]
    properties = {key.name: _property(part, key) for key in keys}
    return (
        _OBJECT
        | {"properties": properties, "additionalProperties": False}
        | ({"required": required} if required else {})
    )


def project_schema() -> Json:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A Pagemill project file"}
    definitions = {part: _part(part) for part in PARTS}
    return head | definitions.pop("project") | {"definitions": definitions | {"unset": _UNSET}}
