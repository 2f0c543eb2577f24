"""Any vision model as an OCR backend: it writes the page as Markdown."""

from functools import partial

from pagemill.convert.ocr.backend import ModelBackend, PageJob
from pagemill.convert.page_text import PageText


class MarkdownBackend(ModelBackend):
    name, profile = "markdown", "documents"

    async def read(self, job: PageJob) -> PageText:
        from pagemill.convert.ocr.asking import PageExchange, step
        from pagemill.convert.ocr.markdown_steps import begin, finish
        from pagemill.convert.ocr.page import fuller

        info = self.model.info
        begun = await self.begin(partial(begin, info.context_tokens), job)
        if isinstance(begun, PageText):
            return begun
        sheet, ask = begun
        exchange = PageExchange(self.model, sheet, ask, lambda reply: step(finish, sheet, (info.model, reply)))
        return fuller(await self.model.run(exchange), sheet.partial_layer)
