"""What a page says without running text: ticked boxes, chosen options, filled fields and icons."""

import re

from selectolax.lexbor import LexborNode

from pagemill.convert.html.hints import CAPITAL
from pagemill.convert.html.page import Attributes
from pagemill.convert.html.text import has_money, squeeze, word_set

TICKED, UNTICKED = "[x]", "[ ]"
YES, NO = "✓", "✗"

_MAX_OPTIONS = 25
_LONGEST_FIELD = 5000
_LONGEST_LABEL = 80
_NO_FIELDS = word_set("hidden submit button reset image file search")
_ARIA_STATES = ("aria-checked", "aria-pressed", "aria-selected")
_COUNTER = re.compile("qty|quant", re.I)
_MARKUP = re.compile(r"[<{\[]")
# What a drawing program or an icon set calls a picture.
_NO_LABEL = re.compile(
    r"(?-i:_|^[a-z]+(?:[-/][a-z]+)*[-/](?:icon|\d+)$)|^icon|\b(?:logo|svg)\b|^(?:group|layer|asset|artboard|path)\b",
    re.I,
)
_YES = word_set("check check2 checkmark tick yes done")
_NO = word_set("times xmark cross close x no")
_PICTURE = re.compile(r"([\w-]{1,30})\.(?:svg|png|gif|webp)(?:\?|$)", re.I)
_ICON_SETS = word_set("fa icon icons bi glyphicon lucide feather mdi ti ion dashicons pi ri octicon")


def is_chosen(attributes: Attributes) -> bool:
    return "checked" in attributes or "selected" in attributes or "true" in map(attributes.get, _ARIA_STATES)


def field_text(node: LexborNode, tag: str, attributes: Attributes) -> str | None:
    """What an <input> or <textarea> shows. Empty for one that waits to be filled, and None for what is no field."""
    if tag == "textarea":
        text = squeeze(node.text()[:_LONGEST_FIELD])
        return None if _MARKUP.match(text) else text  # Scripts keep their templates in these.
    kind = (attributes.get("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return TICKED if is_chosen(attributes) else UNTICKED
    value = "" if kind == "password" else squeeze((attributes.get("value") or "")[:_LONGEST_FIELD])
    is_prompt = value and value in f"{attributes.get('onfocus')}{attributes.get('onblur')}"
    is_one_to_buy = value in ("0", "1") and _COUNTER.search(f"{attributes.get('name')}{attributes.get('id')}")
    return None if kind in _NO_FIELDS or is_prompt or is_one_to_buy else value


def options_text(options: list[LexborNode], chosen: list[LexborNode]) -> str:
    """A few options are sizes or colours. Of many, such as countries, only the chosen count, unless they are priced."""
    if len(options) > _MAX_OPTIONS and not has_money(options[1].text()):
        options = chosen
    ticked = {option.mem_id for option in chosen}
    labels = ((squeeze(it.text() or it.attributes.get("label") or ""), it.mem_id in ticked) for it in options)
    return " / ".join(f"{TICKED} {label}" if is_ticked else label for label, is_ticked in labels if label)


def icon_label(node: LexborNode, attributes: Attributes) -> str:
    label = attributes.get("aria-label") or attributes.get("title")
    if not label and node.tag == "svg":
        label = next((child.text() for child in node.iter() if child.tag == "title"), "")
    label = squeeze(label or "")
    return label if len(label) <= _LONGEST_LABEL and not _NO_LABEL.search(label) else ""


def icon_sign(node: LexborNode, attributes: Attributes) -> str:
    """A tick or a cross that only its name tells, such as `fa-check`."""
    tested = CAPITAL.sub("-", attributes.get("data-testid") or "")
    names = f"{attributes.get('class')} {attributes.get('data-icon')} {tested}"
    if is_drawn := node.tag == "svg":
        uses = (child.attributes for child in node.iter() if child.tag == "use")
        names = " ".join([names, *(str(it.get("href") or it.get("xlink:href")).rpartition("#")[2] for it in uses)])
    said = set()
    for name in names.lower().split():
        words = re.split("[-_]+", name)
        if not _ICON_SETS.isdisjoint(words) or (is_drawn and len(words) == 1):
            said.update(words[:3])
    return _sign(said)


def picture_sign(attributes: Attributes) -> str:
    """The same of an image with no words, whose file has a name such as `tick.png` or `icon-cross.svg`."""
    found = _PICTURE.match((attributes.get("src") or "").rpartition("/")[2])
    words = set(re.split("[-_]+", found[1].lower())) - _ICON_SETS if found else set()
    return _sign(words - {"x"}) if len(words) == 1 else ""  # An x.gif is a spacer.


def _sign(said: set[str]) -> str:
    is_yes, is_no = not _YES.isdisjoint(said), not _NO.isdisjoint(said)
    return "" if is_yes == is_no else YES if is_yes else NO
