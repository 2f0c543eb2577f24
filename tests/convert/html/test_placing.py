"""Content that a browser or a script would move into place."""

from html import escape

import pytest

from tests.convert.html.support import body

SHADOW = '<template shadowrootmode="open">{}</template>'
PLACED = {
    "a segment inside a segment": (
        '<p>a</p><!--$?--><template id="B:0"></template><p>wait</p><!--$--><p>wait</p><!--/$--><!--/$--><p>e</p>'
        '<div hidden id="S:0"><p>b</p><template id="P:1"></template><!--$?--><template id="B:a"></template>wait'
        '<!--/$--></div><div hidden id="S:a"><p>d</p></div><div hidden id="S:1"><p>c</p></div>',
        "a\n\nb\n\nc\n\nd\n\ne",
    ),
    "streamed rows, with a prefix": (
        '<table><tr><th>a<th>b</tr><!--$?--><template id="xB:0"></template><tr><td>wait</tr><!--/$--></table>'
        '<table hidden><tbody id="xS:0"><tr><td>1<td>2</tbody></table>',
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
    "a segment that never came": ('<!--$?--><template id="B:0"></template><p>Sold out</p><!--/$-->', "Sold out"),
    "a segment that holds its own place": ('<p>a</p><div hidden id="S:0"><p><template id="P:0"></template>b', "a"),
    "named slots and their fallbacks": (
        '<x-a><b slot="p">$5</b><i slot="none">unseen</i>'
        + SHADOW.format('<p>Price <slot name="p">ask</slot></p><p>Size <slot name="s">one</slot></p>')
        + "</x-a>",
        "Price **$5**\n\nSize one",
    ),
    "a shadow root in a shadow root": (
        "<x-a>" + SHADOW.format("<x-b>" + SHADOW.format("in <slot></slot> days") + "<slot></slot></x-b>") + "4</x-a>",
        "in 4 days",
    ),
    "a shadow root's style stays in it": (
        "<x-a>" + SHADOW.format('<style>.a{text-decoration:line-through}</style><p class="a">$8')
        + '</x-a><p class="a">$5',
        "~~$8~~\n\n$5",
    ),
    "a frame in a frame": (
        "<p>a</p><iframe srcdoc='" + escape(f"<title>t</title><p>b</p><iframe srcdoc='{escape('<p>c &amp; d')}'>")
        + "'>x</iframe>",
        "a\n\nb\n\nc & d",
    ),
    "other frames": ('<p>a</p><iframe hidden srcdoc="b"></iframe><iframe src="/c">d</iframe>', "a"),
    "text for readers without scripts": ("<p>a</p><noscript><p>Call 555 0101</p></noscript>", "a\n\nCall 555 0101"),
}  # fmt: skip


@pytest.mark.parametrize(("html", "expected"), PLACED.values(), ids=PLACED)
def test_placed(html, expected):
    assert body(html) == expected


@pytest.mark.parametrize(
    "html",
    [
        '<noscript><img src="/a.jpg" alt="Rye"></noscript>',
        '<noscript><img src="/a.jpg" alt="Rye"></noscript> <img src="/blank.gif" alt="Rye">',
        '<img src="data:,"><noscript><img src="/a.jpg" alt="Rye"></noscript>',
        '<img src="/blank.gif" alt="Rye"><noscript><img src="/a.jpg"></noscript>',
        '<picture><img src="/blank.gif" alt="Rye"></picture><noscript><img src="/a.jpg" alt="Rye"></noscript>',
    ],
)  # fmt: skip
def test_a_lazy_image_stands_once_with_its_true_address(html):
    assert body(f"<p>See {html}</p>", links=True) == "See ![Rye](https://shop.example/a.jpg)"
