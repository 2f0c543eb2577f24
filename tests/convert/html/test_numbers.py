"""A number keeps the value that a reader sees."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.convert.html.support import body, facts

STRUCK = (
    "<style>/* .now {text-decoration: line-through} */"
    ".box .was, .rrp b {color: red; text-decoration: line-through}</style>"
)
WRITTEN = {
    # footnote marks
    "$249<sup>1,2</sup>": "$249^1,2",
    "$249.00<sup>12</sup>": "$249.00^12",
    '$249<sup><a href="#n">12</a></sup>': "$249^12",
    '$249<a href="#n"><sup>12</sup></a>': "$249^12",
    '$249<sup class="footnote">12</sup>': "$249^12",
    "Quiet<sup>9</sup> from $249<sup>10</sup>": "Quiet^9 from $249^10",
    '$249<a href="#n">3</a>': "$249 3",
    "<b>$249</b><sup>1</sup>": "**$249**^1",
    "in 2019.<sup>12</sup> Then": "in 2019.^12 Then",
    "49<sup>*</sup> and 7<sup>[3]</sup>": "49* and 7[3]",
    '$249<span style="vertical-align: super">1</span>': "$249^1",
    '<style>.m{vertical-align:super}</style>$249<span class="m">1</span>': "$249^1",
    "<p>$249<sup>12</sup></p><p>12 With a trade-in.</p>": "$249^12\n\n12 With a trade-in.",
    "<p>$249<sup>12</sup></p><p>See below. <sup>12</sup> Tax extra.</p>": "$249^12\n\nSee below. ^12 Tax extra.",
    # cents
    "2 $24<sup>95</sup>": "2 $24.95",
    "$3<sub>99</sub> of 4×10<sup>12</sup> USD": "$3.99 of 4×10^12 USD",
    "24<sup>95</sup> €": "24,95 €",
    "24 <sup>95</sup>&nbsp;zł": "24,95 zł",
    "24<small>95 €</small>": "24,95 €",
    "24,<sup>95</sup> €": "24,95 €",
    "24<sup>,95</sup> €": "24,95 €",
    "24€<sup>95</sup>": "24,95 €",
    "24<span>€</span><span>95</span>": "24,95 €",
    "1.299<sup>00</sup> €": "1.299,00 €",
    "1 299<sup>00</sup> Kč": "1 299,00 Kč",
    "<sup>$</sup>1,299<sup>00</sup> a month": "$1,299.00 a month",
    '<span class="a">$</span><span class="b">24</span><span class="c">95</span>': "$24.95",
    '£24<span style="font-size: 60%">95</span>': "£24.95",
    "<b>$24</b><sup><b>95</b></sup>": "**$24.95**",
    "<del>$24<sup>95</sup></del>": "~~$24.95~~",
    '<span class="price">24<sub>95</sub></span>': "24.95",
    '<div>$24</div><div class="price-cents">95</div>': "$24.95",
    "$24<small>12</small> reviews": "$24 12 reviews",
    '<span>$24</span><span class="tag">20% off</span>': "$24 20% off",
    '<span class="o">€10</span><span class="o">20</span>': "€10 20",
    "$56<s>80</s>": "$56 ~~80~~",
    '<span class="old">80</span><span class="new">56</span> €': "80 56 €",
    "<s>$80</s>56": "~~$80~~ 56",
    # raised and lowered
    "2<sup>10</sup> $3": "2^10 $3",
    "10<sup>−3</sup> and 2<sup>n</sup> and 2<sup>n+1</sup>": "10^−3 and 2^n and 2^(n+1)",
    "10<sup>3</sup>5": "10^3 5",
    "85 m<sup>2</sup> on the 2<sup>nd</sup> floor": "85 m^2 on the 2nd floor",
    "3<sup>1</sup>⁄<sub>2</sub> cups": "3 1⁄2 cups",
    "log<sub>2</sub>8, 777<sub>8</sub>, H<sub>2</sub>O": "log2 8, 777_8, H2O",
    "<pre>10<sup>3</sup></pre>": "```\n10^3\n```",
    # neighbours
    "4<svg></svg>120": "4 120",
    '4<img src="star.png">120': "4 120",
    "<span>38</span><span>39</span>": "38 39",
    "Size 30*20*15 cm, or <b>big</b> at 12**34**56": "Size 30*20*15 cm, or **big** at 12**34**56",
    '$30*<span class="a">20</span> each': "$30*20 each",
    # one number in several pieces
    "1<!-- -->299": "1299",
    "<b>12</b>34 and 56<i>78</i> and $19.<b>99</b>": "1234 and 5678 and $19.99",
    '<span style="font-size:9pt">20</span><span style="font-size:9pt;color:red">19</span>': "2019",
    "12<span hidden>0</span>34<wbr>56": "123456",
    # formulas
    "<math><mn>2</mn><mfrac><mn>3</mn><mn>8</mn></mfrac></math>": "2 3/8",
    "2<math><mfrac><mn>3</mn><mn>8</mn></mfrac></math>": "2 3/8",
    "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>": "(a+1)/(√(2))",
    "<math><msubsup><mi>x</mi><mn>1</mn><mn>2</mn></msubsup><mn>3</mn></math>": "x_1^2 3",
    "<math><mroot><mn>27</mn><mn>3</mn></mroot></math>": "27^(1/3)",
    "<math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable></math>": "[1, 2; 3]",
    '<math><semantics><mn>5</mn><annotation encoding="text/plain">5</annotation></semantics></math>': "5",
    '<nobr aria-hidden="true">102</nobr><span><math><msup><mn>10</mn><mn>2</mn></msup></math></span>': "10^2",
    '<span style="display:none"><math alttext="2^8"><mn>2</mn></math></span><img aria-hidden="true" alt="2^8">':
        "$2^8$",
    # struck out
    '<span style="TEXT-DECORATION-LINE: underline line-through">$80</span> $56': "~~$80~~ $56",
    '<span class="text-sm line-through">$80</span> <span class="hover:line-through">$56</span>': "~~$80~~ $56",
    '<div style="text-decoration:line-through"><p>$80</p><p>$70</p></div>$56': "~~$80~~\n\n~~$70~~\n\n$56",
    f'{STRUCK}<p class="box"><i class="was">$80</i> <span class="now">$56</span></p>': "~~*$80*~~ $56",
    f'{STRUCK}<p class="rrp">Was <b>$80</b></p><p class="was">$56</p>': "Was ~~**$80**~~\n\n$56",
    '<table><tr><th>Was<th>Now<tr><td style="text-decoration:line-through">$80<td>$56</table>':
        "| Was | Now |\n| --- | --- |\n| ~~$80~~ | $56 |",
    "<style>@media screen{span[data-old]{text-decoration:line-through}}</style><span data-old>$80</span>": "~~$80~~",
    '<style>.p>:first-child{text-decoration:line-through}</style><p class="p"><u>$80</u> $56': "~~$80~~ $56",
    '<style>@media print{.p{text-decoration:line-through}}</style><p class="p">$56': "$56",
    # hidden by the page's own style sheet
    '<style>.a .b, #c{display: none}</style><p class="a">1 <b class="b">2</b></p><p id="c">3<p class="b">4': "1\n\n4",
    '<style>@media print{.a{display:none}} .b:hover{display:none}</style><p class="a b">1': "1",
    '<style>.a{display:none} .a.on{display:block}</style><p>1<p class="a on">2': "1\n\n2",
}  # fmt: skip


@pytest.mark.parametrize(("html", "expected"), WRITTEN.items())
def test_written_as_it_reads(html, expected):
    assert body(f"<div>{html}</div>") == expected


def test_cents_go_inside_a_link():
    assert body('<a href="/p">$24</a><sup>95</sup>', links=True) == "[$24.95](https://shop.example/p)"


@pytest.mark.parametrize(
    ("html", "price"),
    [
        ('<div class="price"><div>$</div><div>24</div><div>95</div></div>', "$24.95"),
        ('<p class="price">249<sup>1</sup> €</p>', "249 €"),
        ('<p class="price"><span class="a">$24</span><span class="b">95</span></p>', "$24.95"),
        (f'{STRUCK}<p class="price box"><i class="was">$80</i> $56</p>', "$56"),
        ('<p itemscope itemtype="https://schema.org/Offer"><b itemprop="price">24<sup>95</sup></b></p>', "24.95"),
    ],
)
def test_the_front_matter_has_the_same_value(html, price):
    assert facts(f"<h1>Jug</h1>{html}")["price"] == price


APART = st.sampled_from(
    ["<sup>{}</sup>", "<sub>{}</sub>", "<small>{}</small>", "<div>{}</div>", "<br>{}<br>", "<s>{}</s>",
     '<span class="x">{}</span>', '<span class="cents">{}</span>', '<span style="margin:0 4px">{}</span>',
     '<a href="#n">{}</a>', "<button>{}</button>", "<svg></svg>{}<svg></svg>", '<input value="{}">',
     "<select><option>{}</select>", "<math><mfrac><mn>{}</mn><mi>x</mi></mfrac></math>",
     "<math><msup><mi>x</mi><mn>{}</mn></msup></math>", "<sup><b>{}</b></sup>", "<b><sub>{}</sub></b>",
     "*{}*", "**{}**", "~~{}~~", "_{}_", "`{}`", "[{}]"]
)  # fmt: skip
TOGETHER = st.sampled_from(["{}", "<b>{}</b>", "<em>{}</em>", "<span>{}</span>"])
DIGITS = st.from_regex("[1-9][0-9]{0,3}", fullmatch=True)


@settings(max_examples=250, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(TOGETHER, DIGITS, APART, DIGITS), min_size=1, max_size=3),
    st.sampled_from(
        ["{}", "${}", "{} €", '<p class="price">{}</p>', "<h2>{}</h2>", "<table><tr><th>a<th>b<tr><td>c<td>{}"]
    ),
    st.booleans(),
)
def test_digits_that_a_reader_sees_apart_are_never_joined(pieces, around, links):
    html = "".join(plain.format(first) + apart.format(second) for plain, first, apart, second in pieces)
    written = body(around.format(html), name="full", links=links)
    assert re.findall(r"\d+", written) == [digits for piece in pieces for digits in piece[1::2]]
