"""Decoding text files that declare no encoding, as editors and spreadsheets save them."""

import codecs
import re

from pagemill.errors import UsageError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# The WHATWG encodings of these names are supersets of Python's.
_SUPERSETS = {"shift_jis": "cp932", "euc_kr": "cp949", "gbk": "gb18030", "big5": "big5hkscs"}
_WINDOWS_LABELS = {"cp874": "cp874", "cp932": "cp932", "cp949": "cp949", "latin-1": "cp1252"}
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
# A detector goes by letters, so it takes a lone pound sign for a Polish one. These bytes speak against Western text.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{3}|[\xa3\xa5\xb3\xbc\xbe][a-z]|[^\0-\x7f"
    + "€£¥¢°µ½¼¾©®™§«»“”„‘’–—…•·×²³\xa0éÉàçñáíóúäöüÄÖÜß".encode("cp1252")
    + rb"]"
)
_GUESS_BYTES = 65_536


def marked_encoding(data: bytes) -> str | None:
    """The codec that a byte-order mark names. It drops the mark."""
    return next((codec for mark, codec in _MARKS if data.startswith(mark)), None)


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 with no mark, told by the zero half of its ASCII characters."""
    head = data[:1024]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) * 16 < len(head) or min(even, odd) * 4 >= max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def codec_of(label: str) -> str | None:
    """Python's codec for a label of the WHATWG Encoding Standard."""
    import webencodings

    encoding = webencodings.lookup(label) or webencodings.lookup(label.replace("_", "-"))
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return _WINDOWS_LABELS.get(label.lower())
    return _SUPERSETS.get(encoding.codec_info.name, encoding.codec_info.name)


def _is_mostly_utf8(data: bytes) -> bool:
    """Legacy text forms a UTF-8 sequence only by chance, so a few bad bytes among good ones are damage."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    bad = text.count("\ufffd") - data.count("\ufffd".encode())
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good >= 2 * bad and (good > 0 or data.isascii())


def guess_encoding(data: bytes) -> str:
    """UTF-8 where it fits, or else the guess of Firefox's detector."""
    if _is_mostly_utf8(data):
        return "utf-8"
    from chardetng_py.detector import EncodingDetector

    first = _HIGH_BYTE.search(data)
    start = max(0, first.start() - 64) if first else 0
    sample = data[start : start + _GUESS_BYTES]
    if not _NOT_WESTERN.search(sample):
        return "cp1252"
    detector = EncodingDetector()
    detector.feed(sample, last=False)
    return codec_of(detector.guess(tld=None, allow_utf8=False)) or "cp1252"


def decode_undeclared(data: bytes) -> str:
    """Text with its line ends as they are."""
    if codec := marked_encoding(data) or wide_encoding(data):
        return data.decode(codec, "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(guess_encoding(data), "replace")


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encodable(text: str) -> str:
    """Half a surrogate pair, from JSON or a file's name, cannot be stored."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decode_text(data: bytes, name: str) -> str:
    """The text of a settings, schema or label file, with no byte-order mark and with plain newlines."""
    text = decode_undeclared(data)
    if "\0" in text:
        raise UsageError(f"{name} is not a text file: save it as UTF-8.")
    return with_plain_newlines(text.lstrip("\ufeff"))
