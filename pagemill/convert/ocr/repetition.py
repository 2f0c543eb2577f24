"""Telling a model that is stuck from a page that really repeats itself."""

import re

_LONGEST_UNIT = 400
_MOST_LINES = 200  # more than fit on a page
_CLOSING_TAGS = re.compile(r"(?:\s*</\w+>){1,6}\s*$")
_ROW = re.compile(r"<(?:tr|td|th|li)\b")


def is_loop(reply: str, cut_off: bool) -> bool:
    """A stuck model repeats until its tokens run out. One that stopped by itself must have repeated far more."""
    if cut_off:
        return _repeated_unit(reply, times=5, characters=60) is not None
    tail = reply[-20_000:]
    unit = _repeated_unit(tail, times=30, characters=200)
    if unit is None and (closing := _CLOSING_TAGS.search(tail, max(0, len(tail) - 200))):
        unit = _repeated_unit(tail[: closing.start()], times=30, characters=200)
        if unit and (_ROW.search(unit) or ("<br" in unit and reply.count(unit) < _MOST_LINES)):
            return False  # A table or list that was brought to its end.
    return unit is not None and any(map(str.isalnum, unit))  # Dots and dashes are leaders.


def _repeated_unit(text: str, times: int, characters: int) -> str | None:
    """The shortest string of which the text's end is that many copies, and at least that long."""
    for length in range(1, min(_LONGEST_UNIT, len(text) // times) + 1):
        unit = text[-length:]
        if text.endswith(unit * max(times, characters // length)):
            return unit
    return None
