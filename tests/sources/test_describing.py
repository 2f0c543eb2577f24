import pytest

from pagemill.sources.describing import remote_file


@pytest.mark.parametrize("marks", [{}, {"size": 3}, {"ETag": '"a"'}, {"Last-Modified": "2026-12-29T10:00:00Z"}])
def test_a_url_whose_changes_cannot_be_seen_is_named_without_its_secret(caplog, marks):
    remote_file("https://ann:sesame@feeds.example/all.jsonl", {"size": None} | marks)
    assert ("feeds.example/all.jsonl: its server gives no ETag" in caplog.text) == (not marks)
    assert "sesame" not in caplog.text
