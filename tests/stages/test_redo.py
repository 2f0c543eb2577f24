from collections import Counter

import pytest

from pagemill.errors import PagemillError
from pagemill.stages.request import RunRequest
from pagemill.stages.selection import outdated, unfinished
from pagemill.status import RETRYABLE, Status
from pagemill.store.redo import redo_keys


def newly_asked(sandbox, **request):
    before = len(sandbox.asked())
    sandbox.build(**request)
    return set(sandbox.asked()[before:])


def test_retry_failed_asks_only_for_timeouts_and_server_errors(sandbox):
    sandbox.add_pages(range(4), {1: "SIMFAULT500", 2: "SIMFAULT400", 3: "SIMFAULTBADJSON"})
    sandbox.build()
    assert newly_asked(sandbox) == set()
    assert newly_asked(sandbox, redo=list(RETRYABLE)) == {"PAGE1X"}
    assert newly_asked(sandbox, redo=[Status.NOT_JSON]) == {"PAGE3X"}


def test_where_asks_again_past_the_stored_replies(sandbox):
    sandbox.add_pages(range(4))
    sandbox.build()
    assert newly_asked(sandbox, where="title = 'PAGE2X' OR source LIKE '%3.html'") == {"PAGE2X", "PAGE3X"}
    assert len(sandbox.rows("records")) == 4


def test_an_interrupted_redo_is_taken_up_by_the_next_run(sandbox):
    sandbox.add_pages(range(3))
    work = sandbox.build()
    RunRequest(where="title = 'PAGE1X'").prepare(sandbox.project)
    assert len(unfinished(work)) == 1
    assert newly_asked(sandbox) == {"PAGE1X"}
    assert redo_keys(work.store) == [] and unfinished(work) == []


def test_a_higher_output_limit_keeps_the_replies_that_finished(sandbox):
    sandbox.dataset["max_output_tokens"] = 100
    sandbox.add_pages(range(3), {1: "SIMFAULTLONG"})
    sandbox.build()
    assert Counter(row["status"] for row in sandbox.rows("extractions")) == {"valid": 2, "cut_off": 1}
    sandbox.cli("prune-replies", "--older-than-days", "0")
    sandbox.dataset["max_output_tokens"] = 2000
    assert newly_asked(sandbox) == {"PAGE1X"}
    assert len(sandbox.rows("records")) == 3


def test_a_changed_file_costs_one_request(sandbox):
    sandbox.add_pages(range(3))
    sandbox.build()
    ids = [row["id"] for row in sandbox.rows("extractions")]
    sandbox.add_pages([1], {1: "is different now"})
    assert newly_asked(sandbox) == {"PAGE1X"}
    assert [row["id"] for row in sandbox.rows("extractions")] == ids


def test_identical_pages_cost_one_request(sandbox):
    for name in "abc":
        sandbox.add_warc(f"{name}.warc.gz", [7])
    sandbox.build()
    assert sandbox.asked() == ["PAGE7X"]
    assert sorted(row["replayed"] for row in sandbox.rows("extractions")) == [False, True, True]


def test_an_upgrade_redoes_nothing_until_a_refresh(sandbox, monkeypatch):
    sandbox.add_pages(range(2))
    sandbox.build()
    written = sandbox.files("markdown")[0].stat().st_mtime_ns
    monkeypatch.setattr("pagemill.stages.markdown.converter_version", lambda *_: "pagemill/next")
    assert list(outdated(sandbox.build())) == ["markdown"]
    assert sandbox.files("markdown")[0].stat().st_mtime_ns == written
    assert outdated(sandbox.build(refresh=True)) == {}
    assert len(sandbox.asked()) == 2


def test_a_damaged_file_is_made_again(sandbox):
    sandbox.add_pages(range(2))
    sandbox.build()
    sandbox.files("markdown")[0].write_bytes(b"half")
    assert newly_asked(sandbox) == set()
    assert len(sandbox.rows("markdown")) == 2


def test_a_file_that_is_damaged_inside_is_named(sandbox):
    sandbox.add_pages(range(2))
    sandbox.build()
    [file], [later] = sandbox.files("markdown"), sandbox.files("extractions")
    file.write_bytes(b"PAR1" + b"\xff" * 200 + file.read_bytes()[204:])
    later.unlink()
    with pytest.raises(PagemillError, match=f"markdown/{file.name} is damaged"):
        sandbox.build()
    file.unlink()
    sandbox.build()
    assert [row["status"] for row in sandbox.rows("extractions")] == ["valid", "valid"]
