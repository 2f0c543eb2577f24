import itertools
import os
import random
import re

import pytest

from pagemill.sources.reading import read_spans
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Plan
from pagemill.store.planner import extend_plan


def planned(sandbox):
    """The addresses or files in each partition."""
    project = sandbox.project
    plan, dataset = Plan(DatasetStore(project, "pages")), project.dataset("pages")
    return {
        key: [
            item.url or item.source for item in read_spans(plan.spans(entry), project.root, dataset, project.state_dir)
        ]
        for key, entry in plan.entries().items()
    }


def extend(sandbox, **options):
    return [entry.key for entry in extend_plan(sandbox.project, "pages", **options)]


def test_small_files_are_grouped_and_an_archive_is_split(sandbox):
    sandbox.dataset["partition_size"] = 10
    sandbox.add_pages(range(20))
    sandbox.add_warc("big.warc.gz", range(100, 130))
    keys = extend(sandbox)
    assert [len(items) for items in planned(sandbox).values()] == [10] * 5
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\d-\d{6}", key) for key in keys)
    assert extend(sandbox) == []


def test_new_files_make_new_partitions_and_a_changed_file_revises_its_own(sandbox):
    sandbox.dataset["partition_size"] = 4
    sandbox.add_pages(range(10, 20))
    keys, before = extend(sandbox), planned(sandbox)
    sandbox.add_pages(range(3))
    sandbox.add_pages([15], {15: "changed"})
    revised, new = extend(sandbox)
    assert revised == keys[1] and new not in keys
    assert {key: planned(sandbox)[key] for key in keys} == before


def test_another_spelling_of_the_source_plans_nothing(sandbox):
    sandbox.add_pages(range(3))
    extend(sandbox)
    sandbox.dataset["source"] = [str(sandbox.root / "crawl"), "./crawl/*.html"]
    assert extend(sandbox) == []


def test_a_file_that_is_still_being_written_waits(sandbox):
    sandbox.add_pages([1, 2])
    sandbox.add_warc("live.warc.gz.open", [3])
    os.utime(sandbox.root / "crawl/00001.html", (0, 0))
    extend(sandbox, settle_s=30)
    assert list(planned(sandbox).values()) == [[str(sandbox.root / "crawl/00001.html")]]


def test_a_dry_plan_writes_nothing(sandbox):
    sandbox.add_pages(range(3))
    assert len(extend(sandbox, write=False)) == 1
    assert not (sandbox.root / "store").exists()


@pytest.mark.parametrize("seed", range(12))
def test_every_item_is_planned_once_through_changes_and_interruptions(sandbox, seed):
    pick, numbers, files = random.Random(seed), itertools.count(), {}
    sandbox.dataset["partition_size"] = pick.choice([3, 5, 8])
    for _ in range(6):
        name = f"{pick.randrange(4)}.warc.gz"
        files[name] = list(itertools.islice(numbers, pick.randrange(1, 25)))
        sandbox.add_warc(name, files[name])
        entries = extend_plan(sandbox.project, "pages")
        list(itertools.islice(entries, pick.randrange(5)))
        entries.close()
    extend(sandbox)
    expected = [f"https://corpus.example/{number}" for listed in files.values() for number in listed]
    assert sorted(itertools.chain(*planned(sandbox).values())) == sorted(expected)


def test_a_file_keeps_its_planned_name_when_links_come_and_go(sandbox):
    sandbox.add_pages(range(2))
    (sandbox.root / "latest").symlink_to("crawl")
    (sandbox.root / "crawl/0.html").symlink_to("00001.html")
    sandbox.dataset["source"] = "latest"
    extend(sandbox)
    before = planned(sandbox)
    assert sum(map(len, before.values())) == 2
    sandbox.dataset["source"] = ["crawl", "latest"]
    assert extend(sandbox) == [] and planned(sandbox) == before


def test_a_listed_file_that_has_gone_keeps_its_partitions(sandbox):
    sandbox.dataset |= {"source": "warc.paths", "partition_size": 2}
    sandbox.add_warc("a.warc.gz", range(6))
    (sandbox.root / "warc.paths").write_text("crawl/a.warc.gz")
    assert len(extend(sandbox)) == 3
    (sandbox.root / "crawl/a.warc.gz").unlink()
    assert extend(sandbox) == []
