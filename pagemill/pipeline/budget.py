"""Fits a page and its reply into the model's context."""

from dataclasses import replace

from pagemill.convert.settings import MODEL_DPI, MODEL_PIXELS, ScanSettings
from pagemill.errors import UsageError
from pagemill.gateway.client import GatewayClient
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Item, Messages

_TEMPLATE_TOKENS = 64  # room for the chat template, which an estimate does not see
_MOST_CHARACTERS_A_TOKEN = 16
_PIXELS_A_TOKEN = 28 * 28  # as the dearest of the usual models counts
_SQUARE_INCHES = 97  # of A4
_MOST_IMAGES = 16  # in one request


def _prompt(messages: Messages) -> str:
    return "\n".join(message["content"] for message in messages)


def estimate_tokens(text: str) -> int:
    """On the high side: three ASCII characters a token, and a token for every other character."""
    plain = len(text.encode("ascii", "ignore"))
    return plain // 3 + len(text) - plain + _TEMPLATE_TOKENS


def _image_tokens(settings: ScanSettings) -> int:
    """Of a usual page. No server can be asked without sending the image."""
    pixels = _SQUARE_INCHES * (settings.dpi or MODEL_DPI) ** 2
    return min(pixels, settings.max_pixels or MODEL_PIXELS) // _PIXELS_A_TOKEN


class Budget:
    def __init__(self, task: ModelTask, client: GatewayClient, most_characters: int | None = None) -> None:
        self._task, self._client, self._most_characters = task, client, most_characters

    def output_room(self, wanted: int) -> int:
        """The reply never takes more than three quarters of the context."""
        return min(wanted, self._client.info.context_tokens * 3 // 4)

    async def _count(self, item: Item, text: str) -> int:
        messages = self._task.messages(item, text)
        counted = await self._client.count_tokens(messages)
        return estimate_tokens(_prompt(messages)) if counted is None else counted + _TEMPLATE_TOKENS // 4

    def page_groups(self, item: Item, max_tokens: int) -> list[range]:
        """The item's pages in runs that each fit one request."""
        settings, context = self._task.settings, self._client.info.context_tokens
        room = min(context - max_tokens, settings.max_input_tokens or context)
        room -= estimate_tokens(_prompt(self._task.messages(replace(item, pages=()), "")))
        starts, left = [], 0
        for at, page in enumerate(item.pages):
            tokens = _image_tokens(settings) + estimate_tokens(page.text)
            if not starts or tokens > left or at - starts[-1] == _MOST_IMAGES:
                starts.append(at)
                left = room
            left -= tokens
        return list(map(range, starts, [*starts[1:], len(item.pages)]))

    async def narrowed(self, item: Item, text: str, max_tokens: int, context: int | None) -> "Budget":
        """For a `text` that the server has found too long. `context` is its true one, where that has been learned."""
        fitting = len(await self.fit(item, text, min(max_tokens, context // 3), context)) if context else len(text)
        return Budget(self._task, self._client, fitting if fitting < len(text) else len(text) * 3 // 5)

    async def fit(self, item: Item, text: str, max_tokens: int, context: int | None = None) -> str:
        """The longest start of `text` that leaves room for the reply."""
        if item.image or (item.pages and not text) or len(item.pages) > 1:
            return text
        text, context = text[: self._most_characters], context or self._client.info.context_tokens
        for_image = min(_image_tokens(self._task.settings), (context - max_tokens) // 2) if item.pages else 0
        room = min(context - max_tokens - for_image, self._task.settings.max_input_tokens or context)
        item = replace(item, pages=()) if item.pages else item
        # No token is shorter than a byte, so most pages need no counting.
        if len(_prompt(self._task.messages(item, text)).encode(errors="replace")) + _TEMPLATE_TOKENS <= room:
            return text
        text = text[: room * _MOST_CHARACTERS_A_TOKEN]
        fixed = None
        while (tokens := await self._count(item, text)) > room:
            fixed = fixed or await self._count(item, "")
            if fixed >= room:
                raise UsageError(
                    f"The instruction and schema take {fixed:,} of the {room:,} tokens left for input; "
                    "shorten them, lower max_output_tokens, or give the model a longer context."
                )
            text = text[: int(len(text) * 0.98 * (room - fixed) / (tokens - fixed))]
        return text
