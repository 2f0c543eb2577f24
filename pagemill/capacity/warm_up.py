"""Made-up pages to warm a server on, so that no measured item is in its caches and even a tiny dataset stays whole."""

import io

from PIL import Image, ImageDraw

from pagemill.convert.images.types import PreparedImage

_SENTENCE = "Notice {}: the reading room opens at nine and closes at five.\n"


def made_up_text(number: int, length: int) -> str:
    sentence = _SENTENCE.format(number)
    return sentence * max(1, length // len(sentence))


def made_up_image() -> PreparedImage:
    page, data = Image.new("L", (1000, 1300), "white"), io.BytesIO()
    text = "".join(map(_SENTENCE.format, range(1, 7)))
    ImageDraw.Draw(page).multiline_text((60, 100), text, "black", spacing=20, font_size=28)
    page.save(data, "PNG")
    return PreparedImage(data.getvalue(), "image/png", *page.size)
