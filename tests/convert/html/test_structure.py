"""Each construct of HTML becomes the Markdown that a reader would write for it."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings
from tests.convert.html.support import body


def markdown(html, url="https://shop.example/a/b", **settings):
    return convert_html(html, url, ConverterSettings(**settings), Path()).markdown


CASES = {
    "headings": ("<h1>A <b>b</b></h1><h3>C<br>d</h3><p>e</p>", "# A b\n\n### C d\n\ne"),
    "emphasis": ("<p>a<b> bold </b>and <em>thin</em> <del>$9</del></p>", "a **bold** and *thin* ~~$9~~"),
    "a value is not split by marks": ("<p>AB<b>12</b>C and snake_case * 2</p>", "AB12C and snake_case * 2"),
    "nor is a number": ("<p><b>$19</b><span>.99</span> <b>in </b><b>st</b><b>ock</b></p>", "$19.99 **in** **stock**"),
    "XHTML": ('<html xmlns="http://www.w3.org/1999/xhtml"><script src="a"/><p>text</p></html>', "text"),
    "header of plain cells": (
        "<table><thead><tr><td>a<td>b<tbody><tr><td>1<td>2</table>",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
    "line breaks": ("<p>one<br>two<br><br><br>three</p>", "one\ntwo\n\nthree"),
    "entities": ("<p>a&nbsp;&amp; b &lt; c&shy;d</p>", "a & b < cd"),
    "nested lists": (
        "<ol start=9><li>a<ul><li>b<li>c</ul><li>d</ol><p>e</p>",
        "9. a\n   - b\n   - c\n10. d\n\ne",
    ),
    "a list directly in a list": ("<ul><li>a</li><ul><li>b</li></ul><li>c</li></ul>", "- a\n  - b\n- c"),
    "paragraphs in an item": ("<ul><li><p>a</p><p>b</p></li><li>c</li></ul>", "- a\n\n  b\n- c"),
    "quotes": ("<blockquote><p>a</p><blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
    "definitions": ("<dl><dt>Weight<dd>2 kg<dt>Colour<dd>red</dl>", "Weight\n: 2 kg\n\nColour\n: red"),
    "code": (
        '<pre><code class="language-python">def f():\n    <span>return</span> 1\n\n\n\tx &lt; 2\n</code></pre>',
        "```python\ndef f():\n    return 1\n\n\n\tx < 2\n```",
    ),
    "code with a fence in it": ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
    "code in lines": ("<pre><div>a</div><div>  b<br>c</div><button>Copy</button></pre>", "```\na\n  b\nc\n```"),
    "code with comments": ('<pre><span class="comment"># why</span>\nx</pre>', "```\n# why\nx\n```"),
    "code in a list": ("<ul><li>run<pre>a\n  b</pre></ul>", "- run\n\n  ```\n  a\n    b\n  ```"),
    "code beside line numbers": (
        '<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>if a:\n  b</pre></table>',
        "```\nif a:\n  b\n```",
    ),
    "inline code": ("<p>use <code>a`b</code> or <kbd>C</kbd></p>", "use `` a`b `` or `C`"),
    "image": ('<p>See <img src="x.png" alt="a red [big] kettle"><img src="y.png"></p>', "See ![a red (big) kettle]()"),
    "text that looks like marks": ("<p># one</p><p>&gt; two</p><p>#3</p>", "\\# one\n\n\\> two\n\n#3"),
    "text that looks like a tag": ("<p>the &lt;div&gt; tag</p>", "the \\<div> tag"),
    "raised cents": ("<p>$19<sup>99</sup>, 10<sup>3</sup>, 1<sup>st</sup></p>", "$19.99, 10^3, 1st"),
    "a footnote after a year": ("<p>$5 in 2019<sup>12</sup></p>", "$5 in 2019^12"),
    "touching spans": ("<p><span>Colour</span><span>Red</span> <b>Ja</b><span>va</span></p>", "Colour Red **Ja**va"),
    "options": ("<p>Size <select><option>S<option>M</select></p>", "Size S / M"),
    "formula": ("<p>so <math><mi>x</mi><annotation>x^2</annotation></math></p>", "so $x^2$"),
    "table": (
        "<table><caption>Sizes</caption><tr><th>A<th>B<tr><td>1|2<td><span>x</span><br>y</table>",
        "Sizes\n\n| A | B |\n| --- | --- |\n| 1\\|2 | x y |",
    ),
    "table of labels": (
        "<table><tr><th>Weight<td>2 kg<tr><th>Ports<td><ul><li>USB<li>HDMI</ul></table>",
        "| | |\n| --- | --- |\n| Weight | 2 kg |\n| Ports | USB; HDMI |",
    ),
    "spans": (
        "<table><tr><th>A<th colspan=2>B<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>5<tr><td colspan=2>6<td>7</table>",
        "| A | B | B |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n| 1 | 4 | 5 |\n| 6 |  | 7 |",
    ),
    "absurd spans": (
        "<table><tr><th colspan=99999999>A<tr><td rowspan=x>1<td colspan=-1>2</table>",
        "| A |  |\n| --- | --- |\n| 1 | 2 |",
    ),
    "table of one column": ("<table><tr><th>Name<tr><td>Ada<tr><td>Bo</table>", "| Name |\n| --- |\n| Ada |\n| Bo |"),
    "table in a cell": (
        "<table><tr><th>Size<th>Box<tr><td>S<td><table><tr><td>w<td>1<tr><td>h<td>2</table></table>",
        "| Size | Box |\n| --- | --- |\n| S | w: 1; h: 2 |",
    ),
    "layout table": (
        "<table><tr><td><h1>Title</h1><p>Text</p><td><table><tr><th>a<th>b<tr><td>1<td>2</table></table>",
        "# Title\n\nText\n\n| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
}


@pytest.mark.parametrize("name", ["pagemill", "full"])
@pytest.mark.parametrize(("html", "expected"), CASES.values(), ids=CASES)
def test_construct(html, expected, name):
    assert markdown(html, name=name) == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<p>see <a href="../c d(1)">this</a>.</p>', "see [this](https://shop.example/c%20d%281%29)."),
        ('<base href="/docs/"><p>see <a href="c">this</a></p>', "see [this](https://shop.example/docs/c)"),
        ('<p><a href="javascript:go()">go</a> <a href="http://[bad">on</a></p>', "go on"),
        (
            '<a href="/p"><img alt="Pot" src="data:x" data-src="//cdn.example/p.png"></a>',
            "[![Pot](https://cdn.example/p.png)](https://shop.example/p)",
        ),
        (
            '<a href="/p"><h2>Pot</h2><p>Iron</p></a>',
            "## [Pot](https://shop.example/p)\n\n[Iron](https://shop.example/p)",
        ),
        ('<p><a href="/f"><code>f()</code></a></p>', "[`f()`](https://shop.example/f)"),
        ('<p><code><a href="/f">f()</a></code></p>', "`f()`"),
        ('<p>x <a href="/n">a]b</a></p>', "x [a\\]b](https://shop.example/n)"),
    ],
)
def test_links_are_absolute_on_request(html, expected):
    assert markdown(html, links=True) == expected
    assert "example" not in markdown(html)


def test_a_markdown_parser_reads_back_the_structure():
    html = "<ol><li>a<ul><li>b<pre>  c</pre></ul><li>d<table><tr><th>e<th>f<tr><td>g|h<td>i</table></ol>"
    rendered = MarkdownIt().enable("table").render(markdown(html)).replace("\n", "")
    assert "<ul><li><p>b</p><pre><code>  c</code></pre></li></ul></li><li><p>d</p><table>" in rendered
    assert "<td>g|h</td><td>i</td>" in rendered


@pytest.mark.parametrize(("tag", "table", "cell"), [("div", "table", "cell"), ("span", "grid", "gridcell")])
def test_a_table_of_roles_keeps_its_empty_cells_and_the_text_beside_them(tag, table, cell):
    def row(role, *texts):
        return f'<{tag} role="row">' + "".join(f'<{tag} role="{role}">{text}</{tag}>' for text in texts) + f"</{tag}>"

    rows = row("columnheader", "Date", "Out", "In") + row(cell, "1 May", "", "50") + row(cell, "2 May", "20", "")
    assert body(f'<{tag} role="{table}"><p>In euros</p>{rows}</{tag}>') == (
        "In euros\n\n| Date | Out | In |\n| --- | --- | --- |\n| 1 May |  | 50 |\n| 2 May | 20 |  |"
    )


def test_a_list_has_the_numbers_that_a_browser_shows():
    assert body('<ol start="5"><li>a<li value="9">b<li>c</ol>') == "5. a\n9. b\n10. c"
    assert body("<ol reversed><li>a<li>b<li>c</ol>") == "3. a\n2. b\n1. c"
