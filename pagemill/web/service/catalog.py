"""Which dataset's settings, and which server, a request is served with."""

from pagemill.convert.settings import TESSERACT
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project, suggestion
from pagemill.web.service.refusal import Refusal


def _bare(task: str, **keys: object) -> DatasetSettings:
    return DatasetSettings.model_validate({"task": task, "source": "requests", **keys})


class Catalog:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._datasets, self._servers = project.settings.datasets, project.settings.servers
        self._surya = [name for name in self._servers if self._profile(name).startswith("surya")]

    def _profile(self, name: str) -> str:
        return self._servers[name].profile or self._project.server(name).default_profile

    def names(self, task: str) -> list[str]:
        return [name for name, dataset in self._datasets.items() if dataset.task == task]

    def dataset(self, name: str, task: str | None = None) -> DatasetSettings:
        known = self.names(task) if task else list(self._datasets)
        if name not in known:
            kind = f"{task} dataset" if task else "dataset"
            raise Refusal(f"The project has no {kind} `{name[:100]}`; {suggestion(name[:100], known)}", 404)
        return self._datasets[name]

    def reading(self, name: str) -> DatasetSettings:
        """The settings that turn this dataset's bytes into text."""
        self.dataset(name)
        return self._datasets[self._project.origin(name)]

    def for_ocr(self, name: str | None = None) -> DatasetSettings:
        """A model where the project has one, and an `ocr` dataset's settings before another's."""
        if name:
            return self.reading(name)
        own = [self._datasets[name] for name in self.names("ocr")]
        chosen = [dataset for dataset in (*own, *self._datasets.values()) if dataset.ocr != TESSERACT]
        surya = (_bare("ocr", ocr=server, ocr_is_server=True) for server in self._surya)
        return [*(dataset for dataset in chosen if dataset.ocr_server), *surya, *own, *chosen, _bare("ocr")][0]

    def for_questions(self, name: str | None) -> DatasetSettings:
        if name := name or next(iter(self.names("answer")), None):
            return self.dataset(name, "answer")
        candidates = [server for server in self._servers if server not in self._surya]
        if not candidates:
            raise Refusal("Questions need a vision model; add one to `servers` in the project file.", 404)
        return _bare("answer", server=min(candidates, key=lambda server: self._profile(server) != "documents"))

    def servers_in_use(self) -> list[str]:
        """These load at the start, and make up readiness. Any other loads when it is first asked for."""
        named = [server for dataset in self._datasets.values() for server in (dataset.server, dataset.ocr_server)]
        used = [*named, self.for_ocr().ocr_server] if any(named) else self._servers
        return [name for name in self._servers if name in used]

    def models(self) -> dict[str, str]:
        """Each name that a chat request may give, with its server."""
        by_model = {
            model: name
            for name, server in reversed(self._servers.items())
            for model in (server.model, server.served_name)
            if model and model not in self._servers
        }
        return {name: name for name in self._servers} | by_model
