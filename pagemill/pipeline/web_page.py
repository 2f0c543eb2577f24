"""What a worker process does with one web page. It imports little, as every worker loads it."""

from pathlib import Path

from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.kinds import Kind
from pagemill.decoding import plain_newlines, to_text
from pagemill.pipeline.bodies import Body


def convert_web_page(settings: ConverterSettings, root: Path, body: Body) -> tuple[str, str]:
    """Its Markdown, and the converter that made it."""
    text = to_text(body.blob.read(), body.charset)
    if body.kind is Kind.MARKDOWN:
        return text, "passthrough"
    converted = convert_html(plain_newlines(text), body.url, settings, root)
    return converted.markdown, converted.converter
