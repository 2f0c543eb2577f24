"""What an OCR backend is: a page's image to blocks."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeVar

from pagemill.blob import Blob
from pagemill.convert.page_text import PageText
from pagemill.convert.settings import ScanSettings
from pagemill.workers import shared_workers

if TYPE_CHECKING:
    from pagemill.gateway.exchange import Model

T = TypeVar("T")
_READER_VERSION = 2  # Raise it when the same file would be read differently.


@dataclass(frozen=True, slots=True)
class PageJob:
    blob: Blob
    page: int
    settings: ScanSettings


class OcrBackend(ABC):
    """Every command imports the backends, so each imports its heavy libraries late."""

    name: ClassVar[str]
    profile: ClassVar[str | None] = None  # of its server; None where it needs none
    width: int  # the pages that it keeps in hand

    @classmethod
    def version(cls) -> str:
        return f"{cls.name}/{_READER_VERSION}"

    @classmethod
    def check(cls, settings: ScanSettings) -> None:
        """Raises a `UsageError` unless this machine can read scans so."""
        return

    @abstractmethod
    async def read(self, job: PageJob) -> PageText:
        """Raises `ItemError` for a page that fails."""


class ModelBackend(OcrBackend):
    """It asks a server, through the inference loop."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        self.width = 2 * model.info.slots  # so that the gateway's queue never runs dry
        # New pages wait here and not in the pool, where they would hold up the replies to pages that have begun.
        self._beginning = asyncio.Semaphore(shared_workers().size)

    async def begin(self, first_step: Callable[[PageJob], T], job: PageJob) -> T:
        async with self._beginning:
            return await shared_workers().call(first_step, job, job.settings.page_timeout_s)
