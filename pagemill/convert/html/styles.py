"""The rules of a page's own style sheets that change what its text says: hidden, struck out or raised.

A rule takes effect by being copied to the `style` of the elements that it matches. There is no cascade: an element that
some other rule may show again is left as it is.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from pagemill.convert.html.page import Attributes

_HIDE = "display:none"
# The end of a declaration, and what to copy.
_EFFECTS = (
    ("display:none", _HIDE),
    ("display: none", _HIDE),
    ("line-through", "text-decoration:line-through"),
    ("super", "vertical-align:super"),
)
_COMMENT = re.compile(r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_SELECTOR = re.compile(r"(?:[^,()]++|\([^()]*+\))+")
_NAME = re.compile(r"\([^()]*+\)|\[[^\]]*+\]|[.#]([\w-]+)")
# What a reader does first, what is not in the page, and a page without scripts, which no reader meets.
_NOT_AT_FIRST = re.compile(r"::|:(?:hover|focus|active|visited|checked|target|before|after)|\\|no-?js")
_NOT_PLAIN = re.compile(r"[:\[+~]")
_ALWAYS = re.compile(r"@(?:layer|supports|media (?:only )?(?:screen|all)\s*\{|media[^{]{0,30}min-width)")
_REST_OF_RULE = re.compile(r"(?:[.:#\[][^\s{},]{0,100})?\s*(?:,[^{}]{0,2000})?\{([^{}]{0,2000})")
_SHOWS = re.compile(r"display\s*:\s*(?!none|\s)")
_MOST_WORK = 10_000  # elements styled
_SEARCH_COST = 30  # of a query that goes through all that lies in an element
_MAX_SEARCHES = 100

_Rule = tuple[str, str]  # a selector and a declaration


class _Sheet(NamedTuple):
    css: str
    rules: dict[str, list[_Rule]]  # each under the last class or id in its selector, or else under ""
    is_shown: dict[str, bool]  # whether some rule displays a class or id, as far as that has been asked


class Styles:
    def __init__(self, sheets: list[LexborNode]) -> None:
        self._sheet = _sheet("".join(sheet.text() for sheet in sheets if _is_for_screens(sheet)))
        self.rules = self._sheet.rules
        self._work_left = _MOST_WORK
        self._searched: set[str] = set()

    def apply_at(self, node: LexborNode, attributes: Attributes) -> None:
        """Applies, to an element and all in it, the rules that name one of its classes or its id."""
        if node.first_child is not None:
            names = _names(attributes)
            for name in names:
                for rule in self.rules.get(name[1:], ()):
                    self._apply(node, rule, names)

    def apply_unnamed(self, root: LexborNode) -> None:
        for rule in self.rules.get("", ()):
            self._apply(root, rule, [])

    def apply_all(self, root: LexborNode) -> None:
        for rules in self.rules.values():
            for rule in rules:
                self._apply(root, rule, [])

    def _apply(self, root: LexborNode, rule: _Rule, own_names: list[str]) -> None:
        selector, declaration = rule
        is_own = selector in own_names
        self._work_left -= 0 if is_own else _SEARCH_COST
        if self._work_left < 0:
            return
        with suppress(SelectolaxError):
            for node in [root] if is_own else root.css(selector):
                self._work_left -= 1
                attributes = node.attributes
                style = attributes.get("style") or ""
                if declaration not in style and (declaration != _HIDE or self._stays_hidden(node, attributes)):
                    node.attrs["style"] = f"{declaration};{style}"

    def _stays_hidden(self, node: LexborNode, attributes: Attributes) -> bool:
        """A hidden <input> still has its state, which its label shows."""
        if _SHOWS.search(attributes.get("style") or "") or not node.text(strip=True):
            return False
        return not any(":" in name or self._is_shown_by_a_rule(name) for name in _names(attributes))

    def _is_shown_by_a_rule(self, name: str) -> bool:
        self._searched.add(name)
        if len(self._searched) > _MAX_SEARCHES:
            return True
        css, _, is_shown = self._sheet
        if name not in is_shown:
            if len(is_shown) > 50 * _MAX_SEARCHES:
                is_shown.clear()
            is_shown[name] = any(map(_SHOWS.search, _bodies_of_rules_for(name, css)))
        return is_shown.get(name, True)


def _names(attributes: Attributes) -> list[str]:
    """As a selector writes them."""
    names = [f".{name}" for name in (attributes.get("class") or "").split()]
    return [*names, f"#{name}"] if (name := attributes.get("id")) else names


def _is_for_screens(sheet: LexborNode) -> bool:
    parent = sheet.parent
    return (sheet.attrs.get("media") or "all") in ("all", "screen") and not (parent and parent.tag == "noscript")


def _bodies_of_rules_for(name: str, css: str) -> Iterator[str]:
    """Of the rules whose subject, and not an ancestor of it, has this class or id."""
    end = 0
    while (start := css.find(name, end)) >= 0:
        end = start + len(name)
        if rule := _REST_OF_RULE.match(css, end):
            yield rule[1]


@lru_cache(maxsize=16)  # The pages of one site share their sheets.
def _sheet(css: str) -> _Sheet:
    css = _COMMENT.sub("", css)
    rules: dict[str, list[_Rule]] = defaultdict(list)
    for selectors, declaration in _unconditional(css):
        for selector in _SELECTOR.findall(selectors[:2000]):
            # To hide wrongly loses a fact, so only the plainest rules may hide.
            if _NOT_AT_FIRST.search(selector) or (declaration == _HIDE and _NOT_PLAIN.search(selector)):
                continue
            names = ["", *filter(None, _NAME.findall(selector))]
            name = "" if "+" in selector or "~" in selector else names[-1]
            if (name or (declaration != _HIDE and not selector.strip().isalpha())) and len(rules[name]) < 20:
                rules[name].append((selector.strip(), declaration))
    return _Sheet(css, dict(rules), {})


def _unconditional(css: str) -> Iterator[tuple[str, str]]:
    """The selectors and effect of each rule that has one, and that holds on a screen."""
    depth = counted = 0
    selectors = condition = ""
    for at, declaration in sorted(_effects(css)):
        depth += css.count("{", counted, at) - css.count("}", counted, at)
        if (opening := css.rfind("{", counted, at)) >= 0:
            selectors = css[css.rfind("}", counted, opening) + 1 or counted : opening]
            selectors = selectors.rpartition(";")[2].rpartition("{")[2]
        if depth == 2 and (rule := css.rfind("@", counted, at)) >= 0:
            condition = css[rule : rule + 80]
        counted = at
        if depth == 1 or (depth == 2 and declaration != _HIDE and _ALWAYS.match(condition)):
            yield selectors, declaration


def _effects(css: str) -> Iterator[tuple[int, str]]:
    for ending, declaration in _EFFECTS:
        at = -1
        while (at := css.find(ending, at + 1)) >= 0:
            if ending != "super" or css[max(at - 8, 0) : at].rstrip().endswith("align:"):
                yield at, declaration
