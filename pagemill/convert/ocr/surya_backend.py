"""Surya as an OCR backend."""

from importlib.util import find_spec

from pagemill.convert.ocr.backend import ModelBackend, PageJob
from pagemill.convert.page_text import PageText
from pagemill.convert.settings import ScanSettings
from pagemill.errors import UsageError


class SuryaBackend(ModelBackend):
    name = profile = "surya"

    @classmethod
    def check(cls, settings: ScanSettings) -> None:
        if find_spec("surya") is None:
            raise UsageError(
                f"`ocr: {settings.ocr}` needs the surya-ocr package: in Pagemill's folder run "
                "`pip install '.[surya]'`, or `scripts/install-surya.sh` for an environment of its own. "
                "For any other vision model, write `ocr_mode: markdown`."
            )

    async def read(self, job: PageJob) -> PageText:
        from pagemill.convert.ocr.surya_requests import read_sheet
        from pagemill.convert.ocr.surya_steps import begin

        begun = await self.begin(begin, job)
        return begun if isinstance(begun, PageText) else await read_sheet(self.model, *begun)
