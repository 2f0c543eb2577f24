"""Surya as an OCR backend."""

import asyncio
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pagemill.convert.ocr.backend import ModelBackend, PageJob
from pagemill.convert.page_text import PageText
from pagemill.convert.settings import ScanSettings
from pagemill.errors import UsageError
from pagemill.workers import shared_workers

if TYPE_CHECKING:
    from pagemill.gateway.exchange import Model


class SuryaBackend(ModelBackend):
    name = profile = "surya"

    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        # New pages wait here and not in the pool, where they would hold up the blocks of pages that have a layout.
        self._beginning = asyncio.Semaphore(shared_workers().size)

    @classmethod
    def check(cls, settings: ScanSettings) -> None:
        if find_spec("surya") is None:
            raise UsageError(
                f"`ocr: {settings.ocr}` needs the surya-ocr package: in Pagemill's folder run "
                "`pip install '.[surya]'`, or `scripts/install-surya.sh` for an environment of its own."
            )

    async def read(self, job: PageJob) -> PageText:
        from pagemill.convert.ocr.surya_requests import read_sheet
        from pagemill.convert.ocr.surya_steps import begin

        async with self._beginning:
            begun = await shared_workers().call(begin, job, job.settings.page_timeout_s)
        return begun if isinstance(begun, PageText) else await read_sheet(self.model, *begun)
