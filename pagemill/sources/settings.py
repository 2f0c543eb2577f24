"""The keys of a dataset that say how its source is read."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Annotated, Any

from pydantic import Field, PositiveInt, ValidationInfo, WrapValidator, field_validator

from pagemill.settings import Settings, Strings
from pagemill.sources.locations import Address


class Wanted(Enum):
    """What a task takes from a source."""

    PAGES = auto()  # of any kind
    SCANS = auto()  # images and PDFs
    QUESTIONS = auto()  # about images and PDFs


class ReadSettings(Settings):
    task: str = "extract"
    include: Strings = []
    exclude: Strings = []
    html_column: str | None = None
    markdown_column: str | None = None
    image_column: str | None = None
    question_column: str | None = None
    url_column: str | None = None
    time_column: str | None = None
    keep_columns: Strings = []
    questions: Strings = []
    max_page_bytes: PositiveInt = 20_000_000
    max_document_bytes: PositiveInt = 1_000_000_000

    @property
    def wanted(self) -> Wanted:
        """A dataset's is its task's."""
        return Wanted.PAGES


def _keep_address(entry: Any, as_text: Callable[[Any], str]) -> str:
    return entry if isinstance(entry, Address) else as_text(entry)


class SourceEntries(Settings):
    """Where the files are. None of it is in a fingerprint, and each entry keeps its secrets to itself."""

    storage_options: dict[str, Any] = Field({}, repr=False, exclude=True)
    source: list[Annotated[str, WrapValidator(_keep_address)]] = []

    @field_validator("source", mode="before")
    @classmethod
    def _as_addresses(cls, source: Any, info: ValidationInfo) -> Any:
        def address(entry: Any) -> Any:
            keys = dict(entry) if isinstance(entry, dict) else {"url": entry}
            options = keys.pop("storage_options", None) or info.data.get("storage_options", {})
            if list(keys) not in (["url"], ["path"]) or not isinstance(options, dict):
                raise ValueError("an entry is a path or a URL, or has the keys `url` and `storage_options`")
            [spec] = keys.values()
            return Address.of(spec, options) if isinstance(spec, str) else spec

        return list(map(address, source if isinstance(source, list | tuple) else [source]))
