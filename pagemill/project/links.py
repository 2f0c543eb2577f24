"""Checks between the entries of a project file."""

import zoneinfo

from pagemill.convert.ocr.registry import LOCAL_BACKENDS
from pagemill.errors import UsageError
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import ProjectSettings, suggestion
from pagemill.project.yaml_file import YamlFile
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.schema.check import check_schema
from pagemill.user_code import is_reference

_FIXED_BY_ORIGIN = (
    *("converter", "ocr", "languages", "include", "exclude", "keep_columns", "partition_size"),
    *("html_column", "markdown_column", "url_column", "time_column"),
)


def check_links(settings: ProjectSettings, file: YamlFile) -> None:
    spelt: dict[str, str] = {}
    for name in settings.datasets:
        # SQL ignores letter case, and Dagster's names have no dashes.
        if (twin := spelt.setdefault(name.lower().replace("-", "_"), name)) != name:
            raise file.error(("datasets", name), f"`{name}` and `{twin}` are too alike; rename one.")
        if fault := dataset_fault(settings, name):
            raise file.error(("datasets", name, fault[0]), f"in datasets.{name}, {fault[1]}")


def dataset_fault(settings: ProjectSettings, name: str) -> tuple[str, str] | None:
    """The key to blame, and the end of a sentence."""
    dataset = settings.datasets[name]
    return _servers(settings, dataset) or _upstream(settings, name) or _steps(settings, dataset) or _own_keys(dataset)


def _steps(settings: ProjectSettings, dataset: DatasetSettings) -> tuple[str, str] | None:
    for key, step in (("before", dataset.before), ("after", dataset.after)):
        if isinstance(step, str) and not is_reference(step):
            return key, f"`{key}` names a function; write FILE.py:NAME or package.module:NAME."
    if dataset.after and not dataset.asks_model:
        return "after", f"task {dataset.task} has no records, so remove `after`."
    reading = dataset
    while reading.upstream:
        reading = settings.datasets[reading.upstream]
    return ("before", bypass) if (bypass := dataset.bypass(reading)) else None


def _servers(settings: ProjectSettings, dataset: DatasetSettings) -> tuple[str, str] | None:
    if dataset.asks_model and not dataset.server:
        return "server", f"`server` must name an entry of `servers`; {suggestion('', settings.servers)}"
    if not dataset.asks_model and dataset.server:
        return "server", f"task {dataset.task} names its server with `ocr: {dataset.server}`, so remove `server`."
    for key, server in (("server", dataset.server), ("escalate_to", dataset.escalate_to), ("ocr", dataset.ocr_server)):
        if server and server not in settings.servers:
            known = [*settings.servers, *(LOCAL_BACKENDS if key == "ocr" else [])]
            return key, f"there is no server `{server}`; {suggestion(server, known)}"
    if dataset.ocr_mode == "markdown" and not (dataset.ocr_server or dataset.upstream):
        return "ocr_mode", "`ocr_mode: markdown` needs a vision model, so name its server in `ocr`."
    for server in filter(None, (dataset.server, dataset.escalate_to)):
        if dataset.input != "text" and settings.servers[server].profile == "text":
            return "input", f"`profile: text` keeps `{server}` from seeing images; remove that, or write `documents`."
    return None


def _upstream(settings: ProjectSettings, name: str) -> tuple[str, str] | None:
    dataset, path = settings.datasets[name], [name]
    while upstream := settings.datasets[path[-1]].upstream:
        if upstream not in settings.datasets:
            return "from", f"there is no dataset `{upstream}`; {suggestion(upstream, settings.datasets)}"
        if upstream in path:
            return "from", "`from` goes round in a circle; give one of these datasets a `source`."
        if "markdown" not in settings.datasets[upstream].chain:
            return "from", f"`{upstream}` has no Markdown to reuse; name a dataset of task extract or ocr."
        path.append(upstream)
    for key in _FIXED_BY_ORIGIN if dataset.upstream else ():
        if key in dataset.model_fields_set and getattr(dataset, key) != getattr(settings.datasets[path[-1]], key):
            return key, f"`{key}` comes from `{path[-1]}`, so set it there."
    return None


def _own_keys(dataset: DatasetSettings) -> tuple[str, str] | None:
    key = "schema"
    try:
        if dataset.json_schema is not None:
            check_schema(dataset.json_schema, dataset.records_from)
        key = "prompt_template"
        if dataset.asks_model:
            model_task_of(dataset).check_template()
    except UsageError as error:
        return key, str(error)[0].lower() + str(error)[1:]
    if dataset.timezone != "UTC" and dataset.timezone not in zoneinfo.available_timezones():
        return "timezone", f"`{dataset.timezone}` is no time zone; write one such as Europe/Berlin."
    return None
