"""What only a document's formatting says stays in its text."""

import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from pagemill.convert.office.documents import office_markdown
from pagemill.errors import ItemError
from tests.support.office import docx, odt, pptx, rtf
from tests.support.sources import zipped

UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
BOX = '<w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox>{}</w:checkBox></w:ffData></w:fldChar>'
END = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def run(text, look=""):
    inner = text if text.startswith("<") else f'<w:t xml:space="preserve">{text}</w:t>'
    return f"<w:r><w:rPr>{look}</w:rPr>{inner}</w:r>"


def edited(package, *changes):
    with zipfile.ZipFile(io.BytesIO(package)) as members:
        parts = {name: members.read(name).decode() for name in members.namelist()}
    for old, new in changes:
        assert any(old in part for part in parts.values())
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    return zipped(parts)


WORD = {
    run("$249") + run("1", UP) + run(" a year"): "$249^1 a year",
    run("10") + run("1", UP) + run("2", UP) + run("5"): "10^12 5",
    run("1011") + run("2", DOWN) + run(" H") + run("2", DOWN) + run("O"): "1011_2 H2O",
    run("2") + run("nd", UP) + run("3", '<w:vertAlign w:val="baseline"/>'): "2nd3",
    run("555") + run("<w:noBreakHyphen/><w:t>1234</w:t>"): "555-1234",
    run("5 ") + run('<w:sym w:font="Symbol" w:char="F06D"/>') + run("g"): "5 µg",
    run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"): "5 µg",
    run('<w:sym w:font="Wingdings" w:char="F0FE"/>') + run(" Yes ") + run("o", '<w:rFonts w:ascii="Wingdings"/>'):
        "☑ Yes ☐",
    run(BOX.format('<w:default w:val="0"/><w:checked/>')) + END + run(" Smoker"): "☒ Smoker",
    run(BOX.format('<w:default w:val="1"/><w:checked w:val="0"/>')) + END + run(" Smoker"): "☐ Smoker",
    run("Pay") + run("<w:tab/><w:tab/><w:t>2</w:t><w:tab/><w:t>349.00</w:t><w:tab/>"): "Pay\t\t2\t349.00",
    run("15. März, 30*20*15 cm"): "15. März, 30*20*15 cm",
    run("12") + run("9", "<w:vanish/>") + run("3", '<w:vanish w:val="0"/>'): "123",
}  # fmt: skip


@pytest.mark.parametrize(("runs", "expected"), WORD.items(), ids=WORD.values())
def test_word_in_the_body_and_in_a_footer(runs, expected):
    document = edited(docx("X", footer="Tel X"), ("<w:r><w:t>X</w:t></w:r>", runs))
    assert office_markdown(document).partition("\n")[0] == expected
    in_footer = edited(docx("Dear Ann", footer="X"), ("<w:r><w:t>X</w:t></w:r>", run("Tel ") + runs))
    assert office_markdown(in_footer).endswith(f"Tel {expected}")


def test_a_raised_digit_in_the_other_formats():
    slide = edited(pptx("$249"), ("</a:r>", '</a:r><a:r><a:rPr baseline="30000"/><a:t>1</a:t></a:r>'))
    style = (
        '<office:automatic-styles xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0">'
        '<style:style style:name="T1" style:family="text"><style:text-properties style:text-position="super 58%"/>'
        "</style:style></office:automatic-styles><office:body>"
    )
    text = edited(odt("$249X"), ("X</", '<text:span text:style-name="T1">1</text:span></'), ("<office:body>", style))
    rich = rtf("$249X").replace(b"X", rb"{\super\fs12 1}")
    assert [office_markdown(data) for data in (slide, text, rich)] == ["$249^1"] * 3


def test_excel_s_raised_struck_and_red_figures():
    book = openpyxl.Workbook()
    raised, struck = TextBlock(InlineFont(vertAlign="superscript"), "6"), TextBlock(InlineFont(strike=True), "80")
    book.active.append([CellRichText("10", raised), CellRichText(struck, "60"), -5, -5, -5, -5, 5])
    formats = ("0.00;[Red]0.00", "0.00;[Red]-0.00", "0.00;[Red](0.00)", "[$£-809]0.00;[Red][$£-809]0.00")
    for cell, code in zip(book.active[1][2:], [*formats, "[>9]0;[Red]0"], strict=True):
        cell.number_format = code
    book.save(saved := io.BytesIO())
    assert "| 10^6 | ~~80~~60 | -5.00 | -5.00 | (5.00) | -£5.00 | 5 |" in office_markdown(saved.getvalue())


@given(st.integers(0, 2000), st.binary(min_size=1, max_size=4))
def test_a_damaged_member_gives_the_right_text_or_a_cause(at, junk):
    whole = edited(docx("X"), ("<w:r><w:t>X</w:t></w:r>", run("10") + run("6", UP)))
    at %= whole.index(b"PK\x01\x02")  # the members, and not their directory
    try:
        assert "106" not in office_markdown(whole[:at] + junk + whole[at + len(junk) :])
    except ItemError as error:
        assert str(error).startswith("the document")
