import random
import threading
from functools import partial

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from pagemill.errors import PagemillError, UsageError
from pagemill.sources.listing import check_source, list_files
from tests.support.sources import Folder, as_parquet, bodies, http, members, page, page_records, record, statuses


class Bucket(MemoryFileSystem):
    """Keeps a log of its reads, and lists as S3 does, two objects at a time."""

    protocol = "bucket"
    reads, listings, before_read = [], [], None

    @classmethod
    def _strip_protocol(cls, path):
        return path.removeprefix("bucket://").strip("/")

    def cat_file(self, path, start=None, end=None, **_):
        if Bucket.before_read:
            Bucket.before_read()
        data = super().cat_file(path, start, end)
        self.reads.append((path, len(data)))
        return data

    def call_s3(self, _, Bucket, Prefix, ContinuationToken=0):
        self.listings.append(Prefix)
        keys = sorted(path for path in self.store if path.startswith(f"{Bucket}/{Prefix}"))
        end = ContinuationToken + 2
        found = [{"Key": key[2:], "Size": self.store[key].size, "ETag": '"e"'} for key in keys[ContinuationToken:end]]
        return {"Contents": found, "IsTruncated": end < len(keys), "NextContinuationToken": end}


@pytest.fixture
def bucket(monkeypatch):
    fsspec.register_implementation("bucket", Bucket, clobber=True)
    for name, value in {"store": {}, "pseudo_dirs": [""], "reads": [], "listings": [], "before_read": None}.items():
        monkeypatch.setattr(Bucket, name, value)
    return Bucket()


def test_files_come_before_the_listing_ends(tmp_path, bucket):
    bucket.pipe({f"b/in/{n}.html": page(n) for n in range(6)})
    files = list_files(["bucket://b/in/*.html"], tmp_path)
    assert (next(files).name, len(bucket.listings)) == ("bucket://b/in/0.html", 1)
    assert (len(list(files)), len(bucket.listings)) == (5, 3)


def test_small_objects_are_fetched_once_and_side_by_side(tmp_path, bucket):
    bucket.pipe({f"b/in/{n:02}.html": page(n) for n in range(32)})
    folder = Folder(tmp_path)
    spans = folder.plan("bucket://b/in/")
    assert bucket.reads == []
    Bucket.before_read = partial(threading.Barrier(16).wait, 20)
    assert bodies(folder.read(spans)) == [page(n) for n in range(32)]
    assert len(bucket.reads) == 32


def test_a_remote_page_may_prove_to_be_an_archive(tmp_path, bucket):
    bucket.pipe("b/a.html", b"".join(members(page_records(3))))
    assert bodies(Folder(tmp_path).captures("bucket://b/a.html")) == [page(n) for n in range(3)]
    assert len(bucket.reads) == 1


@pytest.mark.parametrize("name", ["a.warc", "a.jsonl", "a.parquet"])
def test_a_span_fetches_little_more_than_its_range(tmp_path, bucket, name):
    pages = [random.Random(n).randbytes(25_000).hex() for n in range(400)]
    data = {
        "a.warc": lambda: b"".join(record(http(each.encode())) for each in pages),
        "a.jsonl": lambda: "".join(f'{{"html": "{each}"}}\n' for each in pages).encode(),
        "a.parquet": lambda: as_parquet([{"html": each} for each in pages], row_group_size=10),
    }[name]()
    bucket.pipe(f"b/{name}", data)
    folder = Folder(tmp_path)
    spans = folder.plan(f"bucket://b/{name}", 10)
    bucket.reads.clear()
    assert bodies(folder.read([spans[20]])) == [each.encode() for each in pages[200:210]]
    assert sum(size for _, size in bucket.reads) < len(data) / 5


@pytest.mark.parametrize("name", ["a.html", "a.warc", "a.parquet"])
def test_an_outage_blames_no_page_but_a_deleted_object_gets_a_row(tmp_path, bucket, name):
    data = {"a.html": page(1), "a.warc": b"".join(page_records(4)), "a.parquet": as_parquet([{"html": "a"}] * 4)}
    bucket.pipe(f"b/{name}", data[name])
    folder = Folder(tmp_path)
    spans = folder.plan("bucket://b/", 2)[-1:]

    def refuse():
        raise ConnectionError("No route")

    Bucket.before_read = refuse
    with pytest.raises(PagemillError, match="No route"):
        folder.read(spans)
    Bucket.before_read = None
    bucket.store.clear()
    assert statuses(folder.read(spans)) == ["unreadable"]


def test_any_fsspec_folder_is_walked(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/{tmp_path.name}/{name}": page(name) for name in ("b/c.html", "a.html", ".d.html")})
    assert bodies(Folder(tmp_path).captures(f"memory://{tmp_path.name}")) == [page("a.html"), page("b/c.html")]
    with pytest.raises(UsageError, match="does not exist"):
        check_source(f"memory://{tmp_path.name}/none", tmp_path)
    memory.rm(f"/{tmp_path.name}", recursive=True)
