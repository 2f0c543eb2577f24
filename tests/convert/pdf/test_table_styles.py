"""Seeded statements, invoices and lists, in every mix of rules, alignment and drawing order."""

import random

import pytest

from tests.support.scans import column
from tests.support.typeset import RULES, Style, pages_of, set_table, set_text, tables_of

NAMES = ["Rent", "T. Okoro", "Salary", "Fuel", "Quay Stores 4417", "Interest", "Water rates", "Oak shelf"]
LONG = [
    "Card payment to the chandlery on the north quay for rope and paint",
    "Standing order for the mooring at the inner basin",
    "Delivery to the third floor, with no lift, on a day of the buyer's choosing and before noon",
]


def money(chance):
    return f"{chance.choice([9, 90, 900, 9000]) * chance.random():,.2f}"


def words(chance):
    return chance.choice(LONG if chance.random() < 0.3 else NAMES)


def statement(chance, count):
    rows = [["Date", "Details", "Paid out", "Paid in", "Balance"]]
    for day in range(1, count + 1):
        amounts = chance.sample([money(chance), ""], 2)
        date = f"{day:02} Mar" if day == 1 or chance.random() < 0.8 else ""
        rows.append([date, words(chance), *amounts, money(chance) if chance.random() < 0.7 else ""])
    return rows, [60, 190, 80, 80, 90], {2, 3, 4}


def invoice(chance, count):
    rows = [["Description", "Qty", "Unit price", "Discount", "Amount"]]
    for _ in range(count):
        discount = chance.choice(["", "", "10%"])
        rows.append([words(chance), str(chance.randint(1, 30)), money(chance), discount, f"${money(chance)}"])
    return rows, [200, 50, 80, 80, 90], {1, 2, 3, 4}


def order(chance, count):
    rows = [["No", "Code", "Article", "Quantity ordered", "Net amount in EUR"]]
    for number in range(1, count + 1):
        rows.append([str(number), f"AX-{chance.randint(10, 9999)}", words(chance), str(number * 3), money(chance)])
    return rows, [35, 70, 210, 70, 80], {3, 4}


def crew(chance, count):
    rows = [["Name", "Duty", "Port"]]
    for number in range(count):
        name, port = f"{chance.choice('ABCD')}. Varga", chance.choice(["Oban", "Wick", "Port Ellen", ""])
        rows.append([name, words(chance), port if number > 1 else "Oban"])
    return rows, [110, 230, 110], set()


def letterhead():
    addresses = column(56, 720, ["Bill to", "Ansel Brook", "4 Mill Lane", "Thirsk YO7 1AB"])
    facts = column(380, 720, ["Number:", "Date:", "Due:"]) + column(470, 720, ["5521", "03.03.2031", "02.04.2031"])
    return set_text(56, 750, "Corvid Mutual", 18, "B") + "".join(addresses + facts)


def sample(kind, rules, seed):
    chance = random.Random(f"{kind.__name__} {rules} {seed}")
    rows, widths, flush_right = kind(chance, chance.choice([2, 3, 5, 9]) + (kind is crew))
    padding = chance.choice([0, 3, 6, 12])
    # With neither rules nor padding, nobody could tell to which row a line belongs that stands above its figures.
    valign = chance.choice([0, 0, 0.5, 1]) if padding else 0
    header_font, drawn = chance.choice("BBF"), chance.choice(["cells", "lines", "columns"])
    style = Style(rules, valign, padding, chance.choice([8, 9, 10]), header_font, chance.random() < 0.7, drawn)
    commands, foot = set_table(rows, widths, flush_right, style)
    note = set_text(
        56, foot - 30, "Please check this page, and tell us within thirty days of anything that seems wrong."
    )
    return rows, style, pages_of(letterhead() + commands + note + set_text(290, 30, "Page 1 of 1"))[0]


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("kind", [statement, invoice, order, crew])
def test_every_cell_keeps_its_row_and_column(kind, rules):
    for seed in range(6):
        rows, style, page = sample(kind, rules, seed)
        assert tables_of(page) == [rows], style
        assert "Bill to\nAnsel Brook\n4 Mill Lane\nThirsk YO7 1AB" in page.markdown
        assert "Number: 5521\nDate: 03.03.2031\nDue: 02.04.2031" in page.markdown
