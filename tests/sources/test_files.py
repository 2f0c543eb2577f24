import gzip
import os
import time

import pytest

from pagemill.errors import PagemillError, UsageError
from pagemill.sources.listing import check_source, exists, list_files, locate, looks_unfinished
from pagemill.sources.spool import spool
from tests.support.sources import Folder, page, picture

FILES = ["crawl/a.html", "crawl/b/C.HTML", "crawl/b/d.md", "crawl/e [1].html"]


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    for name in [*FILES, "crawl/.hidden.html", "crawl/.git/x.html"]:
        folder.write(name, page(1))
    return folder


def names(folder, *specs, ignore=()):
    return [file.name for file in list_files(specs, folder.root, ignore)]


@pytest.mark.parametrize("spec", ["crawl", "crawl/", "./crawl//", ".", "crawl/**", "cr*", "crawl/*"])
def test_spellings_of_a_folder_give_the_same_names(folder, spec):
    assert names(folder, spec) == FILES


def test_globs(folder):
    assert names(folder, "crawl/*.html") == [FILES[0], FILES[3]]
    assert names(folder, "**/*.html") == [FILES[0], FILES[1], FILES[3]]
    assert names(folder, FILES[3]) == [FILES[3]]


def test_a_file_comes_once_and_ignored_paths_never(folder):
    assert names(folder, FILES[2], "crawl/*.html", "crawl", str(folder.root)) == [FILES[n] for n in (2, 0, 3, 1)]
    assert names(folder, ".", ignore=[str(folder.root / "crawl/b"), str(folder.root / FILES[0])]) == [FILES[3]]


def test_links_are_followed_but_not_in_circles(folder):
    (folder.root / "crawl/b/loop").symlink_to(folder.root / "crawl")
    (folder.root / "crawl/z.html").symlink_to("nowhere")
    os.mkfifo(folder.root / "crawl/pipe.html")
    assert names(folder, "crawl") == [*FILES, "crawl/z.html"]
    assert folder.captures("crawl")[-1].error == "crawl/z.html: the file is gone"


@pytest.mark.parametrize("spec", ["missing", "crawl/*.warc", "crawl/a.html/b", "nosuch://bucket/x", ""])
def test_a_missing_source_is_a_usage_error(folder, spec):
    with pytest.raises(UsageError):
        check_source(spec, folder.root)


def test_an_empty_folder_is_a_source_with_no_files(folder):
    (folder.root / "inbox").mkdir()
    check_source("inbox", folder.root)
    assert names(folder, "inbox") == []


def test_locations_hold_no_credentials(tmp_path):
    assert locate("https://ann:p@ss@host/a?id=1&X-Amz-Signature=f00&token=t", tmp_path) == "https://host/a?id=1"
    assert locate("a/../b", tmp_path) == locate(f"file://{tmp_path}/b", "/") == str(tmp_path / "b")


def test_a_file_that_is_still_written_or_gone(folder):
    folder.write("crawl/f.warc.gz.OPEN", b"")
    files = list(list_files(["crawl"], folder.root))
    assert [looks_unfinished(file) for file in files] == [False] * 4 + [True]
    spans = folder.plan(FILES[0])
    (folder.root / FILES[0]).unlink()
    assert [exists(file, folder.root) for file in files[:2]] == [False, True]
    assert [capture.status for capture in folder.read(spans)] == ["unreadable"]


@pytest.mark.parametrize(
    ("name", "data", "status", "kind"),
    [
        ("a.HTM.GZ", gzip.compress(page(1)), "ok", "html"),
        ("a.html", gzip.compress(page(1)), "ok", "html"),
        ("a.html", page(1).decode().encode("utf-16"), "ok", "html"),
        ("item.php?id=3", page(1), "ok", "html"),
        ("a.TXT", b"# Title\r\n", "ok", "markdown"),
        ("a.pdf", picture(kind="PDF"), "ok", "pdf"),
        ("scan", picture(kind="WEBP"), "ok", "image"),
        ("a.png", b"Not found", "unreadable", "image"),
        ("a.html.gz", gzip.compress(page(1))[:30], "unreadable", "html"),
        ("a.html", b"<p>" * 4000, "unreadable", "html"),
        ("a.html.gz", gzip.compress(b"<p>" * 4000), "unreadable", "html"),
        ("a.html", b"", "empty", "html"),
        ("a.warc.gz", b"", "empty", None),
        ("a.css", b"p {}", "skipped", None),
        ("_SUCCESS", b"", "skipped", None),
    ],
    ids=range(15),
)
def test_a_loose_file_has_one_row(tmp_path, name, data, status, kind):
    folder = Folder(tmp_path, max_page_bytes=10_000)
    folder.write(f"in/{name}", data)
    os.utime(tmp_path / "in" / name, (0, 1_700_000_000))
    [capture] = folder.captures("in")
    assert (capture.status, capture.kind, capture.fetched_at.timestamp()) == (status, kind, 1_700_000_000)


def test_a_local_document_stays_on_disk(tmp_path):
    [capture] = Folder(tmp_path, task="ocr").of("a.jpg", picture())
    assert (capture.body, capture.media_type) == (tmp_path / "a.jpg", "image/png")


def test_filters_go_by_a_loose_file_s_name(folder):
    captures = Folder(folder.root, exclude=["a.html", "crawl/b/*.md"]).captures("crawl")
    assert [capture.status for capture in captures] == ["skipped", "ok", "skipped", "ok"]


def test_a_spool_that_cannot_be_written_stops_the_work(tmp_path):
    folder = Folder(tmp_path)
    folder.write(".pagemill", b"a file in the way")
    with pytest.raises(PagemillError, match="check the disk"):
        folder.of("a.jsonl.gz", gzip.compress(b'{"html": "<p>a"}\n'))


def test_unused_spools_are_dropped(tmp_path):
    old, used = (spool(tmp_path, key, lambda folder: None) for key in "ab")
    for folder in (old, used):
        os.utime(folder, (0, time.time() - 7 * 86_400))
    spool(tmp_path, "b", lambda folder: pytest.fail("it is there already"))
    spool(tmp_path, "c", lambda folder: None)
    assert (old.exists(), used.exists()) == (False, True)


def test_a_file_that_is_reached_twice_comes_once_by_its_own_name(folder, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "x.html"
    outside.write_bytes(page(2))
    links = {"crawl/0.html": "a.html", "crawl/0": "b", "mirror": "crawl", "crawl/x.html": outside, "crawl/y": outside}
    for name, target in links.items():
        (folder.root / name).symlink_to(target)
    for specs in (["crawl"], ["."], ["crawl", "mirror"], ["crawl/0.html", "crawl", str(folder.root / "mirror/b")]):
        found = names(folder, *specs)
        assert len(found) == 5 and len({(folder.root / name).resolve() for name in found}) == 5
    assert names(folder, "crawl") == [*FILES, "crawl/x.html"]
    assert names(folder, "crawl/0.html", "crawl/b") == ["crawl/0.html", *FILES[1:3]]


def test_a_local_list_of_paths_may_lie_anywhere_in_a_mirror(folder):
    folder.write("crawl/b/warc.paths", f"\ufeff{FILES[0]}\r\n\r\n{FILES[2]}\r\n{FILES[0]}\r\nnone.warc")
    assert names(folder, "crawl/b/warc.paths") == [FILES[0], FILES[2], "crawl/b/none.warc"]
