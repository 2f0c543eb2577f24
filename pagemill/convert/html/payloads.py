"""Finds the data that frameworks leave in a page for their scripts, and undoes their packing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pagemill.convert.html.js_values import Literal, read_value
from pagemill.convert.html.page import Page
from pagemill.convert.html.text import word_set

_LONGEST_SCRIPT = 5_000_000
_MAX_STATES = 20
_STATE = re.compile(
    r"""(?:(?:window|self|globalThis)(?:\.|\[["'])|\b(?:var|let|const)\s+|^\s*)([\w$]{1,60})(?:["']\])?\s*=\s*"""
    r"""(?=[{\[]|JSON\.parse\(|\(?function\()""",
    re.M,
)
_STATE_NAME = re.compile(r"state|data(?!layer)|props|store|context|nuxt|apollo|initial|preload|product|article", re.I)
_NOT_DATA = re.compile(r"config|setting|analytic|track|consent|i18n|translation|manifest|feature|env\b", re.I)
_PARSED = re.compile(r"JSON\.parse\(\s*(decodeURIComponent\(\s*)?")
_NUXT_FUNCTION = re.compile(r"\(?function\(([\w$,\s]*)\)\s*\{.*?\breturn\s*(?=\{)", re.S)
_NUXT_CALL = re.compile(r"[\s;]*\}\s*\)?\s*(?=\()")
_SVELTE_DATA = re.compile(r"\bdata:\s*(?=\[)")
_FLIGHT_CHUNK = re.compile(r"""__next_f\.push\(\[1,\s*(?=["'])""")
_FLIGHT_ROW = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]+),)?")
_FLIGHT_REFERENCE = re.compile(r"\$[L@]?([0-9a-f]+)")
_ROUTER_CHUNK = re.compile(r"""streamController\.enqueue\((?=")""")
_TEXT_ELEMENTS = word_set("p span a b strong em i del s li td th tr dt dd label button h1 h2 h3 h4 h5 h6")
_UNSEEN_ELEMENTS = word_set("script style link meta title svg nav footer noscript")


def payloads(page: Page) -> Iterator[Any]:
    flight = []
    for script in page.scripts:
        attributes, source = script.attributes, script.text()[:_LONGEST_SCRIPT].strip()
        kind, name = (attributes.get("type") or "").lower(), attributes.get("id") or ""
        if "json" in kind and not _NOT_DATA.search(name):
            yield _from_json(read_value(source), name, "data-nuxt-data" in attributes)
        elif kind in ("", "module") or "javascript" in kind:
            flight += [read_value(source, chunk.end()) for chunk in _FLIGHT_CHUNK.finditer(source)]
            yield from _from_code(source)
    if flight:
        yield _from_flight("".join(chunk for chunk in flight if isinstance(chunk, str)))
    for holder in page.tree.css("[data-page], [data-props], [data-react-props]")[:_MAX_STATES]:
        attributes = holder.attributes
        state = read_value(
            attributes.get("data-page") or attributes.get("data-props") or attributes.get("data-react-props") or ""
        )
        yield state.get("props", state) if isinstance(state, dict) else None


def _from_json(data: Any, name: str, is_nuxt: bool) -> Any:
    if isinstance(data, list) and (is_nuxt or name == "__NUXT_DATA__"):
        return _unflattened(data)
    if isinstance(data, dict) and name == "__NEXT_DATA__":
        return data.get("props")
    if isinstance(data, dict) and "statusText" in data and isinstance(data.get("body"), str):  # SvelteKit's fetches
        return read_value(data["body"])
    return data


def _from_code(source: str) -> Iterator[Any]:
    named = (it for it in _STATE.finditer(source) if _STATE_NAME.search(it[1]) and not _NOT_DATA.search(it[1]))
    for state, _ in zip(named, range(_MAX_STATES), strict=False):
        if parsed := _PARSED.match(source, state.end()):
            if isinstance(text := read_value(source, parsed.end()), str):
                yield read_value(unquote(text) if parsed[1] else text)
        elif source[state.end()] in "{[":
            yield read_value(source, state.end())
        elif function := _NUXT_FUNCTION.match(source, state.end()):
            with suppress(ValueError, RecursionError):
                yield _returned(source, function)
    if "__sveltekit" in source and (data := _SVELTE_DATA.search(source)):
        yield read_value(source, data.end())
    if (chunk := _ROUTER_CHUNK.search(source)) and isinstance(text := read_value(source, chunk.end()), str):
        yield _unflattened(table) if isinstance(table := read_value(text), list) else None


def _returned(source: str, function: re.Match[str]) -> Any:
    """Nuxt 2 writes `(function(a,b){return {…}}(1,"x"))`, with each repeated value as an argument."""
    skipped = Literal(source, function.end())
    skipped.read()
    call = _NUXT_CALL.match(source, skipped.end)
    arguments = Literal(source, call.end()).read() if call else []
    names = [name.strip() for name in function[1].split(",")]
    return Literal(source, function.end(), dict(zip(names, arguments, strict=False))).read()


def _unflattened(table: list[Any]) -> Any:
    """Nuxt 3 and React Router keep each value once in a table, and a collection holds its members' places there."""
    entered: set[int] = set()

    def value_at(place: Any) -> Any:
        if not (isinstance(place, str) and place.isdecimal() and len(place) < 9 and (at := int(place)) < len(table)):
            return None
        value = table[at]
        if not isinstance(value, dict | list):
            return value
        if at in entered:
            return None
        entered.add(at)
        if isinstance(value, dict):
            return {
                str(value_at(key[1:]) if re.fullmatch(r"_\d+", key) else key): value_at(it) for key, it in value.items()
            }
        if value and isinstance(value[0], str) and value[0].isalpha():  # a wrapper, such as ["Reactive", 4]
            return value[-1] if value[0] == "Date" else [value_at(it) for it in value[1:]]
        return [value_at(it) for it in value]

    try:
        return value_at("0")
    except RecursionError:
        return None


def _flight_rows(stream: bytes) -> dict[str, Any]:
    """A row is a line of JSON, or a text with its length in bytes. Rows of other kinds load code."""
    rows, at = {}, 0
    while row := _FLIGHT_ROW.match(stream, at):
        end = row.end() + int(row[2], 16) if row[2] else stream.find(b"\n", at) + 1 or len(stream)
        text = stream[row.end() : end].decode(errors="replace")
        rows[row[1].decode()] = text if row[2] else read_value(text) if text[:1] in '[{"' else None
        at = min(end, len(stream))
    return rows


def _is_one_text(children: Any) -> bool:
    """As `€{price}` is, which streams as ["€", 74.5]."""
    return isinstance(children, list) and all(
        isinstance(it, str) and not _FLIGHT_REFERENCE.match(it) for it in children
    )


def _from_flight(stream: str) -> Any:
    """Next.js streams a tree of elements, ["$", tag, key, properties], whose parts may stand in other rows."""
    rows = _flight_rows(stream.encode(errors="replace"))

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith("$"):
            if reference := _FLIGHT_REFERENCE.fullmatch(value):
                row = rows.pop(reference[1], None)
                return row if isinstance(row, str) and not row.startswith("$") else resolved(row)
            return value[1:] if value.startswith("$$") else value[2:] if value.startswith(("$D", "$n")) else None
        if isinstance(value, dict):
            return {key: resolved(it) for key, it in value.items()}
        if not isinstance(value, list):
            return value
        if len(value) >= 4 and value[0] == "$" and isinstance(value[3], dict):
            return element(str(value[1]), value[3])
        return [resolved(it) for it in value]

    def element(tag: str, properties: dict[str, Any]) -> Any:
        if tag in _UNSEEN_ELEMENTS:
            return None
        children = resolved(properties.get("children"))
        if isinstance(children, list) and all(isinstance(it, str) for it in children):
            if _is_one_text(properties["children"]):
                children = "".join(children)
            elif tag in _TEXT_ELEMENTS:
                children = " ".join(children)
        if tag in ("del", "s") and isinstance(children, str):
            return f"~~{children}~~"
        if not tag.startswith("$"):
            return children or resolved(properties.get("dangerouslySetInnerHTML"))
        return resolved({key: it for key, it in properties.items() if key != "children"}) | {"children": children}

    with suppress(RecursionError):
        root = resolved(rows.pop("0", None))
        return [root, *(resolved(rows.pop(key, None)) for key in list(rows))]
