"""A dataset's definition: the settings that its tables depend on, and a fingerprint for each table.

Only what the user wrote is fingerprinted, never a default or a version, so an upgrade redoes nothing unasked.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from pagemill.convert.html.choice import converter_fingerprint
from pagemill.convert.settings import ScanSettings
from pagemill.digest import digest
from pagemill.gateway.engines.settings import IDENTITY_KEYS
from pagemill.gateway.identity import declared_identity
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.sources.settings import ReadSettings
from pagemill.store.dataset import DatasetStore
from pagemill.store.footer import FORMAT_VERSION, check_format

_SCAN_KEYS = tuple(key for key in ScanSettings.model_fields if key not in ("ocr", "pdf_password", "page_timeout_s"))
_IMAGE_KEYS = ("image_format", "jpeg_quality", "dpi", "max_pixels")
_TABLE_KEYS = {
    "captures": tuple(ReadSettings.model_fields),
    "markdown": _SCAN_KEYS,
    "extractions": (
        *("upstream", "where", "json_schema", "instruction", "prompt_template", "system_prompt"),
        *("max_input_tokens", "extra_body", "unit", "allow_no_record"),
    ),
    "records": ("records_from",),
    "review": (),
}
_SERVER_KEYS = ("ocr", "server", "escalate_to")
# These are kept for a running backfill too, though a change in them updates files in place.
_OTHER_KEYS = ("converter", "max_output_tokens", "inferred", "min_confidence")
_PINNED_KEYS = {*(key for keys in _TABLE_KEYS.values() for key in keys), *_SERVER_KEYS, *_OTHER_KEYS}


@dataclass(frozen=True)
class Definition:
    parts: dict[str, dict[str, str]]  # for each table in order, the digest of each setting that it depends on
    settings: dict[str, Any]
    servers: dict[str, dict[str, Any]]
    generation: int = 1
    backfills: list[str] = field(default_factory=list)  # the latest that have started under it or an earlier one

    @property
    def tables(self) -> dict[str, str]:
        """Each table's fingerprint takes in those of the tables before it."""
        fingerprints, last = {}, ""
        for table, parts in self.parts.items():
            fingerprints[table] = last = digest(last, table, sorted(parts.items()))
        return fingerprints

    def changed_tables(self, earlier: "Definition") -> list[str]:
        before = earlier.tables
        return [table for table, fingerprint in self.tables.items() if before.get(table) != fingerprint]

    def changed_keys(self, earlier: "Definition") -> list[str]:
        ours, theirs = (
            {pair for parts in definition.parts.values() for pair in parts.items()} for definition in (self, earlier)
        )
        return sorted({key for key, _ in ours ^ theirs})

    def same_as(self, other: "Definition") -> bool:
        return (self.parts, self.settings, self.servers) == (other.parts, other.settings, other.servers)


def _written(settings: BaseModel, keys: Any) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(keys), exclude_defaults=True, by_alias=True)


def define(project: Project, name: str, origin: Definition | None = None) -> Definition:
    """The definition that the project file gives. For a dataset with `from`, `origin` is that of its Markdown."""
    dataset = project.dataset(name)
    owned = [table for table in (*dataset.chain, "review") if not (origin and table in ("captures", "markdown"))]
    parts = {table: _written(dataset, _TABLE_KEYS[table]) for table in owned}

    def model(server: str | None) -> Any:
        return declared_identity(project.server(server)) if server else None

    if "markdown" in parts:
        parts["markdown"] |= {
            "converter": converter_fingerprint(dataset.converter, project.root) if dataset.task == "extract" else None,
            "ocr": model(dataset.ocr_server),
            "pdf_password": bool(dataset.pdf_password) or None,
        }
    if "extractions" in parts:
        parts["extractions"] |= {"model": model(dataset.server), "escalate_to": model(dataset.escalate_to)}
        parts["extractions"] |= _written(dataset, _IMAGE_KEYS if dataset.task == "answer" else ())
        if origin:
            parts["extractions"] |= {"where": project.filters(name) or None, "markdown": origin.tables["markdown"]}
    return Definition(
        {
            table: {key: digest(value) for key, value in part.items() if value is not None}
            for table, part in parts.items()
        },
        dataset.model_dump(mode="json", include=_PINNED_KEYS, exclude_unset=True, by_alias=True),
        {server: _written(project.server(server).settings, IDENTITY_KEYS) for server in dataset.servers},
    )


def pinned(project: Project, name: str, definition: Definition) -> Project:
    """The project with this dataset, and its models, as the definition has them. Addresses and secrets stay live."""
    settings, servers = dict(definition.settings), dict(project.settings.servers)
    live = project.dataset(name)
    for key in _SERVER_KEYS:
        if settings.get(key) in definition.servers and settings[key] not in servers:  # It has been renamed since.
            settings[key] = getattr(live, key)
    for server in servers.keys() & definition.servers.keys():
        rest = servers[server].model_dump(exclude=set(IDENTITY_KEYS), exclude_unset=True)
        servers[server] = type(servers[server]).model_validate(rest | definition.servers[server])
    rest = live.model_dump(exclude=_PINNED_KEYS, exclude_unset=True, by_alias=True)
    datasets = project.settings.datasets | {name: DatasetSettings.model_validate(rest | settings)}
    return replace(project, settings=project.settings.model_copy(update={"datasets": datasets, "servers": servers}))


def _file(store: DatasetStore, generation: int | None) -> str:
    return store.place("definition.json", generation)


def stored_definition(store: DatasetStore, generation: int | None = None) -> Definition | None:
    stored = store.files.read_json(_file(store, generation))
    if stored is None:
        return None
    check_format(stored.pop("format_version"), store.files.url(_file(store, generation)))
    return Definition(**stored)


def save_definition(store: DatasetStore, definition: Definition, generation: int | None = None) -> None:
    store.files.write_json(_file(store, generation), {"format_version": FORMAT_VERSION, **asdict(definition)})
