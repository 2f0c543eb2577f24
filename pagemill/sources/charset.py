"""A page's bytes as text, in a browser's order: byte-order mark, HTTP header, meta tag, and a guess last."""

import re

from pagemill.sources.textfiles import (
    codec_of,
    decode_undeclared,
    guess_encoding,
    marked_encoding,
    wide_encoding,
    with_plain_newlines,
)

# Browsers scan 1,024 bytes first, but start again if the parser meets the tag later.
_META_BYTES = 65_536
_TAGS = re.compile(rb"<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)|(<meta[\s/][^<>]*)", re.I | re.S)
_ATTRIBUTE = re.compile(rb"""([\w-]{1,32})\s*=\s*("[^"]*"|'[^']*'|[^\s"']+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.I)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^<>]*?encoding\s*=\s*["']([\w:.-]+)""")


def charset_in(content_type: str) -> str | None:
    """The charset parameter of a Content-Type."""
    match = _CHARSET.search(content_type)
    return match[1].lower() if match else None


def _meta_label(tag: bytes) -> str | None:
    attributes = {name.lower(): value.strip(b"\"' /").decode("latin-1") for name, value in _ATTRIBUTE.findall(tag)}
    if attributes.get(b"http-equiv", "").lower() == "content-type" and b"charset" not in attributes:
        return charset_in(attributes.get(b"content", ""))
    return attributes.get(b"charset")


def _own_encoding(body: bytes) -> str | None:
    """What the page says of itself. A tag that could be read as ASCII is not in UTF-16, whatever it says."""
    labels = [_meta_label(tag) for tag in _TAGS.findall(body, 0, _META_BYTES) if b"charset" in tag.lower()]
    labels += [match[1].decode()] if (match := _XML_DECLARATION.match(body)) else []
    codec = next((codec for label in labels if label and (codec := codec_of(label))), None)
    return "utf-8" if codec and codec.startswith("utf-16") else codec


def _stated_encoding(body: bytes, declared: str | None) -> str | None:
    return marked_encoding(body) or (codec_of(declared.strip("\"' ")) if declared else None) or wide_encoding(body)


def _decode_html(body: bytes, declared: str | None) -> str:
    if codec := _stated_encoding(body, declared):
        return body.decode(codec, "replace")
    # A page that was saved again keeps its old meta tag, so the tag yields where the bytes prove it wrong.
    if b"\x1b$" not in body:  # ISO-2022-JP is valid UTF-8 too
        try:
            return body.decode()
        except UnicodeDecodeError:
            pass
    codec = _own_encoding(body)
    return body.decode(guess_encoding(body) if codec in (None, "utf-8") else codec, "replace")


def decode_html(body: bytes, declared: str | None) -> str:
    """`declared` is the charset of the HTTP header. Bytes that mean nothing become U+FFFD."""
    return with_plain_newlines(_decode_html(body, declared))


def decode_plain(body: bytes, declared: str | None) -> str:
    """Markdown or plain text, untouched but for its byte-order mark."""
    codec = _stated_encoding(body, declared)
    return body.decode(codec, "replace") if codec else decode_undeclared(body)
