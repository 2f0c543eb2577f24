"""Finds and reads the project file. Every fault is one sentence that names its line."""

import os
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pagemill.errors import UsageError
from pagemill.project.links import check_links, dataset_fault
from pagemill.project.model import BASE, Project, ProjectSettings, suggestion
from pagemill.project.schemas import schema_keys
from pagemill.project.yaml_file import Place, YamlFile
from pagemill.sources.settings import ReadSettings
from pagemill.tasks.base import ModelTask
from pagemill.tasks.registry import TASKS

FILE_NAME = "pagemill.yaml"
_SAME_IN_EVERY_VARIANT = ("source", "from", "where", "gold", "variants", *ReadSettings.model_fields)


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
        raise file.error(*explained(error)) from None
    check_links(settings, file)
    for name, dataset in settings.datasets.items():
        for variant in dataset.variants:
            _check_variant(settings, file, name, variant)
    root = file.path.parent
    return Project(settings, file.path, root, root / ".pagemill")


def explained(error: ValidationError) -> tuple[Place, str]:
    """The place of the first fault in a project's settings, and a sentence about it."""
    # A misspelt key also shows as a missing one, and is the more useful of the two.
    first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    return first["loc"], _explain(first)


def _check_variant(settings: ProjectSettings, file: YamlFile, name: str, variant: str) -> None:
    place, keys = ("datasets", name, "variants", variant), settings.datasets[name].variants[variant]
    if variant == BASE:
        raise file.error(place, f"`{BASE}` is the dataset as it is written, so give this variant another name.")
    if fixed := next((key for key in keys if key in _SAME_IN_EVERY_VARIANT), None):
        raise file.error((*place, fixed), f"all variants are judged on the same items, so none can change `{fixed}`.")
    try:
        fault = dataset_fault(settings.varied(name, keys), name)
    except ValidationError as error:
        where, sentence = explained(error)
        fault = str(where[2]) if where[2:] else "", sentence
    if fault:
        raise file.error((*place, fault[0]), f"in the variant `{variant}`, {fault[1]}")


def _without_nulls(value: Any, depth: int = 3) -> Any:
    """A key left empty has its default."""
    if not isinstance(value, dict) or not depth:
        return value
    return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None or depth == 2}


def _complete(file: YamlFile, name: str, dataset: dict[str, Any], servers: Any) -> None:
    """Reads the schema in, and gives a dataset the project's only server."""
    variants = dataset["variants"] if isinstance(dataset.get("variants"), dict) else {}
    for place, keys in [((), dataset), *((("variants", key), one) for key, one in variants.items())]:
        if isinstance(keys, dict) and keys.get("schema") is not None:
            try:
                keys |= {"schema_class": None} | schema_keys(keys["schema"], file.path.parent)
            except UsageError as error:
                raise file.error(("datasets", name, *place, "schema"), str(error)) from error
    task = TASKS.get(str(dataset.get("task")), ModelTask)
    if task.asks_model and isinstance(servers, dict) and len(servers) == 1:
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
