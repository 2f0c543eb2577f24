"""Made-up sites of quite different layouts, each page with its right record, for trying templates.

A site takes a seeded generator, the page's marker and whether the layout has changed, and gives HTML and a record.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape
from typing import Any

Record = dict[str, Any]
Maker = Callable[[random.Random, str, bool], tuple[str, Record]]

_TYPES = {"name": "string", "price": "number", "brand": "string", "sku": "string", "in_stock": "boolean"}
SHOP_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": kind} for name, kind in _TYPES.items()},
    "required": [*_TYPES],
}

_WORDS = "harbour lantern copper meadow signal orchard granite ledger compass timber velvet anchor willow ember"
_PEOPLE = ["Ada Okafor", "Li Wei", "María Núñez", "Tom O'Neill", "Priya Raman", "Jan de Vries", "Sara Berg-Holm"]
_BRANDS = ["Acme", "Nordlicht", "Fable & Co", "Kestrel", "Umber Works", "Tamsin"]


@dataclass(frozen=True)
class MadePage:
    url: str
    marker: str  # the text by which the simulator knows the page
    html: str
    record: Record


def _name(pick: random.Random) -> str:
    return " ".join(pick.sample(_WORDS.split(), pick.randint(2, 4))).title()


def prose(pick: random.Random) -> str:
    sentences = (" ".join(pick.choices(_WORDS.split(), k=pick.randint(12, 30))) for _ in range(pick.randint(2, 4)))
    return "".join(f"<p>The {sentence} is here, as it should be.</p>" for sentence in sentences)


def _price(pick: random.Random) -> float:
    return round(pick.choice([pick.uniform(4, 99), pick.uniform(4, 99), pick.uniform(100, 2400)]), 2)


def _day(pick: random.Random) -> date:
    return date(2023, 1, 1) + timedelta(pick.randrange(900))


def _html(title: str, body: str) -> str:
    return f'<!doctype html><meta charset="utf-8"><title>{escape(title)}</title><main>{body}</main>'


def _related(pick: random.Random) -> str:
    items = (f"<li>{_name(pick)}. Price: ${_price(pick):,.2f}</li>" for _ in range(pick.randint(0, 4)))
    return f"<h2>Goes well with</h2><ul>{''.join(items)}</ul>"


def shop(style: int) -> Maker:
    """After the change, the old price stands where the price stood, and nothing else tells of it."""
    prices = [
        "<p>Price: ${0:,.2f}</p><p>Compare: ${1:,.2f}</p>",
        "<p>${0:,.2f}</p><p>${1:,.2f}</p>",
        "<table><tr><th>Offer</th><th>Other</th></tr><tr><td>{0:.2f} USD</td><td>{1:.2f} USD</td></tr></table>",
        "<dl><dt>Cost</dt><dd>${0:.2f}</dd><dt>Elsewhere</dt><dd>${1:.2f}</dd></dl>",
        "<p>Yours for ${0:,.2f} (see also ${1:,.2f}) with free delivery.</p>",
    ][style % 5]
    facts = [
        "<ul><li>Brand: {brand}</li><li>SKU: {sku}</li></ul>",
        "<p>Item {sku} · made by {brand}</p>",
        "<table><tr><th>Fact</th><th>Value</th></tr><tr><td>Maker</td><td>{brand}</td></tr>"
        "<tr><td>Code</td><td>{sku}</td></tr></table>",
    ][style % 3]

    def make(pick: random.Random, marker: str, changed: bool) -> tuple[str, Record]:
        name, price, brand, stocked = _name(pick), _price(pick), pick.choice(_BRANDS), pick.random() < 0.8
        pair = (price, round(price * pick.uniform(1.1, 1.6), 2))
        body = (
            f"<h1>{name}</h1>{prices.format(*pair[:: -1 if changed else 1])}"
            f"<p>{'In stock' if stocked else 'Sold out'}</p>{facts.format(brand=escape(brand), sku=marker)}"
            f"<h2>About</h2>{prose(pick)}{_related(pick)}"
        )
        record = {"name": name, "price": price, "brand": brand, "sku": marker, "in_stock": stocked}
        return _html(f"{name} | Shop {style}", body), record

    return make


def jobs(pick: random.Random, marker: str, changed: bool) -> tuple[str, Record]:
    """Optional fields in any order, a date in words, and a list in one line."""
    title, day, skills = _name(pick), _day(pick), pick.sample(_WORDS.split(), pick.randint(1, 4))
    salary = pick.randrange(30, 140) * 1000 if pick.random() < 0.6 else None
    contact = pick.choice(_PEOPLE) if pick.random() < 0.25 else None
    facts = {
        "Published" if changed else "Posted": f"{day:%B} {day.day}, {day.year}",
        "Salary": salary and f"£{salary:,} a year",
        "Contact": contact,
        "Skills": ", ".join(skills),
        "Team size": pick.random() < 0.4 and pick.randint(2, 40),
    }
    lines = [f"<p><b>{label}:</b> {escape(str(value))}</p>" for label, value in facts.items() if value]
    body = f"<h1>{title}</h1>{''.join(pick.sample(lines, len(lines)))}{prose(pick)}<p>Reference {marker}</p>"
    record = {"title": title, "posted": day.isoformat(), "salary": salary, "contact": contact, "skills": skills}
    return _html(f"{title} - Jobs", body), record


def laden(pick: random.Random, marker: str, changed: bool) -> tuple[str, Record]:
    """German numbers and dates, two layouts, and a sale whose price stands under the usual one."""
    name, price, day = _name(pick), _price(pick), _day(pick)
    usual, sale = (f"{one:,.2f}".translate({44: 46, 46: 44}) for one in (price * 1.3, price))
    cost = f"<p>Preis: {usual} €</p><p>Jetzt nur {sale} €</p>" if pick.random() < 0.2 else f"<p>Preis: {sale} €</p>"
    if pick.random() < 0.65 and not changed:
        body = f"<h1>{name}</h1>{cost}<p>Lieferbar ab {day:%d.%m.%Y}</p><h2>Beschreibung</h2>"
    else:
        body = (
            f"<h2>Restposten</h2><table><tr><th>Artikel</th><th>Ab</th><th>EUR</th></tr><tr><td>{name}</td>"
            f"<td>{day:%d.%m.%y}</td><td>{sale}</td></tr></table><p>Nur solange der Vorrat reicht</p><h3>Hinweise</h3>"
        )
    record = {"name": name, "offer": {"price": price, "currency": "EUR"}, "available": day.isoformat()}
    return _html("Der Laden", f"{body}{prose(pick)}<p>Nr. {marker}</p>"), record


def news(pick: random.Random, marker: str, changed: bool) -> tuple[str, Record]:
    """No labels: the values stand in a sentence, and one is a whole paragraph."""
    headline, author, day, section = (
        _name(pick),
        pick.choice(_PEOPLE),
        _day(pick),
        pick.choice(["Sport", "World", "Arts"]),
    )
    lead = f"A {' '.join(pick.choices(_WORDS.split(), k=pick.randint(10, 40)))}, say those who know."
    byline = f"By {escape(author)} on {day.day} {day:%b %Y} in {section}"
    body = f"<h1>{headline}</h1><p>{byline}</p><p>{lead}</p>{prose(pick)}<p>Story {marker} ends.</p>"
    record = {"headline": headline, "author": author, "day": day.isoformat(), "section": section.lower(), "lead": lead}
    return _html(headline, body), record


def menus(pick: random.Random, marker: str, changed: bool) -> tuple[str, Record]:
    """A list of records, in which one column is optional, and a list of lines."""
    name, features = _name(pick), pick.sample(_WORDS.split(), pick.randint(1, 4))
    dishes = [
        {
            "dish": _name(pick),
            "price": round(pick.uniform(4, 40), 2),
            "kcal": pick.choice([None, pick.randint(100, 900)]),
        }
        for _ in range(pick.randint(1, 7))
    ]
    rows = "".join(f"<tr><td>{d['dish']}</td><td>{d['kcal'] or ''}</td><td>${d['price']:.2f}</td></tr>" for d in dishes)
    body = (
        f"<h1>{name}</h1>{prose(pick)}<h2>Menu</h2><table><tr><th>Dish</th><th>kcal</th><th>Price</th></tr>{rows}</table>"
        f"<h2>Features</h2><ul>{''.join(f'<li>{one}</li>' for one in features)}</ul>"
        f"<h2>Nearby</h2><ul><li>{_name(pick)}</li><li>{_name(pick)}</li></ul><p>Listing {marker}</p>"
    )
    return _html(name, body), {"name": name, "dishes": dishes, "features": features}


def reviews(pick: random.Random, marker: str, changed: bool) -> tuple[str, Record]:
    """With a judgement, which no rule can give."""
    html, record = news(pick, marker, changed)
    return html, {"headline": record["headline"], "mood": pick.choice(["warm", "warm", "cold", "mixed"])}


SITES: dict[str, Maker] = {f"shop{style}": shop(style) for style in range(10)}
SITES |= {maker.__name__: maker for maker in (jobs, laden, news, menus, reviews)}


def crawl(sites: list[str], pages: int, changing: str | None = None, seed: int = 0) -> Iterator[MadePage]:
    """The sites' pages, shuffled. Halfway, the layout of `changing` changes."""
    pick = random.Random(seed)
    order = [sites[number % len(sites)] for number in range(pages)]
    pick.shuffle(order)
    for number, site in enumerate(order):
        marker = f"PAGE{seed * 1_000_000 + number}X"
        html, record = SITES[site](pick, marker, site == changing and 2 * number >= pages)
        yield MadePage(f"https://{site}.example/{marker.lower()}", marker, html, record)


def with_slips(records: list[Record], share: float, seed: int = 0) -> list[Record]:
    """In this share of the records, one field has the value of another page."""
    pick = random.Random(seed)

    def slipped(record: Record) -> Record:
        name = pick.choice([*record])
        return record | {name: pick.choice(records).get(name)}

    return [slipped(record) if pick.random() < share else record for record in records]
