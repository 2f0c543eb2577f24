"""A schema's regular expressions."""

import re
from functools import lru_cache

import regex

MATCH_TIMEOUT_S = 1.0
_MAX_UNROLLED = 100_000
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL)
# Look-around, named groups, flags, back-references, word boundaries, Unicode classes, and Rust's operators on sets.
_BEYOND_A_GRAMMAR = re.compile(r"\(\?[^:]|\\[1-9bBkpPAZz]|\[[^][]*(--|&&|~~)")


def _unrolled_size(pattern: str) -> int:
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            groups[-1] -= last
            last *= max(1, min(int(token[1][:12]), _MAX_UNROLLED + 1))
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
    return sum(groups)


@lru_cache(maxsize=256)
def compiled(pattern: str) -> "regex.Pattern[str]":
    """Raises ValueError. Unlike `re`, `regex` reads ECMAScript's \\p{L} and (?<name>), and can time out."""
    if _unrolled_size(pattern) > _MAX_UNROLLED:  # It writes counted repeats out in memory.
        raise ValueError(f"it repeats more than {_MAX_UNROLLED:,} times")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None


def enforceable(pattern: str) -> bool:
    """A grammar matches the whole string and JSON Schema any part of it, so they agree only on an anchored pattern."""
    return pattern.startswith("^") and pattern.endswith("$") and not _BEYOND_A_GRAMMAR.search(pattern)
