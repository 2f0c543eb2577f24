"""A task says only how an item becomes a request, and how a reply is judged."""

import json
import math
import re
from typing import Any

from pagemill.gateway.types import Reply, ServerInfo
from pagemill.project.dataset import DatasetSettings
from pagemill.status import Status
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.prompt import fill
from pagemill.tasks.schema.text import storable

PROMPT_VERSION = "1"
Messages = list[dict[str, Any]]
_ANSWER_TOKENS = 128
# Models end even a one-word answer as a sentence. That of "U.S.", "Jr." or "Inc." belongs to the answer.
_FULL_STOP = re.compile(r"(?:(?<=[^\W\d_]{3})|(?<=[\d%)]))(?<!\bInc)(?<!\bLtd)(?<!\bCorp)(?<!\betc)\.$")
_SAMPLING = {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}


class ExtractTask:
    def __init__(self, dataset: DatasetSettings) -> None:
        self.dataset, self.max_output_tokens = dataset, dataset.max_output_tokens
        self.schema = dataset.record_schema()
        self._slots = {
            "instruction": dataset.instruction or "Extract the record that this page holds.",
            "schema": json.dumps(dataset.json_schema, ensure_ascii=False, separators=(",", ":")),
        }
        # All that is the same for every page comes first, so that the server can cache it.
        usual = "{instruction}\nTake every value from the page. Reply with JSON that meets this schema:\n{schema}"
        if dataset.allow_no_record:
            usual += '\nIf the page holds no such record, reply {"no_record": true}.'
        self._system = dataset.system_prompt or (None if dataset.prompt_template else usual)

    def messages(self, item: Item, text: str) -> Messages:
        page = fill(self.dataset.prompt_template or "{markdown}", markdown=text, url=item.url or "", **self._slots)
        system = [{"role": "system", "content": fill(self._system, **self._slots)}] if self._system else []
        return [*system, {"role": "user", "content": page}]

    def options(self, server: ServerInfo) -> dict[str, Any]:
        formats = {
            "json_schema": {"type": "json_schema", "json_schema": {"name": "record", "schema": self.schema.for_server}},
            "json_object": {"type": "json_object"},
        }
        shape = {"response_format": formats[server.structured_output]} if server.structured_output in formats else {}
        return _SAMPLING | shape | self.dataset.extra_body

    def judge(self, reply: Reply, server: ServerInfo) -> Outcome:
        verdict = self.schema.judge(reply.content, lenient=server.structured_output != "json_schema")
        outcome = Outcome(verdict.status, verdict.error, verdict.value)
        if verdict.status is Status.VALID and not (reply.content or "").lstrip().startswith(("{", "[")):
            outcome.output = json.dumps(verdict.value)  # Without its fence, so that a valid `output` always parses.
        return outcome


class AnswerTask:
    def __init__(self, dataset: DatasetSettings) -> None:
        self.dataset = dataset
        self.max_output_tokens = output_limit(dataset)

    def messages(self, item: Item, text: str) -> Messages:
        instruction = self.dataset.instruction or "Answer with a single word or phrase from the document."
        question = fill(
            self.dataset.prompt_template or "{question}\n{instruction}", question=text, instruction=instruction
        )
        image = [{"type": "image_url", "image_url": {"url": item.image.data_url}}] if item.image else []
        system = [{"role": "system", "content": self.dataset.system_prompt}] if self.dataset.system_prompt else []
        return [*system, {"role": "user", "content": [*image, {"type": "text", "text": question}]}]

    def options(self, server: ServerInfo) -> dict[str, Any]:
        return _SAMPLING | {"logprobs": True} | self.dataset.extra_body

    def judge(self, reply: Reply, server: ServerInfo) -> Outcome:
        answer = _FULL_STOP.sub("", storable(reply.content or "").strip())
        if not answer or "<think>" in answer or "</think>" in answer:
            return Outcome(Status.OFF_SCHEMA, "the reply is thinking text" if answer else "the reply holds no answer")
        confidence = min(1.0, math.exp(min(0.0, sum(reply.logprobs)))) if reply.logprobs else None
        return Outcome(Status.VALID, value=answer, output=answer, confidence=confidence)


Task = ExtractTask | AnswerTask


def output_limit(dataset: DatasetSettings) -> int:
    usual = dataset.task == "answer" and "max_output_tokens" not in dataset.model_fields_set
    return _ANSWER_TOKENS if usual else dataset.max_output_tokens


def task_for(dataset: DatasetSettings) -> Task:
    return AnswerTask(dataset) if dataset.task == "answer" else ExtractTask(dataset)
