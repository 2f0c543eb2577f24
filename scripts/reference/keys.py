"""The keys of the project file: types and defaults from the settings' classes, and words from keys.yaml."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pagemill.convert.html.settings import ConverterSettings
from pagemill.gateway.engines.settings import ServerSettings
from pagemill.project.cost import CostSettings
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import ProjectSettings
from scripts.reference.markdown import table

PARTS: dict[str, type[BaseModel]] = {
    "project": ProjectSettings,
    "dataset": DatasetSettings,
    "converter": ConverterSettings,
    "server": ServerSettings,
    "cost": CostSettings,
}
_SET_BY_THE_LOADER = {"schema_class", "ocr_is_server"}
_WORDS = yaml.safe_load(Path(__file__).with_name("keys.yaml").read_text())


@dataclass(frozen=True)
class Key:
    name: str
    section: str
    description: str
    field: FieldInfo

    @property
    def default(self) -> bool | int | float | str | list[str] | None:
        """None where its description says what happens without it."""
        value = self.field.default
        return value if isinstance(value, bool | int | float | str | list) and value != [] else None


def keys_of(part: str) -> list[Key]:
    fields = {field.alias or name: field for name, field in PARTS[part].model_fields.items()}
    described = {name: (section, text) for section, keys in _WORDS[part].items() for name, text in keys.items()}
    if odd := (fields.keys() ^ described.keys()) - _SET_BY_THE_LOADER:
        raise ValueError(f"scripts/reference/keys.yaml and {PARTS[part].__name__} differ in {sorted(odd)}")
    return [Key(name, section, text.strip(), fields[name]) for name, (section, text) in described.items()]


def _default(key: Key) -> str:
    if key.default is None:
        return "required" * key.field.is_required()
    return "`" + json.dumps(key.default).replace('"', "") + "`"


def keys_page() -> Iterator[str]:
    yield from ("# The project file", _WORDS["introduction"].strip())
    for part in PARTS:
        keys = keys_of(part)
        for section in _WORDS[part]:
            rows = ([f"`{key.name}`", _default(key), key.description] for key in keys if key.section == section)
            yield from (f"## {section}", table(["key", "default", "meaning"], rows))
