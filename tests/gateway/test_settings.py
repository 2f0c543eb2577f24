from pathlib import Path

import pytest
from pydantic import ValidationError

from pagemill.gateway.engines.settings import Server, ServerSettings
from pagemill.gateway.identity import declared_identity, resolved_identity


def server(root=Path("/nonexistent"), **settings):
    return Server("main", ServerSettings(**{"model": "m"} | settings), root, root / ".pagemill")


@pytest.mark.parametrize(
    ("key", "written", "read"),
    [
        ("args", ["--max-model-len", 8192, "--x", 0.5], ["--max-model-len", "8192", "--x", "0.5"]),
        ("gpus", 0, [0]),
        ("gpus", "0, 1", ["0", "1"]),
        ("gpus", [[0, 1], "2,3"], [[0, 1], "2,3"]),
        ("url", "http://gpu1:8000/v1/chat/completions", ["http://gpu1:8000/v1"]),
        ("url", "https://api.test/v1/?api-version=1", ["https://api.test/v1?api-version=1"]),
    ],
)
def test_what_people_write_is_understood(key, written, read):
    assert getattr(server(**{key: written}).settings, key) == read


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"engine": "vllm", "url": "http://a"}, "only one of `engine` and `url`"),
        ({"args": ["--api-key=hunter2"]}, "write `api_key`"),
        ({"command": ["vllm", "serve", "--api_key", "hunter2"]}, "write `api_key`"),
        ({"url": "http://me:hunter2@a/v1"}, "no credentials"),
        ({"gateway": "http://a?token=hunter2"}, "no credentials"),
        ({"url": "gpu1:8000"}, "whole URL"),
        ({"url": ["http://a/v1", "http://a/v1/"]}, "once"),
        ({"api_key": "hunter2\nX: y"}, "one line"),
        ({"gpus": -1}, "gpus"),
        ({"max_usd": 5}, "needs `usd_per_million_input_tokens`"),
    ],
)
def test_mistakes_are_refused_without_showing_a_secret(settings, advice):
    with pytest.raises(ValidationError, match=advice) as caught:
        server(**settings)
    assert "hunter2" not in str(caught.value)


def test_identity_follows_only_what_can_change_an_answer():
    plain = declared_identity(server(args=["--dtype", "half", "--seed=1"]))
    assert plain == {"model": "m", "args": {"--dtype": ["half"], "--seed": ["1"]}}
    neutral = ["--seed", 1, "--sim-speed", 8, "--max_num_seqs=4", "--no-enable-log-requests", "--dtype", "half"]
    assert declared_identity(server(args=neutral, url="http://a", max_in_flight=2, replicas=3, api_key="k")) == plain
    for change in ({"model_version": "2"}, {"extra_body": {"top_k": 1}}, {"profile": "surya"}, {"revision": "r"}):
        assert declared_identity(server(args=neutral, **change)) != plain


def test_identity_follows_a_folder_and_the_resolved_revision(tmp_path):
    (tmp_path / "m").mkdir()
    before = declared_identity(server(tmp_path))
    (tmp_path / "m" / "weights").write_text("new")
    assert declared_identity(server(tmp_path)) != before
    starts = [("a", []), ("b", []), ("a", ["--max-num-seqs", "8"])]
    first, other, same = (
        resolved_identity(server(), {"engine": "vllm", "revision": one}, flags) for one, flags in starts
    )
    assert first == same != other
