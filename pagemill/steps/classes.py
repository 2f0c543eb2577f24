"""A Pydantic class as a schema: from a reply to an instance, and from an instance back to JSON values."""

import dataclasses
import json
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import to_jsonable_python

from pagemill.steps.calling import StepFailed
from pagemill.tasks.schema.text import brief, place, storable
from pagemill.user_code import blamed


def instance_of(record_class: type[BaseModel], value: Any) -> BaseModel:
    """As JSON, for a strict class takes a date as text only from there."""
    try:
        return record_class.model_validate_json(json.dumps(value))
    except ValidationError as error:
        first = error.errors()[0]
        raised = first.get("ctx", {}).get("error")
        cause = blamed(raised) if isinstance(raised, Exception) else first["msg"]
        raise StepFailed(brief(f"at {place(first['loc'])}: {cause}", 400)) from error
    except (Exception, SystemExit) as error:
        raise StepFailed(brief(blamed(error), 400)) from error


def plain(value: Any) -> Any:
    """In the shape of the schema. `model_dump` would give that of the class's serializers. Raises ValueError."""
    if isinstance(value, RootModel | Enum):
        return plain(value.root if isinstance(value, RootModel) else value.value)
    if isinstance(value, BaseModel):
        names = {name: field.validation_alias for name, field in type(value).model_fields.items()}
        return {_key(name, names.get(name)): plain(inner) for name, inner in value}
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain, sorted(value, key=repr) if isinstance(value, set | frozenset) else value))
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, float):
        return json.loads(json.dumps(value, allow_nan=False))
    return storable(value) if isinstance(value, str) else to_jsonable_python(value)


def _key(name: str, alias: Any) -> str:
    """Of several aliases, the schema shows the first."""
    return next((one for one in getattr(alias, "choices", [alias]) if isinstance(one, str)), name)
