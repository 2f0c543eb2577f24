"""Telling a scanned page from the photos and logos that a crawl holds."""

import io

_SHORTEST_SIDE, _SHORTEST_LONG_SIDE = 200, 600
_MOST_PIXELS = 40_000_000


def looks_like_paper(body: bytes) -> bool:
    """Large, nearly colourless and mostly light, with thin marks: seen from afar, text is grey and never black."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(body), formats=["PNG", "JPEG", "WEBP"]) as image:
            if min(image.size) < _SHORTEST_SIDE or max(image.size) < _SHORTEST_LONG_SIDE:
                return False
            image.draft("RGB", (256, 256))
            if image.width * image.height > _MOST_PIXELS:
                return image.mode in ("1", "L")
            small = image.convert("RGBA").resize((48, 48), Image.Resampling.BOX)
    except Exception:  # Pillow raises many kinds, and a broken picture in a crawl is no page
        return False
    _, colour, light = (band.histogram() for band in small.convert("RGB").convert("HSV").split())
    pixels = small.width * small.height
    return (
        small.getchannel("A").histogram()[255] == pixels
        and sum(colour[64:]) < 0.05 * pixels
        and sum(light[160:]) > 0.7 * pixels
        and sum(light[:64]) < 0.03 * pixels
    )
