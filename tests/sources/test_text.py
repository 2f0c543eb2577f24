from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.errors import UsageError
from pagemill.sources.charset import decode_html, decode_plain
from pagemill.sources.textfiles import decode_text
from pagemill.sources.times import parse_time

RUSSIAN = "Привет, это страница о погоде"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_text_file_reads_the_same_however_it_was_saved(codec, newline):
    text = "name: Café\nprice: £5 – 25 °C\n"
    data = text.replace("\n", newline).encode(codec)
    assert decode_text(data, "a.yaml") == decode_html(data, None) == text


def test_a_binary_file_is_refused_by_name():
    with pytest.raises(UsageError, match=r"a\.yaml is not a text file"):
        decode_text(b"PK\3\4\0\0\0\0", "a.yaml")


@pytest.mark.parametrize(
    ("head", "text", "codec", "declared"),
    [
        ("<meta charset=koi8-r>", RUSSIAN, "utf-8-sig", "windows-1251"),
        ("<meta charset=koi8-r>", RUSSIAN, "cp1251", "windows-1251"),
        ("<META CHARSET='KOI8-R'/>", "да", "koi8-r", "nonsense"),
        ('<meta content="text/html; charset=koi8-r" http-equiv=Content-Type>', "да", "koi8-r", None),
        ("<!-- <meta charset=cp1251> -->" + " " * 3000 + "<meta charset=koi8-r>", "да", "koi8-r", None),
        ('<?xml version="1.0" encoding="koi8-r"?>', "да", "koi8-r", None),
        ("<meta charset=iso-8859-1>", "café", "utf-8", None),
        ("<meta charset=utf-16>", "café", "cp1252", None),
        ("<meta charset=iso-2022-jp>", "日本語", "iso2022_jp", None),
        ("", "“5 €”", "cp1252", "iso-8859-1"),
        ("", "①㈱", "cp932", "Shift_JIS"),
        ("", "镕", "gbk", "gb2312"),
        ("", "+AGE-", "ascii", "utf-7"),
        ("", RUSSIAN, "cp1251", None),
        ("", "Příliš žluťoučký kůň", "cp1250", None),
        ("", "これは日本語です。東京の天気は晴れ", "cp932", None),
        ("", "สวัสดีครับ ยินดีต้อนรับ", "cp874", None),
    ],
    ids=range(17),
)
def test_the_browser_s_order(head, text, codec, declared):
    assert decode_html(f"{head}<p>{text}</p>".encode(codec), declared) == f"{head}<p>{text}</p>"


def test_a_stray_byte_does_not_spoil_utf8():
    assert decode_html(RUSSIAN.encode() + b"\xff", None) == RUSSIAN + "\ufffd"


def test_markdown_is_untouched():
    text = "  # Café\r\n\r\n<meta charset=koi8-r>\t\n"
    assert decode_plain(text.encode("utf-8-sig"), None) == decode_plain(text.encode("cp1252"), None) == text


@given(st.binary(), st.sampled_from([None, "utf-16", "gbk", "euc-kr", "unicode_escape", "é", ""]))
def test_any_bytes_give_text_that_can_be_stored(body, declared):
    for text in (decode_html(body, declared), decode_plain(body, declared)):
        assert text.encode().decode() == text


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31T09:30:00Z",
        "2026-01-31 10:30:00+01:00",
        "2026/1/31 9:30",
        "20260131093000",
        "1769851800",
        "1769851800000",
        "31.01.2026 09:30",
        "1/31/2026 9:30",
        "Sat, 31 Jan 2026 09:30:00 GMT",
    ],
)
def test_times(text):
    assert parse_time(text) == datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2026", "2026-02-30", "soon", "", None])
def test_a_time_that_is_unclear_is_not_guessed(text):
    assert parse_time(text) is None
