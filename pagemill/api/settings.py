"""The keyword arguments of a call, as a project with one dataset and no file."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pagemill.convert.settings import ScanSettings
from pagemill.errors import UsageError
from pagemill.gateway.engines.defaults import default_model
from pagemill.project.links import dataset_fault
from pagemill.project.loader import explained
from pagemill.project.model import Project, ProjectSettings, suggestion
from pagemill.project.schemas import schema_keys
from pagemill.sources.settings import ReadSettings
from pagemill.stages.preflight import preflight

NAME = "files"
Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Mapping[str, Any]]
_SERVER_KEYS = ("model", "engine", "url", "api_key")
_OF_A_STORE = (
    *("task", "from", "where", "partition_size", "templates", "variants", "schedule", "timezone", "watch", "settle_s"),
    *("gold", "target_accuracy", "min_accuracy", "min_anls", "min_exact_match", "max_cer", "min_valid_share"),
)
_FOR_READING = (*ReadSettings.model_fields, *ScanSettings.model_fields, "converter", "storage_options", *_SERVER_KEYS)
_ONLY_READ = {"task": "extract", "schema": {"type": "object"}}  # the task that reads every kind of file
_IDLE_STOP_S = 5  # for a caller that is killed, and so cannot stop its gateway


def project_of(task: str | None, source: Source, keys: dict[str, Any], state_dir: Path) -> Project:
    """With no `task`, pages of any kind are only read. Raises UsageError for all that can be known before any work."""
    keys = {key: value for key, value in keys.items() if value is not None}
    if unusable := next((key for key in keys if key in _OF_A_STORE), None):
        raise UsageError(f"`{unusable}` has no use in this call; write it in a project file, for `pagemill run`.")
    entries = [source] if isinstance(source, str | os.PathLike | Mapping) else source
    if not task and (unusable := next((key for key in keys if key not in _FOR_READING), None)):
        raise UsageError(f"`to_markdown` takes no `{unusable}`; {suggestion(unusable, _FOR_READING)}")
    dataset = keys | {"source": list(map(_written, entries))} | ({"task": task} if task else _ONLY_READ)
    if not dataset["source"]:
        raise UsageError("The source is an empty list; name a file, a folder, a glob or a URL.")
    if "schema" in dataset:
        dataset |= schema_keys(dataset["schema"], Path.cwd())
    servers = _take_servers(dataset, "server" if task else "ocr")
    try:
        written = {"store": str(state_dir / "store"), "servers": servers, "datasets": {NAME: dataset}}
        settings = ProjectSettings.model_validate(written)
    except ValidationError as error:
        raise UsageError(_about_keys(explained(error)[1])) from None
    if fault := dataset_fault(settings, NAME) if task else None:
        raise UsageError(_about_keys(fault[1]))
    if (server := settings.datasets[NAME].ocr_server) and server not in servers:
        raise UsageError(f"There is no OCR named `{server}`; give a server as a dict of its keys.")
    project = Project(settings, state_dir / "pagemill.yaml", Path.cwd(), state_dir)
    preflight(project, NAME)
    return project


def _written(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _take_servers(dataset: dict[str, Any], own: str) -> dict[str, Any]:
    """Where a project file names a server, a call gives its keys. `model` and its kin are those of `own`."""
    given = {key: dataset.pop(key) for key in _SERVER_KEYS if key in dataset}
    if given or own == "server":
        if not isinstance(more := dataset.get(own, {}), Mapping):
            raise UsageError(f"Give `{own}` as a dict of a server's keys, or leave it out.")
        dataset[own] = {key: _written(value) for key, value in (given | dict(more)).items()}
    servers = {
        key: dict(dataset[key]) for key in ("server", "ocr", "escalate_to") if isinstance(dataset.get(key), Mapping)
    }
    if sum(not (server.get("url") or server.get("gateway")) for server in servers.values()) > 1:
        raise UsageError("A call starts at most one model; give the others a `url`, or use a project file.")
    for key, server in servers.items():
        dataset[key] = key
        server.setdefault("idle_stop_s", _IDLE_STOP_S)
        if key == own and server.get("url") and (secret := os.environ.get("PAGEMILL_API_KEY")):
            server.setdefault("api_key", secret)
        if "model" not in server:
            if key != "server" or server.get("url"):
                raise UsageError("Give `model` too: the name that the server answers to.")
            server["model"], reason = default_model(
                dataset["task"] if dataset.get("input", "text") == "text" else "answer"
            )
            logging.getLogger("pagemill").warning(reason)
    return servers


def _about_keys(sentence: str) -> str:
    """A call has no datasets or servers to speak of."""
    for place in (f"datasets.{NAME}", "servers.server"):
        sentence = sentence.replace(f"in {place}, ", "").replace(f" in {place}", "").replace(f"{place}.", "")
    return f"Check the arguments: {sentence}"
