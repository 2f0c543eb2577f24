"""Reads a JavaScript literal as data. It evaluates nothing: what is no literal becomes None."""

import json
import re
from decimal import Decimal
from typing import Any

# Numbers stay as written: 19.90 must not become 19.9.
JSON = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None)

_TOKEN = re.compile(
    r"""\s*+(?:(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""
    r"|(?P<number>-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)|(?P<word>![01]|[\w$]+)|(?P<sign>\S))",
    re.S,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_CONSTANTS = {"true": True, "!0": True, "false": False, "!1": False}
_CONTROLS = dict(zip("ntrbf", "\n\t\r\b\f", strict=True))
_CLOSING = {"{": "}", "[": "]", "(": ")"}
_MAX_TOKENS = 300_000


class Literal:
    """Raises `ValueError` or `RecursionError` for what it cannot follow."""

    def __init__(self, source: str, start: int, variables: dict[str, Any] | None = None) -> None:
        self._source, self.end = source, start
        self._variables = _CONSTANTS | (variables or {})
        self._tokens_left = _MAX_TOKENS

    def read(self) -> Any:
        kind, token = self._next()
        if token in _CLOSING and kind == "sign":
            return self._collection(token)
        if kind == "string":
            return _unescaped(token[1:-1])
        if kind == "number":
            return f"{Decimal(token):f}"
        return self._variables.get(token)

    def _next(self) -> tuple[str | None, str]:
        match = _TOKEN.match(self._source, self.end)
        self._tokens_left -= 1
        if not match or self._tokens_left < 0:
            raise ValueError("the literal does not end")
        self.end = match.end()
        return match.lastgroup, match[0].lstrip()

    def _peek(self) -> str:
        match = _TOKEN.match(self._source, self.end)
        return match[0].lstrip() if match else ""

    def _collection(self, opening: str) -> Any:
        closing, keys, values = _CLOSING[opening], [], []
        while self._peek() != closing:
            if opening == "{":
                kind, key = self._next()
                keys.append(_unescaped(key[1:-1]) if kind == "string" else key)
                if self._peek() == ":":
                    self._next()
            values.append(None if self._peek() in (",", closing) else self.read())
            while self._peek() not in (",", closing):  # a call, a sum or the like
                values[-1] = None
                self.read()
            if self._peek() == ",":
                self._next()
        self._next()
        return dict(zip(keys, values, strict=True)) if opening == "{" else values


def read_value(source: str, start: int = 0) -> Any:
    """The value that begins there, or None. Most are JSON, which is far quicker to read."""
    try:
        try:
            return JSON.raw_decode(source, start)[0]
        except ValueError:
            return Literal(source, start).read()
    except (ValueError, RecursionError):
        return None


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else _CONTROLS.get(escape[3], escape[3])

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
