"""Tells a page that has content of its own from a shell that waits for its scripts."""

import re

from pagemill.convert.html.content import Content
from pagemill.convert.html.page import Block, Page
from pagemill.convert.html.text import has_money

_WAITING = re.compile(
    r"\W*(?:(?:\w+ ){0,3}(?:loading|laden|geladen|lädt|chargement|cargando|caricamento|carregando|ładowanie|загрузка)"
    r"(?:,? [^\W\d]+){0,4}\W*(?:\.\.|…)|loading(?: \w+)?|chargement(?: en cours)?|wird geladen|please wait"
    r"|just a moment|one moment|読み込み中|加载中)\W*(?:please wait\W*)?",
    re.I,
)
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?:enabl|activ|aktivier|turn on|requir|need|without)\w*\W+(?:\w+ ){0,3}javascript"
    r"|javascript (?:\w+ ){0,3}(?:required|disabled|enabled|deaktiviert|aktivier)",
    re.I,
)
_MOUNTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, main"
_LONGEST_MENU = 8
_ALMOST_NOTHING = 80  # characters
_LITTLE = 600


class Shell:
    def __init__(self, page: Page, content: Content) -> None:
        self._page = page
        is_small = sum(block.size - block.linked for block in content.blocks) < 2 * _LITTLE
        kept = set(content.blocks) if is_small else set()
        judged = zip(page.blocks, content.junk, strict=True) if is_small else ()
        own = [block for block, against in judged if block in kept and not against]
        self.placeholders = {block for block in kept if _is_placeholder(block)}
        own = [block for block in own if block not in self.placeholders and not _is_branding(block)]
        menu = [block for block in own if _is_menu_item(block)]
        self._own = own if len(menu) > _LONGEST_MENU else [block for block in own if block not in menu]
        self._is_small = is_small

    @property
    def wants_data(self) -> bool:
        """Whether the page shows so little that the data in its scripts is its content."""
        if not self._is_small or any(has_money(block.plain) for block in self._own):
            return False
        size = sum(block.size for block in self._own if not block.level)
        return size < _ALMOST_NOTHING or (size < _LITTLE and self._is_waiting())

    @property
    def is_empty(self) -> bool:
        """Whether it shows nothing but its name, its menus and that it is waiting."""
        is_only_named = len(self._own) < 2 and all(block.level for block in self._own)
        return self._is_small and is_only_named and self._is_waiting()

    def _is_waiting(self) -> bool:
        """It says so, or the element that its scripts fill has no text, or an app's root has only menus."""
        mounts = self._page.tree.css(_MOUNTS)[:5] if self._page.scripts else []
        is_bare_app = not self._own and any(mount.tag != "main" for mount in mounts)
        return bool(self.placeholders) or is_bare_app or any(not mount.text().strip() for mount in mounts)


def _is_placeholder(block: Block) -> bool:
    if block.size < 60 and (block.size < 30 or block.plain[-1] in ".…") and _WAITING.fullmatch(block.plain):
        return True
    return (
        block.size < 200 and not block.level and "cript" in block.plain and bool(_ASKS_FOR_SCRIPTS.search(block.plain))
    )


def _is_menu_item(block: Block) -> bool:
    return block.linked > 0.8 * block.size and block.size < 40 and not has_money(block.plain)


def _is_branding(block: Block) -> bool:
    return block.size < 100 and ("©" in block.plain or (block.plain.startswith("![") and block.plain.endswith("]()")))
