"""A page that waits for its scripts gives the data in them, or nothing."""

import json
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemill.convert.html.js_values import JSON, Literal
from pagemill.convert.html.script_data import BUDGET
from tests.convert.html.support import STORY, body, markdown

LAMP = {"product": {"name": "Quillon lamp", "price": 74.5}}
MENU = '<header><nav><a href="/">Home</a> <a href="/c">Lamps</a></nav></header>{}<footer>© 2026 Wrenfield</footer>'


def flight(stream, cut=25):
    chunks = (json.dumps([1, piece]) for piece in (stream[:cut], stream[cut:]))
    return "".join(f"<script>self.__next_f.push({chunk})</script>" for chunk in chunks)


def next_data(props):
    return f'<script id="__NEXT_DATA__" type="application/json">{json.dumps({"props": {"pageProps": props}})}</script>'


PAYLOADS = {
    "Next.js pages": next_data(LAMP | {"csrfToken": "abc def", "locale": "en"}),
    "Next.js flight": flight(
        '1:I[7,["a.js"],"Buy"]\n0:["$","main",null,{"children":"$L2"}]\n'
        f'2:["$","$L1",null,{json.dumps(LAMP)}]\n'
    ),
    "Nuxt 2": '<script>window.__NUXT__=(function(a,b){return {layout:"default",data:[{product:{name:a,price:b}}],'
    'error:void 0}}("Quillon lamp",74.5));</script>',
    "Nuxt 3": '<script type="application/json" id="__NUXT_DATA__">[["ShallowReactive",1],{"data":2,"self":0},'
    '{"product":3},{"name":4,"price":5},"Quillon lamp",74.5]</script>',
    "React Router": "<script>window.__reactRouterContext.streamController.enqueue("
    + json.dumps('[{"_1":2},"product",{"_3":4,"_5":6},"name","Quillon lamp","price",74.5]\n') + ");</script>",
    "SvelteKit": '<script>{__sveltekit_1={};kit.start(app,el,'
    '{data: [null,{data:{product:{name:"Quillon lamp",price:74.5}}}]})}</script>',
    "a state": f"<script>window.__INITIAL_STATE__ = {json.dumps(LAMP)};</script>",
    "a parsed state": f"<script>window['__APOLLO_STATE__']=JSON.parse({json.dumps(json.dumps(LAMP))})</script>",
    "a literal": "<script>var pageData = {product: {name: 'Quillon\\x20lamp', at: new Date(1), "
    "price: 74.5,},};</script>",
    "Inertia": f'<div data-page="{escape(json.dumps({"component": "Show", "props": LAMP}))}"></div>',
}  # fmt: skip


@pytest.mark.parametrize("payload", PAYLOADS.values(), ids=PAYLOADS)
@pytest.mark.parametrize("shown", ['<div id="app"></div>', "<p>Loading product…</p>"])
def test_a_shell_gives_its_data(payload, shown):
    assert body(shown + payload) == "product:\n- name: Quillon lamp\n- price: 74.5"
    assert "- price: 74.5" in body(MENU.format(shown) + payload)


def test_streamed_elements_give_their_text():
    tree = ["$", "main", None, {"className": "a b", "children": [
        ["$", "h1", None, {"children": "Quillon lamp"}], ["$", "p", None, {"children": ["$$", 74.5]}],
        ["$", "p", None, {"children": "$2"}],
        ["$", "p", None, {"children": ["Size ", 4, ["$", "sup", None, {"children": 1}]]}],
    ]}]  # fmt: skip
    text = body("<p>Loading...</p>" + flight(f"2:T9,Brass é\n0:{json.dumps(tree)}\n"))
    assert text == "- Quillon lamp\n- $74.5\n- Brass é\n- Size 4 1"


@pytest.mark.parametrize(
    "scripts",
    [
        '<script src="/app.js"></script>',
        next_data({}),
        next_data({"cart": {"count": 0, "total": 0}, "mode": "light"}),
        next_data({"messages": {"buy": "Buy it now", "back": "Go back"}, "ready": True}),
        '<script>window.dataLayer = [{"page": "shop", "user": "new one"}];'
        'window.__CONFIG__ = {a1: "b c", d1: 2}</script>',
        "<script>window.__STATE__ = " + "[" * 5000 + "</script>",
        flight('0:["$","div",null,{"children":"$L1"}]\n1:["$","p",null,{"children":"Loading..."}]\n'),
    ],
    ids=range(7),
)
@pytest.mark.parametrize(
    "shown",
    ['<div id="root"></div>', "<p>Loading...</p>", '<div id="__next"><a href="/">Wrenfield</a><hr></div>',
     "<h1>Wrenfield</h1><p>Wird geladen …</p>",
     "<p>You need to enable JavaScript to run this app.</p>"],
)  # fmt: skip
def test_a_shell_with_no_data_is_empty(scripts, shown):
    assert markdown(f"<title>Wrenfield</title>{shown}{scripts}") == ""
    assert markdown(f"<title>Wrenfield</title>{MENU.format(shown)}{scripts}") == ""


@pytest.mark.parametrize("shown", [STORY + "<p>Loading...</p>", "<h1>Lamp</h1><p>$5.00</p>"])
def test_a_page_with_content_needs_no_data(shown):
    assert body(shown + next_data(LAMP)) == body(shown)


def test_a_short_page_is_no_shell():
    assert body("<h1>Loading docks</h1><p>We build them.</p><script>go()</script>").endswith("We build them.")


def test_the_subject_comes_first_within_the_budget():
    others = [{"name": f"Pan {number}", "price": number, "description": "A pan. " * 30} for number in range(900)]
    text = body("<title>Quillon lamp</title><p>Loading</p>" + next_data({"others": others} | LAMP))
    assert "- name: Quillon lamp\n- price: 74.5" in text
    assert BUDGET / 2 < len(text.encode()) <= BUDGET


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=10,
)


@settings(max_examples=100, derandomize=True)
@given(VALUES)
def test_a_literal_reads_json_as_json_does(value):
    source = json.dumps(value)
    assert Literal(source, 0).read() == JSON.decode(source)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from([*PAYLOADS.values()]),
    st.integers(0, 250),
    st.integers(0, 20),
    st.text('[]{}(),:"$\\01a', max_size=3),
)
def test_a_broken_payload_costs_only_itself(payload, at, cut, noise):
    start = payload.index(">") + 1 + at
    assert markdown(f"<p>Lamps</p>{payload[:start]}{noise}{payload[start + cut :]}").encode().startswith(b"Lamps")
