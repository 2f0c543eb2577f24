"""A reply's tokens: how likely each was, and where it stands in the reply's text."""

import re
from itertools import accumulate
from typing import Any

LOWEST_LOGPROB = -9999.0  # JSON has no infinity
_DECIMALS = 6  # More would double a stored reply.
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def logprobs_of(steps: Any) -> list[float] | None:
    """None where the server's list cannot be read, which is no reason to lose the reply."""
    try:
        return [round(max(LOWEST_LOGPROB, step["logprob"]), _DECIMALS) for step in steps] or None
    except (LookupError, TypeError):
        return None


def token_ends(steps: list[dict[str, Any]], content: str) -> list[int] | None:
    """For each token, the offset in `content` just past the last character that it has a part in.

    Tokens outside the content, such as reasoning and the end token, have no width.
    """
    for read in (_by_text, _by_bytes):
        try:
            text, ends = read(steps)
        except (LookupError, TypeError, ValueError):
            continue
        if (start := 0 if text.startswith(content) else text.rfind(content)) >= 0:
            size = len(content)
            return [0 if end < start else end - start if end - start < size else size for end in ends]
    return None


def _by_text(steps: list[dict[str, Any]]) -> tuple[str, list[int]]:
    """vLLM gives an empty text until a character is whole, and then all that it has held back."""
    texts = [step["token"] for step in steps]
    text, ends = "".join(texts), list(accumulate(map(len, texts)))
    for index in reversed([index for index, token in enumerate(texts[:-1]) if not token]):
        if split := _BEYOND_ASCII.search(text, ends[index], ends[index + 1]):
            ends[index] = split.end()
    return text, ends


def _by_bytes(steps: list[dict[str, Any]]) -> tuple[str, list[int]]:
    """OpenAI and llama.cpp spell a part of a character only in `bytes`."""
    pieces = [bytes(iter(step["bytes"] or ())) for step in steps]
    begun = (len(piece.translate(None, _CONTINUATION_BYTES)) for piece in pieces)
    return b"".join(pieces).decode(), list(accumulate(begun))
