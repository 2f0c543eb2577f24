"""An e-mail's own text as Markdown. Its attachments are items of their own."""

from pathlib import Path

from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.office.mime import Message, Part
from pagemill.decoding import encodable, plain_newlines, to_text


def _markdown(part: Part, links: bool) -> str:
    text = plain_newlines(to_text(part.data, part.charset))
    if part.media_type == "text/plain":
        return text.strip()
    # A letter has no menus to leave out.
    return convert_html(text, None, ConverterSettings(name="full", links=links), Path()).markdown


def mail_markdown(message: Message, links: bool) -> str:
    attached = ", ".join(part.name for part in message.attachments if not part.embedded)
    head = "\n".join(f"{name}: {value}" for name, value in (message.headers | {"Attached": attached}).items() if value)
    return encodable("\n\n".join(filter(None, [head, *(_markdown(part, links) for part in message.texts)])))
