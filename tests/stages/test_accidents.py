"""Everyday accidents between runs lose no paid row and double none."""

import logging
import os
import random
import shutil
from itertools import count

import pytest

from pagemill.errors import UsageError
from pagemill.stages.work import Work
from pagemill.store import planner
from tests.support import simulator
from tests.support.projects import Sandbox
from tests.support.scans import encoded, printed

TEXT_TABLES = ("captures", "markdown")


class Killed(BaseException):
    pass


def titles(sandbox):
    return sorted(row["title"] for row in sandbox.rows("records"))


def pages(numbers):
    return sorted(f"PAGE{number}X" for number in numbers)


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


class Mishaps:
    """Each method is an accident. The model is a server that outlives them all."""

    def __init__(self, root, url, seed, monkeypatch):
        self.pick, self.monkeypatch, self.url, self.made = random.Random(seed), monkeypatch, url, count()
        self.open(root)
        self.sandbox.add_pages(range(4))
        self.sandbox.add_warc("a.warc.gz", range(4, 11))
        self.pages, self.can_read_all = pages(range(11)), True

    def open(self, root):
        self.sandbox = Sandbox(root)
        self.sandbox.settings["servers"]["main"] = {"model": "m", "url": self.url}
        self.sandbox.dataset["partition_size"] = 3
        self.store = root / "store/pages"

    def a_source(self):
        return self.pick.choice(sorted(file for file in self.sandbox.root.glob("crawl/*") if not file.is_symlink()))

    def delete_a_table(self):
        delete(self.store / self.a_table())

    def delete_a_file(self):
        delete(self.pick.choice(sorted(self.store.glob(f"{self.a_table()}/*.parquet"))))

    def a_table(self):
        """With its source, its text and its answers all gone, nothing could tell of an item."""
        answers = ["extractions"] if self.can_read_all else []
        return self.pick.choice([*TEXT_TABLES, *answers, "records", "evidence", "review"])

    def delete_the_plan(self):
        delete(self.pick.choice([self.store / "plan", *sorted(self.store.glob("plan/*"))]))

    def delete_the_definition(self):
        delete(self.store / "definition.json")

    def delete_the_state(self):
        """The stored replies stay, for without them a deleted table is rightly asked for again."""
        self.sandbox.stop()
        for path in (self.sandbox.root / ".pagemill").iterdir():
            if path.name != "gateways":
                delete(path)

    def move_the_project(self):
        self.sandbox.stop()
        self.open(self.sandbox.root.rename(self.sandbox.root.with_name(f"moved-{next(self.made)}")))

    def touch_a_source(self):
        os.utime(self.a_source(), (1e9 + next(self.made),) * 2)

    def copy_a_source_over_itself(self):
        data = (file := self.a_source()).read_bytes()
        file.unlink()
        file.write_bytes(data)

    def link_a_source(self):
        file = self.a_source()
        file.with_name(f"{self.pick.choice('0z')}-{next(self.made)}-{file.name}").symlink_to(file.name)

    def delete_a_source(self):
        file, self.can_read_all = self.a_source(), False
        for link in self.sandbox.root.glob(f"crawl/*{file.name}"):
            link.unlink()
        self.add_a_page()

    def add_a_page(self):
        self.sandbox.add_pages([number := 100 + next(self.made)])
        self.pages = sorted([*self.pages, *pages([number])])

    def kill_a_run(self):
        def commit(*arguments):
            if self.pick.random() < 0.3:
                raise Killed
            real(*arguments)

        real = Work._commit
        self.add_a_page()
        with self.monkeypatch.context() as patch, pytest.raises((Killed, StopIteration)):
            patch.setattr(Work, "_commit", commit)
            self.sandbox.build()
            raise StopIteration


ACCIDENTS = [
    name for name in vars(Mishaps) if name.startswith(("delete_", "move_", "touch_", "copy_", "link_", "kill_"))
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PAGEMILL_TEST_SEEDS", "3"))))
def test_random_accidents_lose_nothing_and_double_nothing(tmp_path, monkeypatch, seed):
    log = tmp_path / "sim.log"
    with simulator.running_simulator(log, speed=500) as url:
        mishaps = Mishaps(tmp_path / "project", url, seed, monkeypatch)
        try:
            mishaps.sandbox.build()
            dates = {row["_id"]: row["_fetched_at"] for row in mishaps.sandbox.rows("records")}
            for day, accident in enumerate(mishaps.pick.sample(ACCIDENTS, len(ACCIDENTS)), 1):
                monkeypatch.setattr(planner, "new_key", lambda number, day=day: f"2030-01-{day:02}-{number:06}")
                getattr(mishaps, accident)()
                mishaps.sandbox.build()
                assert titles(mishaps.sandbox) == mishaps.pages, accident
                assert (
                    dates.items() <= {row["_id"]: row["_fetched_at"] for row in mishaps.sandbox.rows("records")}.items()
                )
                assert sorted(event["marker"] for event in simulator.events(log)) == mishaps.pages, accident
        finally:
            mishaps.sandbox.stop()


@pytest.mark.parametrize("deleted", [["markdown"], TEXT_TABLES, ["markdown", "extractions"]])
def test_tables_outlive_their_source_and_are_mended_when_it_is_back(sandbox, caplog, monkeypatch, deleted):
    monkeypatch.setattr(logging.getLogger("pagemill"), "propagate", True)
    sandbox.add_pages([1])
    sandbox.add_warc("a.warc.gz", [2, 3])
    sandbox.build()
    kept = {table: sandbox.rows(table) for table in ("records", "evidence")}
    (sandbox.root / "crawl").rename(sandbox.root / "away")
    (sandbox.root / "crawl").mkdir()
    for table in deleted:
        delete(sandbox.root / "store/pages" / table)
    for _ in range(2):
        caplog.clear()
        sandbox.build()
        assert {table: sandbox.rows(table) for table in kept} == kept
        assert "the text of 3 items is missing" in caplog.text
    (sandbox.root / "away").replace(sandbox.root / "crawl")
    sandbox.build()
    assert [row["status"] for row in sandbox.rows("markdown")] == ["ok"] * 3
    assert titles(sandbox) == sorted(sandbox.asked()) == pages([1, 2, 3])


def test_a_lost_plan_is_restored_with_the_partitions_that_had_no_table(sandbox):
    sandbox.dataset["partition_size"] = 2
    sandbox.add_warc("a.warc.gz", range(10))
    sandbox.build()
    for number in (1, 3, 4):
        for file in sandbox.root.glob(f"store/pages/*/*-{number:06}.parquet"):
            file.unlink()
    delete(sandbox.root / "store/pages/plan")
    sandbox.build()
    assert titles(sandbox) == sorted(sandbox.asked()) == pages(range(10))


def test_a_plan_that_cannot_be_restored_is_refused(sandbox):
    sandbox.add_pages([1])
    sandbox.build()
    for folder in ("plan", *TEXT_TABLES, "extractions"):
        delete(sandbox.root / "store/pages" / folder)
    with pytest.raises(UsageError, match="plan lacks partition"):
        sandbox.build()
    assert titles(sandbox) == pages([1])


def test_tables_whose_definition_is_lost_are_not_overwritten_under_another(sandbox):
    sandbox.add_pages([1])
    sandbox.build()
    delete(sandbox.root / "store/pages/definition.json")
    sandbox.dataset["instruction"] = "Another"
    with pytest.raises(UsageError, match="made with other settings"):
        sandbox.build()


def test_a_changed_image_under_an_unchanged_table_is_asked_about_again(sandbox):
    sandbox.settings["datasets"]["pages"] = {"task": "answer", "source": "questions.csv"}
    (sandbox.root / "questions.csv").write_text("question,image\nPAGE1X?,crawl/a.png\nPAGE2X?,crawl/b.png\n")
    for name in "ab":
        (sandbox.root / f"crawl/{name}.png").write_bytes(encoded(printed([name])))
    sandbox.build()
    (sandbox.root / "crawl/a.png").write_bytes(encoded(printed(["changed"])))
    (sandbox.root / "crawl/b.png").unlink()
    sandbox.build()
    assert sorted(sandbox.asked()) == pages([1, 1, 2])
    assert sorted(row["answer"] for row in sandbox.rows("records")) == pages([1, 2])
