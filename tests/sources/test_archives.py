import gzip
import random
import shutil
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from pagemill.sources.records import _Member
from tests.support.sources import Folder, bodies, http, members, page, page_records, record, statuses, zipped

PAGES = [page(n) for n in range(9)]
RECORDS = page_records(9)


def wacz(*files, method=zipfile.ZIP_STORED):
    archives = {f"archive/{n}.warc.gz": data for n, data in enumerate(files)}
    return zipped(archives | {"datapackage.json": "{}"}, method)


def arc():
    head = b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n"
    lines = [b"filedesc://a.arc 0.0.0.0 20260102030405 text/plain %d\n%b\n" % (len(head), head)]
    for n, body in enumerate(map(http, PAGES)):
        lines.append(b"https://shop.example/%d 192.0.2.1 20260102030405 text/html %d\n%b\n" % (n, len(body), body))
    return lines


def nested(*files):
    return zipped({"datapackage.json": "{}"} | {f"{n}.wacz": data for n, data in enumerate(files)})


PLAIN = b"".join(RECORDS)
PACKINGS = {
    "plain": PLAIN,
    "members": b"".join(members(RECORDS)),
    "one stream": gzip.compress(PLAIN, mtime=0),
    "streams in a row": b"".join(members([RECORDS[0], b"".join(RECORDS[1:])])),
    "blocks": b"".join(members(PLAIN[n : n + 100] for n in range(0, len(PLAIN), 100))),
    "zstd": b"".join(map(zstandard.compress, RECORDS)),
    "with requests": b"".join(members(r for each in RECORDS for r in (each, record(b"GET /", kind="request")))),
    "arc": b"".join(arc()),
    "arc members": b"".join(members(arc())),
    "wacz": wacz(b"".join(members(RECORDS[:3])), b"".join(RECORDS[3:])),
    "wacz of wacz": nested(wacz(b"".join(RECORDS[:3])), wacz(b"".join(members(RECORDS[3:])))),
    "deflated wacz": wacz(gzip.compress(PLAIN, mtime=0), method=zipfile.ZIP_DEFLATED),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_an_archive_is_told_by_its_bytes_and_split_evenly(tmp_path, packing):
    folder = Folder(tmp_path)
    spans, captures = folder.check_splits(folder.write("crawl.html", PACKINGS[packing]), 3)
    assert [span.items for span in spans] == [3, 3, 3]
    assert bodies(captures) == PAGES
    assert [capture.url for capture in captures] == [f"https://shop.example/{n}" for n in range(9)]
    assert captures[0].fetched_at == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)


def test_ids_are_the_same_in_another_folder(tmp_path):
    here, there = (Folder(tmp_path / name).of("crawl/a.warc", PLAIN) for name in "ab")
    assert [capture.id for capture in here] == [capture.id for capture in there]
    assert here[0].source == str(tmp_path / "a/crawl/a.warc")


def test_only_one_stream_is_spooled_and_a_deleted_spool_comes_back(tmp_path):
    folder = Folder(tmp_path)
    folder.of("members.gz", PACKINGS["members"])
    assert not folder.state.exists()
    spans = folder.plan(folder.write("stream.gz", PACKINGS["one stream"]), 3)
    shutil.rmtree(folder.state)
    assert bodies(folder.read(spans[1:])) == PAGES[3:]


@pytest.mark.parametrize("pieces", [RECORDS, members(RECORDS)], ids=["plain", "members"])
@given(victim=st.integers(0, 8), kept=st.integers(1, 150), goes_on=st.booleans())
def test_a_cut_record_costs_only_itself(tmp_path, pieces, victim, kept, goes_on):
    folder, rest = Folder(tmp_path), pieces[victim + 1 :] if goes_on else []
    name = folder.write("a.warc", b"".join([*pieces[:victim], pieces[victim][:kept], *rest]))
    _, captures = folder.check_splits(name, 4)
    assert bodies(captures) == PAGES[:victim] + (PAGES[victim + 1 :] if goes_on else [])
    [lost] = [capture for capture in captures if capture.status != "ok"]
    assert (lost.status, lost.offset) == ("unreadable", sum(map(len, pieces[:victim])))
    assert f"a.warc at offset {lost.offset}" in lost.error


@given(victim=st.integers(0, 8), at=st.integers(10, 150), size=st.sampled_from([0, 100_000]))
def test_a_corrupt_member_costs_only_itself(tmp_path, victim, at, size):
    records = list(RECORDS)
    records[victim] = record(http(page(victim) + random.Random(0).randbytes(size).hex().encode()))
    pieces = [bytearray(each) for each in members(records)]
    pieces[victim][at + size // 2] ^= 0x55
    folder = Folder(tmp_path)
    _, captures = folder.check_splits(folder.write("a.warc.gz", b"".join(pieces)), 4)
    assert bodies(captures) == PAGES[:victim] + PAGES[victim + 1 :]
    assert captures[victim].status == "unreadable"


LARGE = [record(http(page(n) + random.Random(n).randbytes(6000).hex().encode())) for n in range(9)]


def test_planning_unpacks_only_the_headers_of_large_members(tmp_path, monkeypatch):
    unpacked, records = [], _Member.records
    monkeypatch.setattr(_Member, "records", lambda *arguments: unpacked.append(1) or records(*arguments))
    folder = Folder(tmp_path)
    spans = folder.plan(folder.write("a.warc.gz", b"".join(members(LARGE * 5))), 15)
    assert [span.items for span in spans] == [15, 15, 15]
    assert len(unpacked) == 4  # three to learn how it is packed, and the last


@given(victim=st.integers(3, 8), at=st.integers(1, 6000), lost=st.sampled_from([0, 30, 10_000]))
def test_damage_to_a_large_member_gives_rows_that_match_the_plan(tmp_path, victim, at, lost):
    pieces = members(LARGE)
    pieces[victim] = pieces[victim][: at + 10] + b"?" + pieces[victim][at + 10 + lost :]
    folder = Folder(tmp_path)
    _, captures = folder.check_splits(folder.write("a.warc.gz", b"".join(pieces)), 4)
    assert statuses(captures) == ["ok"] * victim + ["unreadable"] + ["ok"] * (8 - victim)


@pytest.mark.parametrize("packing", PACKINGS)
@given(st.data())
def test_any_damage_gives_rows_that_match_the_plan(tmp_path, packing, data):
    damaged = bytearray(PACKINGS[packing])
    at = data.draw(st.integers(0, len(damaged) - 1))
    damaged[at : at + data.draw(st.sampled_from([1, 30, 10_000]))] = data.draw(st.binary(max_size=4))
    folder = Folder(tmp_path)
    shutil.rmtree(folder.state, ignore_errors=True)
    spans = folder.plan(folder.write("a.warc", bytes(damaged)), 4)
    captures = folder.read(spans)
    assert len({capture.id for capture in captures}) == len(captures) == sum(span.items for span in spans)


@pytest.mark.parametrize("packing", ["one stream", "wacz", "deflated wacz"])
def test_a_packed_archive_that_is_cut_keeps_its_whole_records(tmp_path, packing):
    data = PACKINGS[packing]
    end = data.index(b"datapackage") - 60 if "wacz" in packing else -20
    captures = Folder(tmp_path).of("a.bin", data[:end])
    good = bodies(captures)
    assert good and good == PAGES[: len(good)]
    assert captures[-1].status == "unreadable"
    assert "cut short" in captures[-1].error and "offset" in captures[-1].error


def test_a_stream_that_lacks_only_its_checksum_says_so(tmp_path):
    captures = Folder(tmp_path).of("a.warc.gz", PACKINGS["one stream"][:-6])
    assert statuses(captures) == ["ok"] * 9 + ["unreadable"]


def test_a_huge_record_is_passed_without_being_held(tmp_path):
    folder = Folder(tmp_path, max_page_bytes=1000)
    folder.write("a.warc.gz", b"".join(members([record(http(b" " * 150_000_000)), RECORDS[1]])))
    tracemalloc.start()
    captures = folder.captures("a.warc.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert statuses(captures) == ["unreadable", "ok"] and "max_page_bytes" in captures[0].error
    assert peak < 100_000_000


def test_a_stream_that_is_a_bomb_is_not_spooled_whole(tmp_path):
    folder = Folder(tmp_path, max_document_bytes=1000)
    captures = folder.of("a.warc.gz", gzip.compress(PLAIN + bytes(100_000_000)))
    assert bodies(captures) == PAGES and "100 times its size" in captures[-1].error
    assert sum(path.stat().st_size for path in folder.state.rglob("data")) < 30_000_000
