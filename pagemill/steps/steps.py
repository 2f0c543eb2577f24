"""A dataset's steps. Each is loaded when it is first needed."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from pagemill.digest import digest
from pagemill.errors import UsageError
from pagemill.project.dataset import DatasetSettings
from pagemill.project.schemas import class_named, schema_of_class
from pagemill.steps.calling import Step
from pagemill.tasks.registry import model_task_of
from pagemill.user_code import version

if TYPE_CHECKING:
    from pagemill.steps.finishing import Finisher


class Steps:
    def __init__(self, dataset: DatasetSettings, root: Path) -> None:
        self._dataset, self._root = dataset, root

    @cached_property
    def before(self) -> Step | None:
        return Step("before", self._dataset.before, self._root) if self._dataset.before else None

    @cached_property
    def finisher(self) -> "Finisher | None":
        """None where a reply's records are as the model wrote them."""
        dataset = self._dataset
        if not (dataset.after or dataset.schema_class):
            return None
        from pagemill.steps.finishing import Finisher

        after = Step("after", dataset.after, self._root) if dataset.after else None
        return Finisher(model_task_of(dataset), self._record_class(), after)

    def _record_class(self) -> type[BaseModel] | None:
        if not isinstance(given := self._dataset.schema_class, str):
            return given
        found = class_named(given, self._root)
        if schema_of_class(found) != self._dataset.json_schema:
            raise UsageError(f"The fields of {given} are not those of the stored tables; `pagemill run` takes them up.")
        return found

    def check(self) -> None:
        """Raises UsageError for a step that cannot be loaded."""
        _ = self.before, self.finisher

    def stamped(self, stamp: str, step: str) -> str:
        """For a stage's `inputs`: with the code of the class and of this step. With neither, it is unchanged."""
        given: list[Any] = [self._dataset.schema_class, getattr(self._dataset, step)]
        versions = [version(one, self._root) for one in given if isinstance(one, str)]
        return digest(stamp, versions) if versions else stamp
