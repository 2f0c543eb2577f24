"""How many numbers in our Markdown a reader of the page could not see in Chromium, with scripts off.

    python -m benchmarks.seen_numbers WEB_DIR [--renders FILE] [--list]

Pages are served from loopback, and every other request is blocked, so only a page's own style sheets apply. The front
matter is metadata, and is left out. Exits with 1 if a number was changed.
"""

import argparse
import gzip
import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from playwright.sync_api import sync_playwright

from benchmarks.markdown import is_held_out, labelled_pages
from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.reader import read_page
from pagemill.convert.html.script_data import script_data
from pagemill.convert.html.settings import ConverterSettings

Render = dict[str, str]  # a page's text: seen, folded and hidden

_SEEN_TEXT = (Path(__file__).parent / "tools/seen_text.js").read_text()
_NOTHING_ELSE = "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'"
_EDGE = "\u241e"
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SMALL_CENTS = re.compile(r"(\d[\d.,]*?)\u241f?[.,]?\u241f([.,]?)(\d\d)(?!\d)")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(?:\n|\Z)", re.S)
_KINDS = {
    "seen": "on the screen",
    "parted": "on the screen, touching another element",
    "folded": "in a closed tab, fold or list of options",
    "hidden": "in a hidden element",
    "data": "in the scripts of a page that is a shell",
    "changed": "nowhere on the page as we wrote it",
}


@contextmanager
def _served(pages: list[str]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Security-Policy", _NOTHING_ELSE)
            self.end_headers()
            self.wfile.write(pages[int(self.path[1:])].encode(errors="replace"))

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def rendered(pages: list[str]) -> Iterator[Render]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    no_other_host = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with (
        _served(pages) as base,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=[no_other_host]) as browser,
    ):
        tab = browser.new_page(java_script_enabled=False, viewport={"width": 1366, "height": 900})
        tab.route(re.compile(rf"^(?!{re.escape(base)}\d+$)"), lambda route: route.abort())
        for number in range(len(pages)):
            tab.goto(f"{base}{number}", wait_until="load")
            frames = [tab.main_frame, *(frame for frame in tab.frames if frame.url == "about:srcdoc")]
            texts = [frame.evaluate(_SEEN_TEXT) for frame in frames]
            yield {kind: " ".join(text[kind] for text in texts) for kind in texts[0]}


def _numbers(text: str) -> set[str]:
    """Also each part of a number, for a list's "1." or a sentence's stop may touch it."""
    text = re.sub("[\xad\u200b\u2060\ufeff]", "", text)
    with_cents = {f"{whole}{point}{cents}" for whole, _, cents in _SMALL_CENTS.findall(text) for point in ".,"}
    return with_cents | {*_NUMBER.findall(text), *re.findall(r"\d+", text)}


def judged_numbers(html: str, render: Render) -> Iterator[tuple[str, str]]:
    """The kind of each number in the page's Markdown, and the words around it."""
    texts = {"seen": render["seen"].replace(_EDGE, ""), "parted": render["seen"]}
    known = {kind: _numbers(text) for kind, text in (texts | {it: render[it] for it in ("folded", "hidden")}).items()}
    body = _FRONT_MATTER.sub("", convert_html(html, None, ConverterSettings(), Path()).markdown)
    data = script_data(read_page(html.encode(errors="replace"), None, links=False, skip_menus=True))
    data_start = len(body.removesuffix(data))
    for number in _NUMBER.finditer(body):
        kind = next((kind for kind in known if number[0] in known[kind]), "changed")
        kind = "data" if number.start() >= data_start else kind
        yield kind, f"{number[0]} in {body[max(number.start() - 40, 0) : number.end() + 30]!r}"


def _renders(pages: dict[str, str], cache: Path | None) -> dict[str, Render]:
    if cache and cache.exists():
        return json.loads(gzip.decompress(cache.read_bytes()))
    renders = dict(zip(pages, rendered([*pages.values()]), strict=True))
    if cache:
        cache.write_bytes(gzip.compress(json.dumps(renders).encode(), 1))
    return renders


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("web", type=Path)
    parser.add_argument("--renders", type=Path, help="keep Chromium's text in this file, and use it if it is there")
    parser.add_argument("--list", action="store_true", help="print each unseen number, but none of a held-out site")
    args = parser.parse_args()
    pages = list(labelled_pages(args.web))
    renders = _renders({page.file: page.html for page in pages}, args.renders)
    counts = {"tuning": Counter[str](), "held out": Counter[str]()}
    for page in pages:
        part = "held out" if is_held_out(page.gold["url"]) else "tuning"
        for kind, place in judged_numbers(page.html, renders[page.file]):
            counts[part][kind] += 1
            if args.list and part == "tuning" and kind != "seen":
                print(kind, page.file, place)
    print(f"{'numbers':<42}{'tuning':>10}{'held out':>10}")
    for kind, words in _KINDS.items():
        print(f"{words:<42}" + "".join(f"{count[kind]:>10,}" for count in counts.values()))
    return 1 if any(count["changed"] for count in counts.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
