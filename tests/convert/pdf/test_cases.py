"""Files of kinds that PDF readers are known to misread."""

from pathlib import Path

import pytest

from tests.support.typeset import tables_of

CASES = Path(__file__).parent / "cases"
EXPECTED = {
    "blank-cells": "Corvid Mutual, account statement\n\n| Date | Details | Paid out | Paid in |\n"
    "| --- | --- | --- | --- |\n| 02 Mar | T. Okoro | 120.00 |  |\n| 03 Mar | L. Varga |  | 120.00 |",
    "blank-cells-also": "Invoice 5521\n\n| No | Description | Qty | Amount |\n| --- | --- | --- | --- |\n"
    "| 1 | Oak shelf, oiled, with two hidden brackets and wall plugs | 2 | 88.00 |\n"
    "| 2 | Delivery to the third floor, no lift, on a Saturday | 1 | 35.00 |",
    "card-headings": "## Salts of the north shore\n\n"
    "Smoked salt\nFlakes dried over beech\nfor two days and nights,\ngood on eggs and fish.\n"
    "Weight: 120 g\nPrice: 4.10\n\n"
    "Kelp salt\nFine grains milled with\nwinter kelp from the bay,\ngood in broth and rice.\n"
    "Weight: 90 g\nPrice: 5.30\n\n"
    "Chilli salt\nCoarse crystals rolled in\ndried red pepper skins,\ngood on corn and fruit.\n"
    "Weight: 60 g\nPrice: 6.75\n\n3",
    "card-headings-also": "Bill to\nAnsel Brook\n4 Mill Lane\nThirsk\n\nShip to\nMira Quist\n19 Dock Road\nOban",
    "covered-text": "Quotation for the garden wall\nTotal: 1,980.00",
    "drawn-twice": "Harbour dues for the spring quarter\nBerth 14 220.00\nWater 18.00\nPower 41.00\nCrane 90.00\n"
    "Waste 12.00\nWifi 6.00\nTotal payable 387.00",
    "struck-text": "The tenant shall give ~~ninety~~ thirty days of notice in writing.",
    "superscript": "The water sample held 3 x 10^5 cells in each millilitre.",
    "tex-accents": "Facture du 12 août pour Hélène Prévost",
    "vertical-order": "春の市は四月三日に\n港の広場で開きます\n入場は無料です",
    "vertical-order-also": "図書館は月曜日が休みです\n本は二週間借りられます",
}


@pytest.mark.parametrize("name", EXPECTED)
async def test_a_case_reads_as_a_person_would(read, name):
    [page] = await read((CASES / f"{name}.pdf").read_bytes())
    assert page.markdown == EXPECTED[name]


async def test_each_page_of_a_long_table_has_its_header_and_all_its_rows(read):
    tables = [table for page in await read((CASES / "long-table.pdf").read_bytes()) for table in tables_of(page)]
    assert [table[0] for table in tables] == [["Town", "2024", "2025", "2026"]] * 3
    rows = [row for table in tables for row in table[1:]]
    assert len(rows) == 90
    first = int(rows[0][0].split()[1])
    assert rows == [[f"Hamlet {n}", str(100 + n), str(300 + n), str(700 + n)] for n in range(first, first + 90)]
