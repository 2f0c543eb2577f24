from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.decoding import to_text
from pagemill.errors import UsageError
from pagemill.project.yaml_file import read_text
from pagemill.sources.times import parse_time

RUSSIAN = "Привет, это страница о погоде"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_text_file_reads_the_same_however_it_was_saved(tmp_path, codec, newline):
    text = "name: Café\nprice: £5 – 25 °C\n"
    mark = "\ufeff" if codec == "utf-16-be" else ""
    (tmp_path / "a.yaml").write_bytes((mark + text.replace("\n", newline)).encode(codec))
    assert read_text(tmp_path / "a.yaml") == text


@pytest.mark.parametrize("data", [b"PK\3\4\0\0\0\0", "name: a".encode("utf-16-le")])
def test_a_binary_file_is_refused_by_name(tmp_path, data):
    (tmp_path / "a.yaml").write_bytes(data)
    with pytest.raises(UsageError, match=r"a\.yaml is not a text file"):
        read_text(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("head", "text", "codec", "declared"),
    [
        ("<meta charset=koi8-r>", RUSSIAN, "utf-8-sig", "windows-1251"),
        ("<meta charset=koi8-r>", RUSSIAN, "cp1251", "windows-1251"),
        ("<META CHARSET='KOI8-R'/>", "да", "koi8-r", "nonsense"),
        ('<meta content="text/html; charset=koi8-r" http-equiv=Content-Type>', "да", "koi8-r", None),
        ("<meta charset=iso-8859-1>", "café", "utf-8", None),
        ("<meta charset=utf-8>", "café", "cp1252", None),
        ("", "café", "utf-8", "iso-8859-1"),
        ("", "“5 €”", "cp1252", "iso-8859-1"),
        ("", "日本語", "iso2022_jp", "ISO-2022-JP"),
        ("", "①㈱", "cp932", "Shift_JIS"),
        ("", "镕", "gbk", "gb2312"),
        ("", "+AGE-", "ascii", "utf-7"),
        ("", RUSSIAN, "cp1251", None),
        ("<meta charset=windows-1250>", "Příliš žluťoučký kůň", "cp1250", None),
        ("", "これは日本語です。東京の天気は晴れ", "cp932", None),
        ("", "สวัสดีครับ ยินดีต้อนรับ", "cp874", "windows-874"),
    ],
    ids=range(16),
)
def test_a_page_is_read_in_its_encoding(head, text, codec, declared):
    assert to_text(f"{head}<p>{text}</p>".encode(codec), declared) == f"{head}<p>{text}</p>"


def test_a_stray_byte_does_not_spoil_utf8():
    assert to_text(RUSSIAN.encode() + b"\xff", None) == RUSSIAN + "\ufffd"


def test_markdown_is_untouched():
    text = "  # Café\r\n\r\n\t\n"
    assert to_text(text.encode("utf-8-sig"), None) == to_text(text.encode("cp1252"), None) == text


@given(st.binary(), st.sampled_from([None, "utf-16", "gbk", "euc-kr", "unicode_escape", "é", ""]))
def test_any_bytes_give_text_that_can_be_stored(body, declared):
    text = to_text(body, declared)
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
        "Sat, 31 Jan 2026 04:30:00 EST",
        "Sat Jan 31 2026 10:30:00 GMT+0100",
        "January 31, 2026 9:30 AM",
        "202601310930",
        "1769851800000000000",
    ],
)
def test_times(text):
    assert parse_time(text) == datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2026", "2026-02-30", "soon", "5", "May 2026", "2026/1/3 9:30 IST", "", None])
def test_a_time_that_is_unclear_is_not_guessed(text):
    assert parse_time(text) is None


@pytest.mark.parametrize("text", ["2026-02-01", "2026/2/1", "01.02.2026", "20260201", "1 Feb 2026"])
def test_day_and_month_keep_their_places(text):
    assert parse_time(text) == datetime(2026, 2, 1, tzinfo=UTC)
