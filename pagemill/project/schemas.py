"""A dataset's `schema` as it is written: JSON, YAML or a Pydantic class."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PydanticUserError

from pagemill.errors import UsageError
from pagemill.project.yaml_file import YamlFile, read_text
from pagemill.user_code import is_reference, load


def schema_keys(written: Any, root: Path) -> dict[str, Any]:
    """The dataset's `schema` as a JSON Schema, with the class that it was made from."""
    if isinstance(written, str) and is_reference(written):
        return {"schema": schema_of_class(class_named(written, root)), "schema_class": written}
    if isinstance(written, type):
        return {"schema": schema_of_class(_checked(written, written.__name__)), "schema_class": written}
    is_text = isinstance(written, str | Path)
    return {"schema": read_schema(str(written), root) if is_text else _with_null_types(written)}


def read_schema(written: str, root: Path) -> Any:
    """From JSON text, or from a JSON or YAML file."""
    inline, path = written.lstrip().startswith("{"), root / written
    if not inline and path.suffix.lower() in (".yaml", ".yml"):
        return _with_null_types(YamlFile(path, expand=False).data)
    if not inline and path.suffix.lower() == ".py":
        raise UsageError(f"Name the class too, as in {written}:Invoice.")
    try:
        return json.loads(written if inline else read_text(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{'The schema' if inline else path} is not JSON ({error}); mend it.") from error


def class_named(reference: str, root: Path) -> type[BaseModel]:
    return _checked(load(reference, root), reference)


def _checked(found: Any, name: str) -> type[BaseModel]:
    if not (isinstance(found, type) and issubclass(found, BaseModel)):
        raise UsageError(f"{name} is no Pydantic class; derive it from pydantic.BaseModel.")
    return found


def schema_of_class(record_class: type[BaseModel]) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(record_class.model_json_schema()))
    except (PydanticUserError, NameError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise UsageError(f"{record_class.__name__} has no JSON Schema ({cause}); change that field's type.") from error


def _with_null_types(schema: Any) -> Any:
    """YAML reads the null in `type: [string, null]` as a value, where JSON Schema wants its name."""
    if isinstance(schema, list):
        return [_with_null_types(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    mended = {key: _with_null_types(item) for key, item in schema.items()}
    if isinstance(kinds := mended.get("type", ""), list):
        mended["type"] = ["null" if kind is None else kind for kind in kinds]
    elif kinds is None:
        mended["type"] = "null"
    return mended
