"""A loaded project."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import PositiveInt, SecretStr, StringConstraints, ValidationInfo, field_validator

from pagemill.convert.ocr.registry import ocr_backend
from pagemill.convert.settings import RAPIDOCR
from pagemill.errors import UsageError
from pagemill.gateway.engines.settings import Server, ServerSettings
from pagemill.gateway.identity import declared_identity
from pagemill.project.cost import CostSettings
from pagemill.project.dataset import DatasetSettings
from pagemill.settings import Settings
from pagemill.tasks.registry import task_of

BASE = "base"  # the variant that is the dataset as written
# Names become folders, Dagster keys and SQL schemas.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,62}$")]


class ProjectSettings(Settings):
    store: str = "store"
    servers: dict[Name, ServerSettings] = {}
    datasets: dict[Name, DatasetSettings] = {}
    max_concurrent_runs: PositiveInt = 3
    postgres_url: SecretStr | None = None
    celery_broker_url: SecretStr | None = None
    review_url: Annotated[str, StringConstraints(pattern=r"^https?://[^\s/@]+(/\S*)?$")] | None = None
    cost: CostSettings = CostSettings()

    @field_validator("datasets")
    @classmethod
    def _servers_keep_their_names(
        cls, datasets: dict[str, DatasetSettings], info: ValidationInfo
    ) -> dict[str, DatasetSettings]:
        """A project may have named a server so before there was a reader of that name."""
        if RAPIDOCR not in info.data.get("servers", ()):
            return datasets
        return {name: dataset.model_copy(update={"ocr_is_server": True}) for name, dataset in datasets.items()}

    def varied(self, name: str, keys: dict[str, Any]) -> "ProjectSettings":
        """With these keys in place of the dataset's. One that is null has its default."""
        dataset = self.datasets[name]
        fields = DatasetSettings.model_fields
        own = {fields[key].alias or key: getattr(dataset, key) for key in dataset.model_fields_set}
        written = {key: value for key, value in (own | keys).items() if value is not None}
        checked = ProjectSettings.model_validate({"datasets": {name: written}})
        return self.model_copy(update={"datasets": self.datasets | checked.datasets})


def suggestion(word: str, known: Iterable[str]) -> str:
    """How a message about an unknown name ends."""
    known = list(known)
    if near := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean `{near[0]}`?"
    return f"choose from {', '.join(known)}." if known else "there are none yet, so add one."


@dataclass(frozen=True)
class Project:
    settings: ProjectSettings
    file: Path
    root: Path  # relative paths start here
    state_dir: Path

    @property
    def store_url(self) -> str:
        return self.locate(self.settings.store)

    def locate(self, path: str) -> str:
        """An absolute path or URL for what the project file writes."""
        return path if "://" in path else str(self.root / Path(path).expanduser())

    def dataset(self, name: str) -> DatasetSettings:
        if name not in self.settings.datasets:
            raise UsageError(f"{self.file.name} has no dataset `{name}`; {suggestion(name, self.settings.datasets)}")
        return self.settings.datasets[name]

    def varied(self, name: str, keys: dict[str, Any]) -> "Project":
        return replace(self, settings=self.settings.varied(name, keys)) if keys else self

    def origin(self, name: str) -> str:
        """The dataset that reads the source: this one, or the one at the end of its `from`."""
        while upstream := self.dataset(name).upstream:
            name = upstream
        return name

    def filters(self, name: str) -> list[str]:
        """Each `where` between a dataset and its origin."""
        dataset = self.dataset(name)
        return [*self.filters(dataset.upstream), *filter(None, [dataset.where])] if dataset.upstream else []

    def server(self, name: str) -> Server:
        if name not in self.settings.servers:
            raise UsageError(f"{self.file.name} has no server `{name}`; {suggestion(name, self.settings.servers)}")
        return Server(name, self.settings.servers[name], self.root, self.state_dir, self._default_profile(name))

    def identity(self, server: str | None) -> dict[str, Any] | None:
        """What the user wrote of a server that can change its answers."""
        return declared_identity(self.server(server)) if server else None

    def _default_profile(self, server: str) -> str:
        datasets = self.settings.datasets.values()
        profiles = [ocr_backend(dataset).profile for dataset in datasets if dataset.ocr_server == server]
        profiles += [task_of(one).profile for one in datasets if server in (one.server, one.escalate_to)]
        return next((profile for profile in profiles if profile and profile != "text"), "text")
