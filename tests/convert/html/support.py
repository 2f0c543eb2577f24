"""Converts a piece of a page, as the tests of this folder need it."""

from pathlib import Path

import yaml

from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings

TEXT = "Each one is finished by hand in our workshop by the harbour, checked twice, and packed in plain brown paper."
STORY = "".join(f"<p>Part {number}. {TEXT}</p>" for number in range(30))


def markdown(html, **settings):
    return convert_html(html, "https://shop.example/a", ConverterSettings(fallback=False, **settings), Path()).markdown


def body(html, **settings):
    text = markdown(html, **settings)
    return text.partition("\n---")[2].lstrip() if text.startswith("---\n") else text


def facts(html):
    text = markdown(html)
    return yaml.load(text.split("\n---")[0], yaml.BaseLoader) if text.startswith("---\n") else {}
