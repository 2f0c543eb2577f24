"""Pages on which a converter loses the facts or keeps the junk."""

import json
from pathlib import Path

import pytest
import yaml

from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings

TEXT = "The kettle is beaten from one sheet of copper, and its handle stays cool however long the water boils."
STORY = "".join(f"<p>Part {number}. {TEXT}</p>" for number in range(30))
MENU = "<ul>" + "".join(f'<li><a href="/{number}">Aisle {number}</a>' for number in range(9)) + "</ul>"
OTHERS = "".join(f'<div><a href="/{n}">Pan {n}</a> <span class="price">${n}.11</span></div>' for n in range(1, 8))


def convert(body, head=""):
    html = f"<html><head><title>Copper kettle | Shop</title>{head}</head><body>{body}</body></html>"
    return convert_html(html, None, ConverterSettings(fallback=False), Path()).markdown


def facts(body, head=""):
    return yaml.load(convert(body, head).split("\n---")[0], yaml.BaseLoader)


def ld(data):
    return f'<script type="application/ld+json">{data if isinstance(data, str) else json.dumps(data)}</script>'


JUNK = {
    "navigation": "<nav>JUNK</nav>",
    "footer": "<footer><p>JUNK Ltd. All rights reserved, in this country and in all the others too.</p></footer>",
    "cookie banner": f'<div id="cookieBanner"><h2>Privacy</h2><p>JUNK {TEXT * 9}</p></div>',
    "cookie banner with no name": "<div><p>This website uses cookies to make JUNK better.</p></div>",
    "dialog with its own h1": '<div role="dialog"><h1>JUNK</h1></div>',
    "script, style, template": "<script>JUNK</script><style>JUNK</style><template>JUNK</template><!-- JUNK -->",
    "hidden": f'<div hidden>JUNK</div><p style="DISPLAY: none">JUNK {TEXT * 9}</p>',
    "hidden inline": '<p>a <span style="visibility:hidden">JUNK</span></p>',
    "hidden row": "<table><tr><th>a<th>b<tr hidden><td>JUNK<td>1<tr><td>2<td>3</table>",
    "noscript": "<noscript>JUNK needs JavaScript</noscript>",
    "menu with no name": MENU.replace("Aisle", "JUNK"),
    "related": f'<div class="related-products">{OTHERS.replace("Pan", "JUNK")}</div>',
    "related by its heading": f"<h2>You may also like</h2>{OTHERS.replace('Pan', 'JUNK')}",
    "sidebar": f"<aside><h3>JUNK</h3>{MENU}</aside>",
    "blank form": "<form><p>JUNK us <input type=email></p></form>",
    "hidden by a sheet": "<style>.later {display: none}</style><p class=later>JUNK</p>",
    "advertisement": '<div class="ad-slot">JUNK for $5</div>',
}


@pytest.mark.parametrize("text", [f"<p>{TEXT}</p>", STORY], ids=["short", "long"])
@pytest.mark.parametrize("junk", JUNK.values(), ids=JUNK)
def test_junk_goes(junk, text):
    markdown = convert(f"<div><h1>Copper kettle</h1>{text}</div>{junk}")
    assert TEXT in markdown
    assert "JUNK" not in markdown


WRAPPERS = [
    "form",
    "nav",
    "aside",
    "header",
    "noscript",
    'div class="has-sidebar"',
    'div class="sidebar-layout menu-open"',
    'div class="modal-open"',
    'div class="cookie-recipe"',
    'div class="related"',
    'div class="comments"',
    'div id="ad-wrapper"',
    'div style="display:none"',
    'div aria-hidden="true"',
]


@pytest.mark.parametrize("heading", ["<h1>Copper kettle</h1>", ""])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_misleading_wrapper_keeps_its_body(wrapper, heading):
    markdown = convert(f"<p>Welcome</p><{wrapper}>{MENU}{heading}{STORY}</{wrapper.split()[0]}>")
    assert markdown.count(TEXT) == 30


KEPT = {
    "price beside": (f"<main>{STORY}</main><aside><p>€49,90</p><p>In stock</p></aside>", ["€49,90", "In stock"]),
    "table beside": (
        f'<div class="sidebar"><table><tr><td>Volume<td>1.7 l</table></div><article><h1>Kettle</h1>{STORY}</article>',
        ["| Volume | 1.7 l |"],
    ),
    "labels beside": (f"<main>{STORY}</main><aside><ul><li>Volume: 2 l<li>Base: flat</ul></aside>", ["Base: flat"]),
    "definitions beside": (f"<main>{STORY}</main><aside><dl><dt>Volume<dd>2 l</dl></aside>", ["Volume\n: 2 l"]),
    "closed tab": (f'{STORY}<div role="tabpanel" hidden>Weighs 2 kg</div>', ["Weighs 2 kg"]),
    "shown on wide screens": (f'{STORY}<div class="hidden desktop:!block">Weighs 2 kg</div>', ["Weighs 2 kg"]),
    "answer under a question": (f"{STORY}<h3>Is it heavy?</h3><div hidden>Weighs 2 kg</div>", ["Weighs 2 kg"]),
    "what a button opens": (f'{STORY}<button aria-controls="c">Care</button><p id="c" hidden>Dry it</p>', ["Dry it"]),
    "prose with an unlucky name": (f'<h1>Kettle</h1>{STORY}<div id="market-share">Half. {TEXT * 2}</div>', ["Half."]),
    "a headline that is not the title": (
        f"<h1>Tin craft</h1><main><h2>Copper kettle</h2>{STORY}</main>",
        ["Tin craft"],
    ),
    "replies to a long post": (
        f'<link rel="canonical" href="https://a.example/forum/1">{STORY}<div class="comment">Reply. {TEXT}</div>',
        ["Reply."],
    ),
    "names in a run of links before a price": (
        f"<h1>Pans</h1><p>{TEXT}</p>"
        + "".join(f'<p><a href="/">{word}</a></p>' for word in ("Buy", "Save", "New", "Wok"))
        + f"<p>$5.00</p><p>{TEXT}</p>",
        ["Wok\n\n$5.00"],
    ),
    "closed fold": (f"{STORY}<details><summary>Care</summary>Dry it</details>", ["Care", "Dry it"]),
    "note in the text": (f"<main><h1>Kettle</h1>{STORY}<aside>Never boil it dry</aside></main>", ["Never boil"]),
    "byline in a footer": (
        f'<article><h1>Kettle</h1>{STORY}<footer>By Ada Obi, <time datetime="2024-03-05">Tuesday</time></footer>',
        ["Ada Obi", "2024-03-05"],
    ),
    "text before a tooltip": (
        f'{STORY}<div>Holds 2 l <span class="tooltip"><div>Tip</div></span></div>',
        ["Holds 2 l"],
    ),
    "price in a card's footer": (
        "<h1>Pans</h1>" + "".join(f'<div><h3>Pan {n}</h3><div class="card-footer">${n}.50</div></div>' for n in (1, 2)),
        ["$1.50", "$2.50"],
    ),
    "forum": (
        f"<h1>Kettle</h1><p>{TEXT}</p>" + "".join(f'<div class="comment">Reply {n}: {TEXT}</div>' for n in range(40)),
        ["Reply 0", "Reply 39"],
    ),
    "listing of linked cards": (
        "<h1>Pans</h1>" + "".join(f'<a href="/{n}"><h3>Pan {n}</h3><p>${n}.50</p></a>' for n in range(1, 30)),
        ["### Pan 1\n\n$1.50", "### Pan 29\n\n$29.50"],
    ),
    "listing with equal lines": (
        "<h1>Pans</h1>" + f"<h2>Pan</h2><p>{TEXT}</p>" * 3,
        [f"## Pan\n\n{TEXT}\n\n" * 2 + "## Pan\n\n" + TEXT],
    ),
    "index of links": (f"<h1>Aisles</h1>{MENU}", ["- Aisle 0", "- Aisle 8"]),
    "a restaurant's menu": ('<h1>Lunch</h1><ul class="menu"><li>Soup £4<li>Pie £9</ul>', ["Pie £9"]),
    "a section named like junk": (f'{STORY}<section id="cookies"><h2 id="navigation">Jar</h2></section>', ["## Jar"]),
    "several articles": ("".join(f"<article><h1>Day {n}</h1><p>{n} {TEXT}</p></article>" for n in range(5)), ["Day 4"]),
    "an empty main": (f"<main></main><div>{STORY}</div>", ["Part 0", "Part 29"]),
    "Japanese": (
        f"{MENU}<h1>銅のやかん</h1><p>一枚の銅板から<span>打ち出した</span>やかんです。</p>",
        ["銅板から打ち出したやかん"],
    ),
    "Persian": ('<h1>کتری</h1><p dir="rtl">آب را می\u200cجوشاند.</p>', ["# کتری", "می\u200cجوشاند"]),
}


@pytest.mark.parametrize(("body", "expected"), KEPT.values(), ids=KEPT)
def test_content_stays(body, expected):
    markdown = convert(body)
    assert [piece for piece in expected if piece not in markdown] == []


PRODUCT = {
    "@type": "Product",
    "name": "Copper kettle",
    "brand": {"@id": "#maker"},
    "sku": "CK-17",
    "offers": [{"price": "49.90", "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}],
    "isRelatedTo": {"@type": "Product", "name": "Pan", "offers": {"price": 5}},
}


def test_the_front_matter_has_the_pages_own_product_once():
    other = {"@type": "Product", "name": "Pan", "sku": "P-1", "offers": {"price": 5}}
    head = ld({"@graph": [other, PRODUCT, {"@id": "#maker", "name": "Tin &amp; Co"}]})
    head += '<meta property="product:price:amount" content="49.9"><meta property="og:title" content="Copper kettle">'
    assert facts(f"<h1>Copper kettle</h1>{OTHERS}", head) == {
        "title": "Copper kettle | Shop",
        "brand": "Tin & Co",
        "price": "49.90",
        "currency": "EUR",
        "availability": "InStock",
        "sku": "CK-17",
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<p class="price"><del>$60.00</del> <ins>$49.90</ins></p>', {"price": "$49.90"}),
        ('<span class="old-price">60 €</span><span class="price">1 049,90 €</span>', {"price": "1 049,90 €"}),
        ('<p class="price">£<span>49</span><span class="cents">90</span></p>', {"price": "£49.90"}),
        ('<p class="price">$5</p><p>Item no.: CK-17</p><p><b>Brand:</b> Tin</p>', {"sku": "CK-17", "brand": "Tin"}),
        (
            '<p class="price">$5</p><table><tr><th>SKU<td>17-B<tr><th>Marke<td>Tin</table>',
            {"sku": "17-B", "brand": "Tin"},
        ),
        ('<p class="price">$5</p><script>state = {"sku": "CK-17"}</script>', {"sku": "CK-17"}),
        ('<p class="price">$5</p><script>all = [{"sku": "A-1"}, {"sku": "A-2"}]</script>', {"sku": None}),
        (OTHERS, {"price": None}),
        ('<meta name="twitter:label1" content="Written by"><meta name="twitter:data1" content="Bo">', {"author": "Bo"}),
        (
            '<div itemscope itemtype="https://schema.org/Product"><div itemprop="isSimilarTo" itemscope>'
            '<b itemprop="price">5</b></div><p itemprop="brand" itemscope><i itemprop="name">Tin</i></p>'
            '<meta itemprop="price" content="49.90"></div>',
            {"price": "49.90", "brand": "Tin", "name": None},
        ),
        (
            '<p class="byline">By Ada Obi</p><time datetime="2024-03-05T10:00:00Z">Tuesday</time>',
            {"author": "Ada Obi", "published": "2024-03-05"},
        ),
        (ld('{"@type": "Product", "offers": {"price": 19.90,},}'), {"price": "19.90"}),
        (ld('/*<![CDATA[*/ {"@type": ["Product"], "sku": "a\nb"}; /*]]>*/'), {"sku": "a b"}),
        (
            ld({"@type": "NewsArticle", "headline": "A: b #c\n---", "author": [{"name": "A"}, "B"]}),
            {"name": "A: b #c ---", "author": "A, B"},
        ),
        (ld([{"@type": "Product", "name": f"Pan {n}", "offers": {"price": n}} for n in (1, 2, 3)]), {"price": None}),
    ],
)
def test_facts(body, expected):
    found = facts(f'<div class="related"><a href="/">Lid</a> <b class="price">$1</b></div><h1>Copper kettle</h1>{body}')
    assert {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    "data",
    ["", "null", "7", "{", "[" * 100_000, '{"@type": {"a": 1}}', '{"@graph": 3}', '{"@type": "Product", "sku": 1e999}',
     '{"@type": "Product", "name": "\\ud800\\u0000", "brand": [[], null], "offers": "free"}', "9" * 9000],
    ids=lambda data: data[:20],
)  # fmt: skip
def test_odd_json_ld_never_costs_the_body(data):
    markdown = convert(f"<p>{TEXT}</p>", ld(data))
    assert markdown.encode().endswith(TEXT.encode())
    assert "\0" not in markdown


@pytest.mark.parametrize(
    "body",
    ["", " <div> &nbsp;</div>", "<script>go()</script>", '<div id="app"></div><noscript>Turn on JavaScript</noscript>',
     '<img src="a.png">', f'<div class="cookie-consent">We value your privacy. {TEXT * 5}</div>'],
)  # fmt: skip
def test_a_page_without_text_is_empty(body):
    assert convert(body, '<meta name="description" content="A shop">' + ld({"@type": "WebSite", "name": "Shop"})) == ""


def test_a_page_with_only_data_keeps_it():
    assert facts("", ld(PRODUCT))["price"] == "49.90"
    assert facts("", ld({"@type": "Article", "articleBody": TEXT}))["text"] == TEXT
