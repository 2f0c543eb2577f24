"""The store of a project."""

from collections.abc import Callable
from functools import cache

import dagster as dg
from pydantic import Field, PrivateAttr

from pagemill.project.loader import load_project
from pagemill.project.model import Project
from pagemill.stages.work import Work

from . import tags

# A long-lived worker keeps the project file as it was when its command began.
_load_once = cache(load_project)


class StoreResource(dg.ConfigurableResource):
    """The Parquet tables of a project."""

    project_file: str = Field(description="The path of pagemill.yaml.")
    _project: Project | None = PrivateAttr(default=None)
    _works: dict[str, Work] = PrivateAttr(default_factory=dict)

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        if context.run and tags.COMMAND_LINE in context.run.tags:
            self._project = _load_once(self.project_file)

    @property
    def project(self) -> Project:
        self._project = self._project or load_project(self.project_file)
        return self._project

    def work(self, name: str, begin: Callable[[], Work]) -> Work:
        """The steps of one run share it."""
        if name not in self._works:
            self._works[name] = begin()
        return self._works[name]
