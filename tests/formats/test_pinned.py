"""Ids, fingerprints and request bytes never move, for they make a store current and a stored reply reusable."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.harness import pagemill
from pagemill.project.loader import load_project
from pagemill.stages.definition import adopt
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan
from tests.formats.pinned import STORED_AT, ids_and_fingerprints, paid_rows, recording_server, request_digests

RELEASE = Path(__file__).parent / "release_5291af4"
PINNED = json.loads((RELEASE / "pinned.json").read_text())


@pytest.fixture
def requests(sandbox, monkeypatch):
    shutil.copytree(RELEASE, sandbox.root, dirs_exist_ok=True)
    for file in sandbox.root.rglob("*"):
        os.utime(file, (STORED_AT, STORED_AT))
    with recording_server() as (url, bodies):
        monkeypatch.setenv("SERVER_URL", url)
        yield bodies


def build_all(root):
    project = load_project(root)
    for name in project.settings.datasets:
        list(extend_plan(project, name))
        work = Work(project, name, adopt(project, name))
        for key in work.plan.entries():
            for table in work.tables:
                work.build(table, key)


def test_a_new_store_has_the_released_ids_fingerprints_and_requests(sandbox, requests):
    shutil.rmtree(sandbox.root / "store")
    build_all(sandbox.root)
    assert ids_and_fingerprints(sandbox.root / "store") == PINNED["tables"]
    assert request_digests(requests) == PINNED["requests"]


def test_a_run_finds_the_released_store_current(sandbox, requests):
    stored = paid_rows(sandbox.root)
    pagemill(sandbox.root, "run")
    assert requests == []
    assert paid_rows(sandbox.root, stored) == stored
    assert not list(sandbox.root.glob("store/*/generations"))
    assert ids_and_fingerprints(sandbox.root / "store") == PINNED["tables"]


def test_the_released_replies_replay(sandbox, requests):
    shutil.rmtree(sandbox.root / "store")
    for dump in (RELEASE / "replies").iterdir():
        folder = sandbox.root / ".pagemill/gateways" / dump.stem
        folder.mkdir(parents=True)
        with closing(sqlite3.connect(folder / "replies.sqlite")) as database:
            database.executescript(dump.read_text())
    build_all(sandbox.root)
    assert requests == []
    assert ids_and_fingerprints(sandbox.root / "store") == PINNED["tables"]
