"""An entry of `datasets`."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.settings import TESSERACT, ScanSettings
from pagemill.settings import Share, Strings
from pagemill.sources.settings import ReadSettings

if TYPE_CHECKING:
    from pagemill.tasks.schema.record import RecordSchema

CHAINS = {
    "extract": ("captures", "markdown", "extractions", "records"),
    "answer": ("captures", "extractions", "records"),
    "ocr": ("captures", "markdown"),
}
EXTRACT_ONLY = ("json_schema", "records_from", "allow_no_record", "min_accuracy", "inferred", "upstream")


class DatasetSettings(ReadSettings, ScanSettings):
    source: Strings = []
    upstream: str | None = Field(None, alias="from")
    where: str | None = None
    partition_size: PositiveInt = 1000
    converter: ConverterSettings = ConverterSettings()

    server: str | None = None
    escalate_to: str | None = None
    json_schema: dict[str, Any] | None = Field(None, alias="schema")  # the loader reads a file into it
    instruction: str | None = None
    prompt_template: str | None = None
    system_prompt: str | None = None
    max_output_tokens: PositiveInt = 1024
    max_input_tokens: PositiveInt | None = None
    extra_body: dict[str, Any] = {}
    records_from: str | None = None
    unit: Literal["document", "page"] = "document"
    allow_no_record: bool = False

    schedule: str | None = None
    timezone: str = "UTC"
    watch: bool = False
    settle_s: NonNegativeFloat = 30

    min_valid_share: Share = 0.9
    gold: str | None = None
    min_accuracy: dict[str, Share] = {}
    min_anls: Share | None = None
    min_exact_match: Share | None = None
    max_cer: NonNegativeFloat | None = None
    min_confidence: Share = 0.5
    inferred: Strings = []

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if bool(self.source) == bool(self.upstream):
            raise ValueError("give either `source` or `from`")
        if self.where and not self.upstream:
            raise ValueError("`where` filters the dataset named in `from`, so add `from`")
        if self.task == "extract" and self.json_schema is None:
            raise ValueError("task extract needs a `schema`")
        for key in EXTRACT_ONLY if self.task != "extract" else ():
            if getattr(self, key):
                raise ValueError(f"`{type(self).model_fields[key].alias or key}` is for task extract, so remove it")
        return self

    def record_schema(self) -> "RecordSchema":
        from pagemill.tasks.schema.record import RecordSchema

        return RecordSchema(self.json_schema or {}, self.records_from, self.allow_no_record)

    @property
    def chain(self) -> tuple[str, ...]:
        """The partitioned tables of this dataset, in order."""
        return CHAINS[self.task]

    @property
    def status_table(self) -> str:
        """The table whose statuses say how each item ended."""
        return "markdown" if self.task == "ocr" else "extractions"

    @property
    def servers(self) -> list[str]:
        """The servers that it uses, in order."""
        return list(dict.fromkeys(filter(None, (self.ocr_server, self.server, self.escalate_to))))

    @property
    def ocr_server(self) -> str | None:
        return None if self.ocr == TESSERACT else self.ocr
