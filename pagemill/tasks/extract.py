"""Task extract: a record that meets a JSON Schema, from each page or document."""

import asyncio
import json
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pagemill.gateway.types import Reply, ServerInfo
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.status import Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.field_scores import FieldScorer
from pagemill.tasks.items import Item, Messages, Outcome
from pagemill.tasks.prompt import fill
from pagemill.tasks.schema.decimals import with_exact_decimals
from pagemill.tasks.schema.reply import parse_reply
from pagemill.tasks.settings import TaskSettings
from pagemill.tasks.values.likelihood import value_logprobs
from pagemill.tasks.values.paths import Value, leaves, spell, value_text

if TYPE_CHECKING:
    import pyarrow as pa

    from pagemill.tasks.schema.merge import Found
    from pagemill.tasks.schema.record import Judgement, RecordSchema


class ExtractTask(ModelTask):
    own_keys = (
        *("json_schema", "records_from", "allow_no_record", "min_accuracy", "inferred", "upstream"),
        *("second_read", "templates", "input"),
    )
    needs_schema = True
    merges_parts = True
    scorer_type = FieldScorer

    def __init__(self, settings: TaskSettings) -> None:
        super().__init__(settings)
        if settings.input != "text":
            self.shows_images, self.profile = True, "documents"

    def check_template(self) -> None:
        if self.settings.input != "image":
            super().check_template()

    @cached_property
    def schema(self) -> "RecordSchema":
        from pagemill.tasks.schema.record import RecordSchema

        given = self.settings
        return RecordSchema(given.json_schema or {}, given.records_from, given.allow_no_record, given.decimals)

    @cached_property
    def _slots(self) -> dict[str, str]:
        return {
            "instruction": self.settings.instruction or "Extract the record that this page holds.",
            "schema": json.dumps(self.settings.json_schema, ensure_ascii=False, separators=(",", ":")),
        }

    @cached_property
    def _system(self) -> Messages:
        """All that is the same for every page comes first, so that the server can cache it."""
        usual = "{instruction}\nTake every value from the page. Reply with JSON that meets this schema:\n{schema}"
        if self.settings.allow_no_record:
            usual += '\nIf the page holds no such record, reply {"no_record": true}.'
        system = self.settings.system_prompt or (None if self.settings.prompt_template else usual)
        return [{"role": "system", "content": fill(system, **self._slots)}] if system else []

    def messages(self, item: Item, text: str) -> Messages:
        template = self.settings.prompt_template or "{markdown}"
        if self.shows_images and text and fill(template, markdown="") == template:  # a web page among scans
            template += "\n{markdown}"
        page = fill(template, markdown=text, url=item.url or "", **self._slots)
        if not item.images:
            return [*self._system, {"role": "user", "content": page}]
        images = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in item.images]
        words = {"type": "text", "text": page or self._slots["instruction"]}
        return [*self._system, {"role": "user", "content": [*images, words]}]

    def own_options(self, server: ServerInfo) -> dict[str, Any]:
        formats = {
            "json_schema": {"type": "json_schema", "json_schema": {"name": "record", "schema": self.schema.for_server}},
            "json_object": {"type": "json_object"},
        }
        held = {"response_format": formats[server.structured_output]} if server.structured_output in formats else {}
        return held | {"logprobs": True}

    async def verdict(self, text: str | None, lenient: bool) -> "Judgement":
        return self.schema.judge(text, lenient)

    async def judge(self, reply: Reply, server: ServerInfo) -> Outcome:
        verdict = await self.verdict(reply.content, lenient=server.structured_output != "json_schema")
        outcome = Outcome(verdict.status, verdict.error, verdict.value)
        if verdict.status is Status.VALID:
            outcome.logprobs = value_logprobs(reply)
            if not (reply.content or "").lstrip().startswith(("{", "[")):
                outcome.output = json.dumps(verdict.value)  # Without its fence, so that a valid `output` always parses.
        return outcome

    def reworded(self, server: ServerInfo) -> "ExtractTask | None":
        """It asks for the fields in reverse order, which a schema with one field does not have."""
        schema = _backwards(self.settings.json_schema)
        other = ExtractTask(self.settings.model_copy(update={"json_schema": schema}))
        if other._slots == self._slots:
            return None
        if server.structured_output == "json_schema":  # The grammar alone sets the order, so the prompt can stay.
            other._slots = self._slots
        return other

    async def merge(self, parts: "list[Found]") -> Outcome:
        value, disputes = await asyncio.to_thread(self.schema.merge, parts)
        verdict = await self.verdict(output := json.dumps(value), lenient=False)
        outcome = Outcome(verdict.status, verdict.error, verdict.value, output=output)
        outcome.disputes = [
            {"field": spell(at), "values": [*map(value_text, own)]} for at, own in disputes.items()
        ] or None
        return outcome

    def value_of(self, output: str) -> Any:
        return with_exact_decimals(parse_reply(output, False), output, self.schema.shape)

    def output_of(self, value: Any) -> str:
        return json.dumps(value)

    def values(self, value: Any) -> list[Value]:
        layout = self.schema.layout
        shared = [(column.name, *column.read(value, ())) for column in layout.shared]
        return [
            Value(index, spell((name, *path)), spell((*start, *path)), leaf)
            for index, (element, place) in enumerate(layout.elements(value))
            for name, cell, start in [*((column.name, *column.read(element, place)) for column in layout.own), *shared]
            for path, leaf in leaves(cell)
        ]

    def record_columns(self) -> "list[pa.Field]":
        return self.schema.fields

    def records(self, row: ExtractionRow, capture: CaptureRow) -> list[dict[str, Any]]:
        return self.schema.rows(self.value_of(row.output or ""))


def _backwards(node: Any, keyword: str = "") -> Any:
    if isinstance(node, list):
        return node[::-1] if keyword == "required" else list(map(_backwards, node))
    if not isinstance(node, dict):
        return node
    return {key: _backwards(node[key], key) for key in (reversed(node) if keyword == "properties" else node)}
