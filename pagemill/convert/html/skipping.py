"""Passes over what is plainly no content without reading it, which halves the work on most pages."""

import re

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html.placing import ByTag
from pagemill.convert.html.text import has_money

_NAMED = hint.CHROME | hint.FOOTER | hint.OVERLAY | hint.HIDDEN | hint.RELATED | hint.HEADER
SKIPPABLE = _NAMED | hint.ASIDE | hint.LIST
_PLUMBING = ("script", "style", "template", "iframe", "noscript", "math")
_LANDMARKS = ("h1", "main", "time")
_MAX_CHECKS = 200
_LITTLE_TEXT = 200
_DIGIT = re.compile(r"\d")


class Skipper:
    def __init__(self, found: ByTag) -> None:
        self._checks_left = _MAX_CHECKS
        self._has_title = bool(found["h1"])
        self._with_landmark = _holders([node for tag in _LANDMARKS for node in found[tag]])
        self._with_microdata = _holders(
            [node for tag, nodes in found.items() if tag not in _PLUMBING for node in nodes]
        )

    def skips(self, node: LexborNode, hints: int, is_past_title: bool) -> bool:
        """What nobody sees, chrome with too little text to be anything else, and many links with little else.

        Unnamed lists of links count only above the title, and sidebars only where they show no facts.
        """
        is_suspect = hints & (_NAMED | hint.ASIDE) or (self._has_title and not is_past_title)
        if not is_suspect or not self._checks_left or node.mem_id in self._with_landmark:
            return False
        may_be_a_fold = is_past_title and hints & hint.DRAWER
        if hints & hint.HIDDEN or (hints & hint.OVERLAY and not may_be_a_fold):
            return not hints & hint.FACT and node.mem_id not in self._with_microdata
        self._checks_left -= 1
        text = node.text(strip=True)
        if len(text) <= _LITTLE_TEXT and hints & (hint.CHROME | hint.RELATED) and not _DIGIT.search(text):
            return not hints & hint.FACT
        if not hints & _NAMED and (":" in text or has_money(text) or node.css_first("table, dl")):
            return False
        links = len(node.css("a"))
        return links >= (20 if hints & hint.HEADER else 4) and len(text) <= 40 * links + _LITTLE_TEXT


def _holders(nodes: list[LexborNode]) -> set[int]:
    """The identities of these elements and of all that lie around them."""
    found: set[int] = set()
    for node in nodes:
        while node is not None and node.mem_id not in found:
            found.add(node.mem_id)
            node = node.parent
    return found
