"""What a worker process does with one web page. It imports little, as every worker loads it."""

from pathlib import Path

from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.kinds import Kind
from pagemill.pipeline.bodies import Body
from pagemill.sources.charset import decode_html, decode_plain


def convert_web_page(settings: ConverterSettings, root: Path, body: Body) -> tuple[str, str]:
    """Its Markdown, and the converter that made it."""
    if body.kind is Kind.MARKDOWN:
        return decode_plain(body.blob.read(), body.charset), "passthrough"
    converted = convert_html(decode_html(body.blob.read(), body.charset), body.url, settings, root)
    return converted.markdown, converted.converter
