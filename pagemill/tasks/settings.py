"""The keys of a dataset that say what a model is asked, and what counts as good enough."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, StrictBool

from pagemill.convert.settings import ScanSettings
from pagemill.settings import Share, Strings
from pagemill.sources.settings import ReadSettings

Target = Annotated[float, Field(gt=0, lt=1)]  # No number of labels shows an accuracy of 1.


class TaskSettings(ReadSettings, ScanSettings):
    json_schema: dict[str, Any] | None = Field(None, alias="schema")  # the loader reads a file into it
    instruction: str | None = None
    prompt_template: str | None = None
    system_prompt: str | None = None
    input: Literal["text", "image", "both"] = "text"  # what the model is shown of a PDF or scan
    max_output_tokens: PositiveInt = 1024
    max_input_tokens: PositiveInt | None = None
    extra_body: dict[str, Any] = {}
    records_from: str | None = None
    unit: Literal["document", "page"] = "document"
    allow_no_record: bool = False
    decimals: bool = True  # whether what Pydantic writes for a Decimal gets a decimal column
    inferred: Strings = []

    second_read: StrictBool | Share = False  # or the probability under which a value calls for one
    min_confidence: Share = 0.5
    target_accuracy: Target | dict[str, Target] | None = None
    min_accuracy: dict[str, Share] = {}
    min_anls: Share | None = None
    min_exact_match: Share | None = None
    max_cer: NonNegativeFloat | None = None
