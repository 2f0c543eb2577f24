from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from pagemill.gateway.replies import ReplyStore
from pagemill.gateway.reuse import Reuse
from pagemill.gateway.wire import Completion

TEXT = st.none() | st.text(max_size=300) | st.just("\ud83d" + "x" * 300)
LOGPROBS = st.none() | st.lists(st.floats(-9999, 0), min_size=1)


@given(TEXT, LOGPROBS, st.none() | st.lists(st.integers(0, 300), min_size=1).map(sorted))
def test_a_reply_comes_back_as_it_was(content, logprobs, tokens):
    reply = Completion(content, "stop", logprobs, 3, 4, tokens)
    with closing(ReplyStore(":memory:")) as store:
        store.put(b"k", 10, reply)
        assert Completion.parse(store.get(b"k", 10).render(brief=True)) == reply


def test_which_limits_a_reply_serves(tmp_path):
    cut, whole = Completion("{", "length", None, 1, 100), Completion("{}", "stop", None, 1, 150)
    with closing(ReplyStore(tmp_path / "replies")) as store:
        store.put(b"k", 100, cut)
        assert [store.get(b"k", limit) for limit in (50, 100, 200, None)] == [None, cut, None, None]
        store.put(b"k", 200, whole)
        assert [store.get(b"k", limit) for limit in (50, 100, 150, None)] == [None, whole, whole, whole]


def test_a_damaged_file_is_set_aside(tmp_path):
    (tmp_path / "replies.sqlite").write_bytes(b"junk" * 1000)
    with closing(Reuse(tmp_path / "replies.sqlite")) as reuse:
        assert reuse.spend().usd == 0
    assert (tmp_path / "replies.damaged").read_bytes() == b"junk" * 1000
