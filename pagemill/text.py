"""Text that any table can hold."""


def storable(text: str) -> str:
    """Half a surrogate pair, which UTF-8 cannot spell, becomes the replacement character."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
