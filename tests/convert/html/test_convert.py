"""The choice of converters, the limits, and what holds for any input."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import trafilatura
from hypothesis import example, given
from hypothesis import strategies as st

from pagemill.convert.html.choice import VERSION, check_converter, converter_fingerprint, converter_version
from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.limits import MAX_DEPTH, MAX_ELEMENTS
from pagemill.convert.html.settings import ConverterSettings
from pagemill.errors import ItemError, UsageError

PROSE = "".join(
    f"<p>In year {n} the mill ground rye and barley for every farm along the river.</p>\n" for n in range(12)
)
PAGE = f"""<html><head><title>Mill</title></head>\n<body><nav><a href="/">Home</a></nav>
<article><h1>Mill</h1>\n{PROSE}<pre>a\n  b</pre><table><tr><th>Rye</th><th>Oats</th></tr><tr><td>1</td><td>2</td></tr>
</table></article></body></html>"""


def convert(html, url=None, root=Path(), **settings):
    return convert_html(html, url, ConverterSettings(**settings), root)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_converter.py").write_text(
        "def one(html, shout=False): return html.upper() if shout else html\n"
        "def two(html, address, end=''): return address + end\n"
        "def named(html, *, url=None): return url\n"
        "def fails(html): raise KeyError('h1')\n"
        "def counts(html): return 3\n"
        "number = 3\n"
    )
    yield tmp_path
    sys.modules.pop("own_converter", None)


def test_each_converter_names_itself():
    assert convert(PAGE).converter == f"pagemill {VERSION}"
    assert convert(PAGE, name="whole_page").converter == f"full {VERSION}"
    assert convert(PAGE, name="Trafilatura").converter == f"trafilatura {trafilatura.__version__}"


def test_full_keeps_the_navigation():
    assert "Home" in convert(PAGE, name="full").markdown
    assert "Home" not in convert(PAGE).markdown


@pytest.mark.parametrize("options", [{}, {"include_tables": False}, {"with_metadata": True}])
def test_trafilatura_gives_its_own_markdown(options):
    expected = trafilatura.extract(PAGE, output_format="markdown", **options)
    assert convert(PAGE, name="trafilatura", options=options).markdown == expected


def test_trafilatura_steps_in_when_ours_finds_too_little():
    scattered = "".join(f'<div class="rail">{paragraph}</div>' for paragraph in PROSE.splitlines())
    html = f"<title>Mill</title><h1>Mill</h1><div>{scattered}</div>"
    rescued, alone = convert(html), convert(html, fallback=False)
    assert rescued.converter.startswith("trafilatura")
    assert rescued.markdown.startswith("---\ntitle: Mill") and "In year 11" in rescued.markdown
    assert alone.converter.startswith("pagemill") and "In year" not in alone.markdown


def test_a_short_page_needs_no_trafilatura_and_choosing_needs_no_parser():
    script = (
        "import sys, pathlib, pagemill.convert.html.choice as choice\n"
        "choice.converter_version(choice.ConverterSettings(name='trafilatura'), pathlib.Path())\n"
        "assert 'selectolax' not in sys.modules\n"
        "from pagemill.convert.html.convert import convert_html\n"
        "assert convert_html('<p>Hi', None, choice.ConverterSettings(), pathlib.Path()).markdown == 'Hi'\n"
        "assert 'trafilatura' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("function", "options", "expected"),
    [("one", {}, "<p>a"), ("one", {"shout": True}, "<P>A"), ("two", {"end": "!"}, "u!"), ("named", {}, "u")],
)
def test_the_users_function_is_called_by_its_signature(project, function, options, expected):
    converted = convert("<p>a", "u", project, name=f"own_converter:{function}", options=options)
    assert converted.markdown == expected
    assert re.fullmatch(rf"own_converter:{function} [0-9a-f]{{12}}", converted.converter)


@pytest.mark.parametrize(("function", "cause"), [("fails", "KeyError: 'h1'"), ("counts", "returned int")])
def test_a_failing_function_costs_one_page(project, function, cause):
    with pytest.raises(ItemError, match=cause):
        convert("<p>a", None, project, name=f"own_converter:{function}")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"name": "trafilatur"}, "did you mean trafilatura"),
        ({"name": "absent:f"}, "No module named 'absent'"),
        ({"name": "own_converter:absent"}, "no attribute 'absent'"),
        ({"name": "own_converter:number"}, "not a function"),
        ({"name": "own_converter:one", "options": {"loud": 1}}, "loud"),
        ({"name": "trafilatura", "options": {"include_table": True}}, "did you mean include_tables"),
        ({"name": "trafilatura", "options": {"include_tables": "no"}}, "true or false"),
        ({"name": "trafilatura", "options": {"output_format": "xml"}}, "output_format"),
        ({"options": {"favor_recall": True}}, "takes no options"),
    ],
)
def test_a_wrong_choice_says_what_to_do(project, settings, advice):
    with pytest.raises(UsageError, match=advice):
        check_converter(ConverterSettings(**settings), project)


def test_the_fingerprint_follows_the_users_choices_only(project, monkeypatch):
    own, ours = ConverterSettings(name="own_converter:one"), ConverterSettings()
    before = [json.dumps(converter_fingerprint(it, project)) for it in (own, ours)]
    version = converter_version(own, project)
    (project / "own_converter.py").write_text("def one(html): return ''")
    monkeypatch.setattr("pagemill.convert.html.choice.VERSION", "next")
    assert json.dumps(converter_fingerprint(own, project)) != before[0]
    assert converter_version(own, project) != version
    assert json.dumps(converter_fingerprint(ours, project)) == before[1]
    assert converter_fingerprint(ConverterSettings(links=True), project) != converter_fingerprint(ours, project)


@pytest.mark.parametrize("name", ["pagemill", "full", "trafilatura"])
@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 300_000])
def test_too_deep_a_page_is_refused(name, depth):
    with pytest.raises(ItemError, match="deeper than the limit"):
        convert("<div>" * depth + "x" + "</div>" * depth, name=name)


@pytest.mark.parametrize("tag", ["<span>", "<ul><li>", "<table><tr><td>", "<svg><g>", "<div></span>"])
def test_depth_is_refused_whatever_the_tag(tag):
    with pytest.raises(ItemError, match="deeper than the limit"):
        convert(tag * 50_000 + "x")


def test_too_many_elements_are_refused():
    with pytest.raises(ItemError, match="elements"):
        convert("<br>" * (MAX_ELEMENTS + 1))


@pytest.mark.parametrize(
    ("tag", "count"),
    [("<p>", 25_000), ("<li>", 25_000), ("<p><span>", 12_000), ("<p><font size={}>", 12_000), ("<font>", 12_000),
     ("<div>", 3000), ("<b>", 3000), ("<span class=price>", 3000), ("<ul><li>", 2000), ("<blockquote>", 2000),
     ("<table><tr><td>", 1000), ("<div class=menu><a href=/>", 2000), ("<a href=/{}>", 3000)],
)  # fmt: skip
def test_thousands_of_unclosed_tags_still_convert(tag, count):
    markdown = convert("".join(f"{tag.format(n)}word{n} " for n in range(count))).markdown
    assert len(set(re.findall(r"word\d+", markdown))) == count
    assert len(markdown) < 60 * count


@pytest.mark.parametrize("name", ["pagemill", "full", "trafilatura"])
def test_how_a_file_was_saved_changes_nothing(name):
    shouted = re.sub(r"</?\w+", lambda match: match[0].upper(), PAGE)
    variants = [PAGE.replace("\n", "\r\n"), PAGE.replace("\n", "\r"), "\ufeff" + PAGE, shouted]
    assert {convert(html, name=name).markdown for html in variants} == {convert(PAGE, name=name).markdown}


def test_the_url_changes_nothing_unless_links_are_kept():
    assert convert(PAGE, "https://a.example/1") == convert(PAGE, "https://b.example/2")


TAGS = (
    "a b code dd del div dl dt h1 h2 li main math nav ol option p pre select span sup table td th tr ul caption "
    "sub small mfrac template slot noscript svg input form"
)
ATTRIBUTES = ["", " hidden", " href=/x", " class=price", " class=cents", " class=menu", " rowspan=3", " itemprop=sku"]
ATTRIBUTES += [" shadowrootmode=open", " id=B:0", " id=S:0", " aria-label=x", " class=line-through", " selected"]
SOUP = st.lists(
    st.one_of(
        st.builds("<{}{}>".format, st.sampled_from(TAGS.split()), st.sampled_from(ATTRIBUTES)),
        st.builds("</{}>".format, st.sampled_from(TAGS.split())),
        st.sampled_from(["<br>", "<img alt=x src=y>", "$19", "99", " ", "\0", "\ud801", "&#xd800;", "&#0;", "|", "`"]),
        st.text(max_size=5),
    ),
    min_size=10,
    max_size=80,
).map("".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=5) | st.sampled_from(["Product", "Article"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["@type", "@id", "@graph", "name", "offers", "price", "author"]), inner)
    ),
)


@example("<del><p>~~</p></del>", False, "pagemill")
@example("<math><template shadowrootmode=open>", False, "pagemill")
@example('<p>1</p><div class="cents menu">99</div>', False, "pagemill")
@given(SOUP, st.booleans(), st.sampled_from(["pagemill", "full"]))
def test_any_soup_gives_storable_text(html, links, name):
    markdown = convert(html, "https://a.example/", name=name, links=links, fallback=False).markdown
    assert b"\0" not in markdown.encode()


@given(JSON, JSON)
def test_any_json_ld_leaves_the_body(offers, other):
    data = json.dumps([{"@type": "Product", "offers": offers, "brand": other}, other]).replace("<", "\\u003c")
    assert convert(f'<script type="application/ld+json">{data}</script><p>Body').markdown.endswith("Body")


def test_loading_trafilatura_prints_nothing_to_the_terminal():
    program = (
        "from pathlib import Path\n"
        "from pagemill.convert.html.convert import convert_html\n"
        "from pagemill.convert.html.settings import ConverterSettings\n"
        "settings = ConverterSettings(name='trafilatura')\n"
        "print(convert_html('<html><body><p>A steel kettle.</p></body></html>', None, settings, Path()).markdown)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("A steel kettle.\n", "")
