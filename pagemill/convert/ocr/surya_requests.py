"""The requests that Surya takes for one page. Each page goes at its own pace, so many pages' requests mix."""

import asyncio

from pagemill.convert.ocr.asking import PageExchange, step
from pagemill.convert.ocr.page import fuller
from pagemill.convert.ocr.sheet import Ask, Sheet
from pagemill.convert.ocr.surya_steps import cut_blocks, join_blocks, split_page
from pagemill.convert.page_text import Flag, PageText
from pagemill.errors import ItemError
from pagemill.gateway.exchange import Model


async def read_sheet(model: Model, sheet: Sheet, first: Ask) -> PageText:
    if sheet.job.settings.ocr_mode == "page":
        page = await model.run(PageExchange(model, sheet, first, lambda reply: step(split_page, sheet, reply)))
    else:
        page = await _by_blocks(model, sheet, first)
    return fuller(page, sheet.partial_layer)


async def _by_blocks(model: Model, sheet: Sheet, layout: Ask) -> PageText:
    async def block(ask: Ask | None) -> str | None:
        return await model.run(PageExchange(model, sheet, ask, _as_it_is)) if ask else None

    regions, over_cap = await model.run(
        PageExchange(model, sheet, layout, lambda reply: step(cut_blocks, sheet, reply))
    )
    if over_cap:
        sheet.flags.append(Flag.TOO_MANY_BLOCKS)
    # All are awaited even if one fails, so that the good replies are stored for `--retry-failed`.
    replies = await asyncio.gather(*(block(region.ask) for region in regions), return_exceptions=True)
    if failures := [reply for reply in replies if isinstance(reply, BaseException)]:
        raise min(failures, key=lambda failure: isinstance(failure, ItemError))
    read = [(region.label, region.box, reply) for region, reply in zip(regions, replies, strict=True)]
    return await step(join_blocks, sheet, read)


async def _as_it_is(reply: str) -> str:
    return reply
