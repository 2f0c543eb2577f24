"""Any pixel format to 8-bit grey or RGB, as a reader would see it."""

import numpy as np
from PIL import Image, ImageStat

_PHOTOMETRIC, _ZERO_IS_WHITE = 262, 0


def flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _eight_bit(image)
    if image.has_transparency_data:
        return _on_ground(image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA"))
    if image.mode == "LAB":
        return image.getchannel("L")
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit scan white."""
    values = np.nan_to_num(np.array(image, dtype=np.float32), copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    # Scanners store 10, 12 or 14 bits in 16, and floats run to 1.
    white = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if peak <= top), peak)
    values *= 255 / white
    grey = values.round(out=values).clip(0, 255, out=values).astype(np.uint8)
    inverted = getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _ZERO_IS_WHITE
    return Image.fromarray(255 - grey if inverted else grey)


def _on_ground(image: Image.Image) -> Image.Image:
    """Sparse light marks are light ink, and go on black. All else goes on white."""
    alpha, colours = image.getchannel("A"), image.convert(image.mode[:-1])
    levels = np.flatnonzero(alpha.histogram())
    if levels[0] == 255:
        return colours
    strongest = int(levels[-1])
    visible = ImageStat.Stat(colours.convert("L"), alpha.point([255 * (2 * a > strongest) for a in range(256)]))
    light_ink = 0 < visible.count[0] < image.width * image.height / 2 and visible.mean[0] > 150
    ground = Image.new(colours.mode, image.size, "black" if light_ink else "white")
    ground.paste(colours, mask=alpha)
    return ground
