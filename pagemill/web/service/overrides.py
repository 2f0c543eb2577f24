"""A caller's own schema. A schema can take very long to check or apply, so both happen in workers that time out."""

import json
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, cast

from pagemill.errors import ItemError, UsageError
from pagemill.pipeline.outcomes import assessed
from pagemill.pipeline.units import Unit
from pagemill.project.dataset import DatasetSettings
from pagemill.status import Status
from pagemill.tasks.extract import ExtractTask
from pagemill.tasks.schema.record import Judgement, RecordSchema
from pagemill.tasks.settings import TaskSettings
from pagemill.web.service.refusal import Refusal
from pagemill.workers import Workers

_TIMEOUT_S = 3
_Key = tuple[str, bool]  # the schema as JSON, and allow_no_record


@lru_cache(maxsize=32)
def _compiled(key: _Key) -> RecordSchema:
    return RecordSchema(json.loads(key[0]), allow_no_record=key[1])


def _prepare(key: _Key) -> Any:
    """The parts of the schema that are safe to use in the service's own process."""
    return SimpleNamespace(shape=_compiled(key).shape, for_server=_compiled(key).for_server, merge=_compiled(key).merge)


def _judge(job: tuple[_Key, str | None, bool]) -> Judgement:
    return _compiled(job[0]).judge(*job[1:])


def _assess(job: tuple[TaskSettings, list[Unit]]) -> list[Unit]:
    task = ExtractTask(job[0])
    task.schema = _compiled((json.dumps(task.settings.json_schema), task.settings.allow_no_record))
    return [assessed(unit, task) for unit in job[1]]


class CallersTask(ExtractTask):
    def __init__(self, dataset: DatasetSettings, schema: str, workers: Workers) -> None:
        super().__init__(dataset.model_copy(update={"json_schema": json.loads(schema), "records_from": None}))
        self._key, self._workers = (schema, dataset.allow_no_record), workers

    async def checked(self) -> "CallersTask":
        try:
            self.schema = cast(RecordSchema, await self._workers.call(_prepare, self._key, _TIMEOUT_S))
        except UsageError as error:
            raise Refusal(str(error)) from None
        except ItemError:
            raise Refusal(f"The schema could not be checked in {_TIMEOUT_S} s; simplify it.") from None
        return self

    async def verdict(self, text: str | None, lenient: bool) -> Judgement:
        try:
            return await self._workers.call(_judge, (self._key, text, lenient), _TIMEOUT_S)
        except ItemError:
            return Judgement(Status.OFF_SCHEMA, error=f"the reply could not be validated in {_TIMEOUT_S} s")

    async def assess(self, units: list[Unit]) -> list[Unit]:
        try:
            return await self._workers.call(_assess, (self.settings, units), _TIMEOUT_S) if units else []
        except ItemError:
            return [unit.with_row(error=unit.row.error or f"no evidence was found in {_TIMEOUT_S} s") for unit in units]
