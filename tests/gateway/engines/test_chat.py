from hypothesis import given
from hypothesis import strategies as st

from pagemill.gateway.engines.chat import ReplyText


@given(st.text("ab€", min_size=1, max_size=12), st.lists(st.text("ab€", min_size=1, max_size=3), max_size=1))
def test_the_pieces_sent_are_the_text_before_the_stop_string(text, stops):
    data, reply, sent = text.encode(), ReplyText(stops), ""
    for end in range(1, len(data) + 1):
        sent += reply.advance(data[:end].decode(errors="replace"), last=end == len(data))
        if reply.stopped:
            break
    assert sent == (text.partition(stops[0])[0] if stops else text)
