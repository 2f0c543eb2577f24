"""The file that `pagemill bench` writes."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from pagemill.errors import UsageError
from pagemill.status import Status
from pagemill.tasks.registry import TaskName

FORMAT, FORMAT_VERSION = "pagemill-bench", 1
MAX_BYTES = 500_000_000
ASKED_ALONE = 16


class _Section(BaseModel):
    # Unknown keys are ignored, so that a later release can add some without a new version.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Prediction(_Section):
    id: str
    source: str  # the page's address, or its file
    status: Status
    output: str | None = None  # the reply; for OCR, the page's Markdown
    error: str | None = None


class Mark(_Section):
    errors: NonNegativeInt
    size: PositiveInt  # its labelled values; for OCR, the characters of its reference


class WarmUp(_Section):
    items: int
    seconds: float


class Provenance(_Section):
    workload_digest: str  # of the items, their content, and every setting that shapes a request
    prompt_digest: str | None
    schema_digest: str | None
    converter: str | None
    prompt_tokens: int
    completion_tokens: int
    request_mode: str
    warm_up: WarmUp
    fresh_process: bool
    server: dict[str, Any]  # its manifest
    pagemill_version: str


class Latency(_Section):
    mean_s: float
    p50_s: float
    p95_s: float
    max_s: float


class Speed(_Section):
    valid_per_s: NonNegativeFloat
    items_per_s: NonNegativeFloat
    valid_per_s_by_part: list[NonNegativeFloat]  # over equal parts of the window
    window_s: PositiveFloat
    steady: bool  # whether the window leaves out the filling and the draining of the slots
    slots: int
    slots_busy: float
    latency: Latency
    peak_running: int | None = None  # as the server itself counts
    peak_gpu_memory_bytes: int | None = None
    joules_per_item: float | None = None


class Bench(Speed):
    format: Literal["pagemill-bench"] = FORMAT
    format_version: Literal[1] = FORMAT_VERSION
    created_at: datetime
    dataset: str
    task: TaskName
    server: str
    items: int
    statuses: dict[str, int]
    notes: list[str] = []
    provenance: Provenance
    request_ids: list[str]  # the frozen sample, in order
    predictions: list[Prediction]
    alone: list[Prediction]  # some of the items again, one at a time
    labelled: dict[str, Mark] = {}  # by capture, where the dataset has labels
    labels_digest: str | None = None


def read_bench(path: Path) -> Bench:
    advice = "give a file that `pagemill bench` wrote."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB; {advice}")
        content = json.loads(path.read_bytes())  # From bytes, it detects a BOM, UTF-16 and UTF-32.
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}); {advice}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON ({error}); {advice}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UsageError(f"{path} is not a bench file; {advice}")
    if (version := content.get("format_version")) != FORMAT_VERSION:
        raise UsageError(f"{path} has format version {version!r:.20}, not {FORMAT_VERSION}; bench again, or upgrade.")
    try:
        return Bench.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"{path} has a wrong `{'.'.join(map(str, first['loc']))}` ({first['msg']}); {advice}"
        ) from error
