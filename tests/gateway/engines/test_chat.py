import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.gateway.engines.chat import ReplyText, number_runs_on


@given(st.text("ab€", min_size=1, max_size=12), st.lists(st.text("ab€", min_size=1, max_size=3), max_size=1))
def test_the_pieces_sent_are_the_text_before_the_stop_string(text, stops):
    data, reply, sent = text.encode(), ReplyText(stops), ""
    for end in range(1, len(data) + 1):
        sent += reply.advance(data[:end].decode(errors="replace"), last=end == len(data))
        if reply.stopped:
            break
    assert sent == (text.partition(stops[0])[0] if stops else text)


@pytest.mark.parametrize(
    ("start", "runs_on"),
    [
        ('{"price": 119.', True),
        ('{"a\\"b": [1, -2.', True),
        ('{"pi": "3.', False),
        ('{"a": "\\"3.', False),
        ("[1", False),
    ],
)
def test_only_a_numbers_endless_decimals_are_ended(start, runs_on):
    assert number_runs_on(start + "0" * 18) is runs_on
    assert not number_runs_on(start + "0" * 17)


def test_an_exponent_ends_after_three_digits():
    assert number_runs_on('{"price": 119.0E+000') and not number_runs_on('{"price": 119.0E+00')
