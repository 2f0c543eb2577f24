"""What the letters of symbol fonts look like, as `m` in Symbol is the µ of a dose."""

_SYMBOL = {
    **dict(zip("abcdefghiklmnopqrstuwxyz", "αβχδεφγηικλµνοπθρστυωξψζ", strict=True)),
    **dict(zip("DFGLPQSWXY", "ΔΦΓΛΠΘΣΩΞΨ", strict=True)),
    **dict(zip("-\xa3\xa5\xae\xb3\xb4\xb7\xb8\xb9\xbb", "−≤∞→≥×•÷≠≈", strict=True)),
}
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(zip("oqx\xa8\xfb\xfc\xfd\xfe", "☐☐☒☐✗✓☒☑", strict=True)),
    "wingdings 2": dict(zip("OPQRST\xa3", "✗✓☒☑☒☒☐", strict=True)),
}
_PRIVATE_PAGE = range(0xF000, 0xF100)  # Word moves a symbol font's letters there.


def as_drawn(text: str, font: str | None) -> str | None:
    """None in a font of ordinary letters. A pictogram that means nothing to us becomes a space."""
    if (signs := _FONTS.get((font or "").lower())) is None:
        return None
    letters = (chr(ord(one) & 0xFF) if ord(one) in _PRIVATE_PAGE else one for one in text)
    return "".join(signs.get(one, one if signs is _SYMBOL or one > "\xff" else " ") for one in letters)
