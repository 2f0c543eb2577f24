"""A model's reply as a JSON value that can be stored and written out again."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from pagemill.tasks.schema.text import Misfit, Path, brief, storable

MAX_NESTING = 64
_MAX_DIGITS = 400  # past a float's range, and far below where int() gets slow
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class NotJson(Exception):
    pass


@dataclass(frozen=True)
class _Unusable:
    """Stands in for a value while parsing, where its path is not yet known."""

    cause: str


_OUT_OF_RANGE = _Unusable("the number is too large or too small to store")


def _constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


def _integer(literal: str) -> int | _Unusable:
    return int(literal) if len(literal) <= _MAX_DIGITS else _OUT_OF_RANGE


def _float(literal: str) -> float | _Unusable:
    value = float(literal)
    vanished = value == 0 and literal.lower().partition("e")[0].strip("-0.")
    return _OUT_OF_RANGE if vanished or math.isinf(value) else value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        key = storable(key)
        differs = key in found and repr(found[key]) != repr(value)
        found[key] = _Unusable("the key comes twice, with different values") if differs else value
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant, parse_int=_integer, parse_float=_float)


def parse_reply(reply: str | None, lenient: bool) -> Any:
    """Raises NotJson or Misfit."""
    text: str = (reply or "").removeprefix("\ufeff").strip()
    if not text:
        raise NotJson("the reply has no content")
    if lenient and (fenced := _FENCE.fullmatch(text)):
        text = fenced[1]
    try:
        return _cleaned(_DECODER.decode(text), ())
    except RecursionError:
        raise NotJson("the reply nests too deeply to parse") from None
    except ValueError as error:
        if "</think>" in text or text.startswith("<think>"):
            raise NotJson("the reply holds thinking text; turn thinking off on the server") from None
        raise NotJson(brief(f"the reply is not JSON: {error}")) from None


def _cleaned(value: Any, path: Path) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, _Unusable):
        raise Misfit(path, value.cause)
    if len(path) > MAX_NESTING:
        raise Misfit(path[:1], f"the value nests deeper than {MAX_NESTING} levels")
    if isinstance(value, dict):
        return {key: _cleaned(inner, (*path, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned(inner, (*path, index)) for index, inner in enumerate(value)]
    return value
