"""Bytes as text."""

from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

# Python's codecs of these names are narrower than a browser's.
_WIDER = {"shift_jis": "cp932", "euc_kr": "cp949", "gbk": "gb18030", "iso8859-11": "cp874", "utf-16-le": "utf-16"}


def to_text(data: bytes, charset: str | None = None) -> str:
    """UTF-8 where it is that; else `charset`, as from an HTTP header; else what a meta tag or the bytes suggest."""
    stated = map_encoding_to_html5(charset or "", fallback_utf8=False)
    others = [stated] if stated else [detect_encoding(data, from_html_meta=True), detect_encoding(data)]
    first = "iso2022_jp_ext" if stated == "iso2022_jp" else "utf-8"  # its bytes are valid UTF-8 too
    return bytes_to_str(data, first, "replace", [_WIDER.get(name, name) for name in others if name])


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encodable(text: str) -> str:
    """Half a surrogate pair, from JSON or a file's name, cannot be stored."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
