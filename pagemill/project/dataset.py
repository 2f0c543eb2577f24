"""An entry of `datasets`."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveInt, model_validator

from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.ocr.registry import ocr_backend
from pagemill.settings import Share
from pagemill.sources.settings import SourceEntries, Wanted
from pagemill.tasks.base import ModelTask
from pagemill.tasks.registry import TASKS, TaskName, task_of
from pagemill.tasks.settings import TaskSettings


class DatasetSettings(TaskSettings, SourceEntries):
    task: TaskName = "extract"
    upstream: str | None = Field(None, alias="from")
    where: str | None = None
    partition_size: PositiveInt = 1000
    converter: ConverterSettings = ConverterSettings()

    server: str | None = None
    escalate_to: str | None = None
    templates: bool = False

    # Each is FILE.py:NAME or package.module:NAME, or from Python the thing itself.
    before: str | Callable[..., Any] | None = None
    after: str | Callable[..., Any] | None = None
    schema_class: str | type[BaseModel] | None = None  # the loader sets it where `schema` names a class
    variants: dict[str, dict[str, Any]] = {}

    schedule: str | None = None
    timezone: str = "UTC"
    watch: bool = False
    settle_s: NonNegativeFloat = 30

    min_valid_share: Share = 0.9
    gold: str | None = None

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if bool(self.source) == bool(self.upstream):
            raise ValueError("give either `source` or `from`")
        if self.where and not self.upstream:
            raise ValueError("`where` filters the dataset named in `from`, so add `from`")
        task = task_of(self)
        if task.needs_schema and self.json_schema is None:
            raise ValueError(f"task {self.task} needs a `schema`")
        for name, other in TASKS.items():
            for key in other.own_keys:
                if key not in task.own_keys and getattr(self, key) and self.written([key]):
                    raise ValueError(f"`{type(self).model_fields[key].alias or key}` is for task {name}, so remove it")
        return self

    def bypass(self, reading: "DatasetSettings") -> str | None:
        """Why `before` would not see all that a model is sent. `reading` is the dataset that reads the source."""
        if not self.before:
            return None
        if reading.ocr_server:
            return f"`before` cannot hide anything from the OCR server `{reading.ocr}`; use OCR on this machine."
        if not isinstance(task := task_of(self), ModelTask):
            return f"task {self.task} sends no text to a model, so remove `before`."
        return "`before` sees only text, and here the model is shown images; remove one." if task.shows_images else None

    @property
    def wanted(self) -> Wanted:
        return TASKS[self.task].wanted

    @property
    def chain(self) -> tuple[str, ...]:
        """The tables that each item passes through, in order."""
        return TASKS[self.task].chain

    @property
    def status_table(self) -> str:
        return TASKS[self.task].status_table

    @property
    def asks_model(self) -> bool:
        return TASKS[self.task].asks_model

    @property
    def servers(self) -> list[str]:
        """The servers that it uses, in order."""
        return list(dict.fromkeys(filter(None, (self.ocr_server, self.server, self.escalate_to))))

    @property
    def ocr_server(self) -> str | None:
        return self.ocr if ocr_backend(self).profile else None
