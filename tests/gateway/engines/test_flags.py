import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.errors import UsageError
from pagemill.gateway.engines.flags import number_of, override, parse_flags, render


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--max-len", "2"], "--eager --config {} --max-len 2"),
        (["--max_len=2"], "--eager --config {} --max-len 2"),
        (["--max-len 2"], "--eager --config {} --max-len 2"),
        (["--max-len", "-1"], "--eager --config {} --max-len -1"),
        (["--no-eager"], "--max-len 1 --config {} --no-eager"),
        (["--config.a_b=1", "--config.c", "2"], "--max-len 1 --eager --config.a_b 1 --config.c 2"),
        (["-O2", "-tp", "2"], "--max-len 1 --eager --config {} --optimization-level 2 --tensor-parallel-size 2"),
    ],
)
def test_args_override_flag_by_flag(args, expected):
    base = parse_flags(["--max-len", "1", "--eager", "--config", "{}"])
    assert " ".join(render(override(base, parse_flags(args)))) == expected


def test_values_are_left_as_written():
    assert parse_flags(['--json={"a_b": "c=d"}', "--names", "a_b", "c d"]) == {
        "--json": ['{"a_b": "c=d"}'],
        "--names": ["a_b", "c d"],
    }


@given(st.dictionaries(st.from_regex(r"--[a-z]+(-[a-z]+)?", fullmatch=True), st.lists(st.text("ab_= {}1"), max_size=3)))
def test_rendered_flags_read_back(flags):
    assert parse_flags(render(flags)) == flags


def test_a_value_with_no_flag_is_refused():
    with pytest.raises(UsageError, match="begin with a flag"):
        parse_flags(["8192"])


@pytest.mark.parametrize("value", ["many", "0", "nan", "inf"])
def test_a_wrong_number_names_its_flag(value):
    with pytest.raises(UsageError, match="--seqs"):
        number_of({"--seqs": [value]}, "--seqs", 1)
