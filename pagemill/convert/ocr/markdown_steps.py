"""The steps of having a vision model write a page as Markdown. Each runs in a worker process."""

from pagemill.convert.images.prepare import encode
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.markup import page_markdown
from pagemill.convert.ocr.sheet import NO_TEXT, Ask, Sheet, upright_sheet
from pagemill.convert.page_text import Block, PageText
from pagemill.errors import ItemError
from pagemill.status import Status

PROMPT = (
    "Transcribe this page as Markdown, in reading order. Copy every word and figure exactly as it is written. "
    "Write tables as Markdown tables and formulas as LaTeX. Reply with the page's text and nothing else."
)
_PAGE_TOKENS = 8192
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


def begin(context_tokens: int, job: PageJob) -> PageText | tuple[Sheet, Ask]:
    """The finished page if it needs no model, and otherwise its request."""
    if isinstance(found := upright_sheet(job), PageText):
        return found
    (sheet, image), settings = found, job.settings
    prompt = PROMPT if settings.ocr_prompt is None else settings.ocr_prompt
    tokens = settings.ocr_max_tokens or min(_PAGE_TOKENS, context_tokens // 2)
    return sheet, Ask(encode(image, settings), prompt, tokens, tokens, options=_NO_THINKING)


def finish(work: tuple[Sheet, tuple[str, str]]) -> PageText:
    """Takes the model's name and its reply. It tells no places, so the page is one block."""
    sheet, (model, reply) = work
    if not (markdown := page_markdown(reply)):
        raise ItemError(NO_TEXT, Status.OFF_SCHEMA)
    whole = Block("Text", (0, 0, *sheet.size), markdown)
    return PageText.of(sheet.job.page, f"markdown {model}", sheet.size, [whole], sheet.flags, sheet.rotation)
