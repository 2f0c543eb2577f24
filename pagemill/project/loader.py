"""Finds and reads the project file. Every fault is one sentence that names its line."""

import json
import os
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pagemill.errors import UsageError
from pagemill.project.links import check_links
from pagemill.project.model import Project, ProjectSettings, suggestion
from pagemill.project.yaml_file import Place, YamlFile, read_text
from pagemill.tasks.base import ModelTask
from pagemill.tasks.registry import TASKS

FILE_NAME = "pagemill.yaml"


def find_project(path: Path | str | None = None) -> Path:
    given = Path(os.path.abspath(Path(path or os.environ.get("PAGEMILL_PROJECT") or ".").expanduser()))
    if given.is_dir():
        for found in (given / FILE_NAME, *sorted(given.iterdir())):
            if found.name.lower() in (FILE_NAME, "pagemill.yml") and found.is_file():
                return found
        raise UsageError(f"There is no {FILE_NAME} in {given}; run `pagemill init`, or name one with --project.")
    if not given.exists():
        raise UsageError(f"The project file {given} does not exist; check --project or PAGEMILL_PROJECT.")
    return given


def load_project(path: Path | str | None = None) -> Project:
    """Checks all that the file says, but not that its sources, programs and servers are there."""
    file = YamlFile(find_project(path))
    if not isinstance(file.data, dict):
        raise file.error((), "a project file holds the keys `servers` and `datasets`; `pagemill init` writes one.")
    data = _without_nulls(file.data)
    datasets = data.get("datasets")
    for name, dataset in datasets.items() if isinstance(datasets, dict) else ():
        if isinstance(dataset, dict):
            _complete(file, name, dataset, data.get("servers"))
    try:
        settings = ProjectSettings.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the more useful of the two.
        first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise file.error(first["loc"], _explain(first)) from None
    check_links(settings, file)
    root = file.path.parent
    return Project(settings, file.path, root, root / ".pagemill")


def read_schema(written: str, root: Path) -> Any:
    """From JSON text, or from a JSON or YAML file."""
    inline, path = written.lstrip().startswith("{"), root / written
    if not inline and path.suffix.lower() in (".yaml", ".yml"):
        return _with_null_types(YamlFile(path, expand=False).data)
    try:
        return json.loads(written if inline else read_text(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{'The schema' if inline else path} is not JSON ({error}); mend it.") from error


def _without_nulls(value: Any, depth: int = 3) -> Any:
    """A key left empty has its default."""
    if not isinstance(value, dict) or not depth:
        return value
    return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None or depth == 2}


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


def _complete(file: YamlFile, name: str, dataset: dict[str, Any], servers: Any) -> None:
    """Reads the schema in, and gives a dataset the project's only server."""
    if isinstance(schema := dataset.get("schema"), str):
        try:
            dataset["schema"] = read_schema(schema, file.path.parent)
        except UsageError as error:
            raise file.error(("datasets", name, "schema"), str(error)) from error
    elif schema is not None:
        dataset["schema"] = _with_null_types(schema)
    task = TASKS.get(str(dataset.get("task")), ModelTask)
    if issubclass(task, ModelTask) and isinstance(servers, dict) and len(servers) == 1:
        dataset.setdefault("server", next(iter(servers)))


def _keys_at(place: Place) -> list[str]:
    model: Any = ProjectSettings
    for step in place:
        if field := model.model_fields.get(step):
            kinds = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _explain(detail: ErrorDetails) -> str:
    place = detail["loc"]
    key, parent, whole = place[-1], ".".join(map(str, place[:-1])), ".".join(map(str, place))
    message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key `{key}`{parent and f' in {parent}'}; {suggestion(str(key), _keys_at(place[:-1]))}"
        case "missing":
            return f"{parent} needs the key `{key}`."
        case "string_pattern_mismatch" if key == "[key]":
            return f"the name `{place[-2]}` must begin with a letter and hold only letters, digits, _ and -."
        case "model_type" | "dict_type":
            return f"{whole} should hold keys and values."
        case "value_error":
            return f"in {whole}, {message}."
        case _:
            return f"{whole} {message.removeprefix('Input ')}."
