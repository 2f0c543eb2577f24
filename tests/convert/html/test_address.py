"""The address that a saved page names."""

import pytest

from pagemill.convert.html.address import own_address

PAGE = "https://shop.example/p/1"
CANONICAL = '<link rel="canonical" href="{}">'
SHARED = '<meta property="og:url" content="{}">'


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (CANONICAL.format(PAGE), PAGE),
        (f"<LINK HREF=' {PAGE}?a=1&amp;b=2 ' REL=Canonical>", f"{PAGE}?a=1&b=2"),
        (SHARED.format(PAGE), PAGE),
        (f"<!DOCTYPE html>\r\n<!-- saved from url=(0028){PAGE}?c=2 -->" + CANONICAL.format(PAGE), f"{PAGE}?c=2"),
        (f"<html><!--\n Page saved with SingleFile \n url: {PAGE} \n saved date: today\n-->", PAGE),
        ("<!-- Mirrored from shop.example/p/1 by HTTrack Website Copier/3.x -->", "http://shop.example/p/1"),
        ("<!-- saved from url=(0014)about:internet -->" + SHARED.format(PAGE), PAGE),
        (CANONICAL.format("https://shop.example/") + SHARED.format(PAGE), PAGE),
        (CANONICAL.format("/p/1") + SHARED.format("https://shop.example/"), PAGE),
        ('<base href="https://shop.example/p/">' + CANONICAL.format("1"), PAGE),
        (CANONICAL.format("//shop.example/p/1"), PAGE),
        (f"<head></head><body><p>a</p>{CANONICAL.format(PAGE)}", PAGE),
        (CANONICAL.format("/p/1"), None),
        (CANONICAL.format("file:///p/1") + SHARED.format("javascript:go()"), None),
        (CANONICAL.format("http://[bad") + SHARED.format("https://shop.example/{{ path }}"), None),
        (f"<!-- {CANONICAL.format(PAGE)} --><script>'{SHARED.format(PAGE)}'</script>", None),
        pytest.param("canonical" + "<div>" * 50_000, None, id="too deep"),
    ],
)
def test_own_address(html, expected):
    assert own_address(html) == expected
