"""A caller's own schema. A schema can take very long to check or apply, so both happen in workers that time out."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pagemill.errors import ItemError, UsageError
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.types import Reply
from pagemill.pipeline.asker import Asker
from pagemill.project.dataset import DatasetSettings
from pagemill.status import Status
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.schema.record import Judgement, RecordSchema
from pagemill.tasks.tasks import ExtractTask
from pagemill.web.service.refusal import Refusal
from pagemill.workers import Workers

_TIMEOUT_S = 3
_Key = tuple[str, bool]  # the schema as JSON, and allow_no_record


@lru_cache(maxsize=32)
def _compiled(key: _Key) -> RecordSchema:
    return RecordSchema(json.loads(key[0]), allow_no_record=key[1])


def _prepare(key: _Key) -> tuple[dict[str, Any], Any]:
    return _compiled(key).for_server, _compiled(key).merge


def _judge(job: tuple[_Key, str | None, bool]) -> Judgement:
    return _compiled(job[0]).judge(*job[1:])


@dataclass(frozen=True)
class _Unjudged:
    text: str | None


class _Verdicts:
    """Stands in for the `RecordSchema` of a task, with what the workers found."""

    def __init__(self, for_server: dict[str, Any], merge: Any) -> None:
        self.for_server, self.merge = for_server, merge
        self.known: dict[str | None, Judgement] = {}

    def judge(self, text: str | None, lenient: bool = False) -> Judgement:
        """The merged parts of a document are no reply, so they pass here and are judged afterwards."""
        return self.known.get(text) or Judgement(Status.VALID, _Unjudged(text))


class _Dataset(DatasetSettings):
    _verdicts: Any

    def record_schema(self) -> RecordSchema:
        return self._verdicts


class CallersSchema:
    def __init__(self, workers: Workers, key: _Key, dataset: DatasetSettings, verdicts: _Verdicts) -> None:
        self._workers, self._key, self._verdicts = workers, key, verdicts
        settings = _Dataset.model_construct(**dict(dataset) | {"json_schema": json.loads(key[0])})
        settings._verdicts = verdicts
        self._task = ExtractTask(settings)

    @classmethod
    async def checked(cls, workers: Workers, schema: str, dataset: DatasetSettings) -> "CallersSchema":
        key = schema, dataset.allow_no_record
        try:
            return cls(workers, key, dataset, _Verdicts(*await workers.call(_prepare, key, _TIMEOUT_S)))
        except UsageError as error:
            raise Refusal(str(error)) from None
        except ItemError:
            raise Refusal(f"The schema could not be checked in {_TIMEOUT_S} s; simplify it.") from None

    async def ask(self, client: GatewayClient, item: Item) -> Outcome:
        outcome = await Asker(self._task, _JudgingClient(client, self)).ask(item)
        if isinstance(outcome.value, _Unjudged):
            verdict = await self.judge(outcome.value.text, lenient=False)
            outcome.status, outcome.value, outcome.error = verdict.status, verdict.value, verdict.error or outcome.error
        return outcome

    async def judge(self, text: str | None, lenient: bool) -> Judgement:
        if text not in self._verdicts.known:
            try:
                verdict = await self._workers.call(_judge, (self._key, text, lenient), _TIMEOUT_S)
            except ItemError:
                verdict = Judgement(Status.OFF_SCHEMA, error=f"the reply could not be validated in {_TIMEOUT_S} s")
            self._verdicts.known[text] = verdict
        return self._verdicts.known[text]


class _JudgingClient(GatewayClient):
    """Has each reply judged before the inference loop, which cannot wait, asks for the verdict."""

    def __init__(self, client: GatewayClient, schema: CallersSchema) -> None:
        vars(self).update(vars(client))
        self._schema = schema

    async def chat(self, body: dict[str, Any], **options: Any) -> Reply:
        reply = await super().chat(body, **options)
        if not reply.failure:
            await self._schema.judge(reply.content, self.info.structured_output != "json_schema")
        return reply
