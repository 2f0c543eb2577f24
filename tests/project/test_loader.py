import json

import pytest

from pagemill.errors import UsageError
from pagemill.project.loader import load_project
from pagemill.project.starter import write_demo, write_starter

CLEAN = """\
servers:
  main:
    model: m
    url: http://127.0.0.1:9/v1
datasets:
  pages:
    source: crawl
    instruction: |
      Größe {{ kept }}
      second line
    schema: {type: object, properties: {title: {type: [string, null]}}}
"""


def load(tmp_path, text):
    (tmp_path / "pagemill.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_project(tmp_path)


def test_defaults_and_the_only_server(tmp_path):
    project = load(tmp_path, CLEAN)
    dataset = project.dataset("pages")
    assert (dataset.server, dataset.partition_size, dataset.min_valid_share) == ("main", 1000, 0.9)
    assert dataset.instruction == "Größe {{ kept }}\nsecond line\n"
    assert dataset.json_schema["properties"]["title"]["type"] == ["string", "null"]
    assert project.store_url == str(tmp_path / "store")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    clean = load(tmp_path, CLEAN).settings
    assert load(tmp_path, ("\n\n" + CLEAN).replace("\n", "\r\n").encode(encoding)).settings == clean


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("    model: m", "    modle: m", ["line 3", "`modle`", "did you mean `model`"]),
        ("    source: crawl", "    Source: crawl", ["line 7", "did you mean `source`"]),
        ("datasets:", "dataset:", ["line 5", "did you mean `datasets`"]),
        ("    source: crawl", "    source: crawl\n    source: other", ["line 8", "twice"]),
        ("    source: crawl", "    source: crawl\n    server: mian", ["line 8", "did you mean `main`"]),
        ("    source: crawl", "    source: crawl\n    partition_size: many", ["line 8", "integer"]),
        ("    source: crawl", "    source: crawl\n    converter: {link: true}", ["line 8", "did you mean `links`"]),
        ("    source: crawl", "    source: crawl\n    prompt_template: Hello", ["line 8", "{markdown}"]),
        ("    source: crawl", "    from: pages", ["line 7", "circle"]),
        ("    source: crawl", "    source: ${PAGEMILL_UNSET}", ["line 7", "PAGEMILL_UNSET"]),
        ("    source: crawl", "\tsource: crawl", ["line 7", "tabs"]),
        ("type: object", "type: objekt", ["line 11", "objekt"]),
        ("  pages:", "  ../up:", ["line 6", "begin with a letter"]),
        (CLEAN.splitlines()[-1], "    schema: none.json", ["line 11", "none.json"]),
        (CLEAN, "- a list", ["pagemill init"]),
    ],
)
def test_a_fault_is_one_sentence_with_its_line(tmp_path, old, new, words):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, CLEAN.replace(old, new))
    assert all(word in str(raised.value) for word in words), raised.value
    assert "\n" not in str(raised.value)


def test_the_environment_is_read_as_text(tmp_path, monkeypatch):
    monkeypatch.setenv("WHERE", "a: b #c")
    dataset = load(tmp_path, CLEAN.replace("crawl", "${WHERE}/${UNSET_TOO:-x}/$${WHERE}")).dataset("pages")
    assert dataset.source == ["a: b #c/x/${WHERE}"]


def test_a_wrong_secret_is_not_shown(tmp_path):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, CLEAN.replace("    model: m", "    model: m\n    api_key: [hunter2]"))
    assert "hunter2" not in str(raised.value)


def test_dates_and_no_stay_text_in_a_schema(tmp_path):
    text = CLEAN.replace("{type: [string, null]}", "{enum: [no, on, 2024-01-01, true]}")
    assert (
        json.dumps(load(tmp_path, text).dataset("pages").json_schema["properties"]["title"]["enum"])
        == '["no", "on", "2024-01-01", true]'
    )


def test_aliases_that_explode_are_refused(tmp_path):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    with pytest.raises(UsageError, match="100,000 values"):
        load(tmp_path, "\n".join(["a0: &a0 [x]", *levels]))


def test_the_bundled_projects_load(tmp_path):
    assert list(load_project(write_starter(tmp_path / "new")).settings.datasets) == ["pages"]
    assert list(load_project(write_demo(tmp_path / "demo")).settings.datasets) == ["products", "invoice", "scans"]
    with pytest.raises(UsageError, match="other files"):
        write_demo(tmp_path / "new")
