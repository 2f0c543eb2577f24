"""ZIPs and e-mails."""

import gzip
import shutil
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemill.sources import members
from tests.support.office import docx, mail, message
from tests.support.sources import Folder, bodies, page, page_records, picture, statuses, zipped

WARC = b"".join(page_records(5))
ROWS = "html\n" + "".join(f"<p>{n}\n" for n in range(5))


def outcomes(folder, captures):
    return [(capture.source.removeprefix(f"{folder.root}/"), capture.status.value) for capture in captures]


def test_each_member_and_attachment_is_an_item_named_by_its_way(tmp_path):
    files = {
        "archive/a.html": page(1),
        "__MACOSX/archive/._a.html": b"\0",
        ".DS_Store": b"\0",
        "empty/": b"",
        "..\\up\\b": docx("Hi"),
        "style.css": "p {}",
        "in.eml": mail(files=[("c.zip", zipped({"d.png": picture()})), ("../e.txt", b"1"), ("e.txt", b"2")]),
    }
    folder = Folder(tmp_path)
    _, captures = folder.check_splits(folder.write("a.bin", zipped(files)), 2)
    assert outcomes(folder, captures) == [
        ("a.bin!archive/a.html", "ok"),
        ("a.bin!up/b", "ok"),
        ("a.bin!style.css", "skipped"),
        ("a.bin!in.eml", "ok"),
        ("a.bin!in.eml!c.zip!d.png", "ok"),
        ("a.bin!in.eml!e.txt", "ok"),
        ("a.bin!in.eml!e (2).txt", "ok"),
    ]
    assert [capture.kind for capture in captures[:5]] == ["html", "office", None, "mail", "image"]
    assert bodies(captures)[-3:] == [picture(), b"1", b"2"]


LEAVES = st.sampled_from([("html", page(1), 1), ("csv", ROWS.encode(), 5), ("warc", WARC, 5), ("css", b"p {}", 1)])


def packed(children):
    def pack(files, as_mail):
        named = {f"{n}.{ending}": data for n, (ending, data, _) in enumerate(files)}
        count = sum(count for *_, count in files)
        return ("eml", mail(files=named), count + 1) if as_mail else ("zip", zipped(named), count)

    return st.builds(pack, st.lists(children, min_size=1, max_size=3), st.booleans())


@settings(max_examples=25)
@given(packed(LEAVES | packed(LEAVES)), st.integers(2, 6))
def test_any_nesting_splits_resumes_and_counts_truly(tmp_path, file, size):
    (ending, data, count), folder = file, Folder(tmp_path)
    _, captures = folder.check_splits(folder.write(f"a.{ending}", data), size)
    assert len(captures) == count and "unreadable" not in statuses(captures)


@pytest.mark.parametrize("outer", ["zip", "eml"])
@settings(max_examples=30)
@given(st.data())
def test_any_damage_gives_rows_that_match_the_plan(tmp_path, outer, data):
    files = {"a.html": page(1), "b.docx": docx("Hi"), "c.eml": mail(files={"d.txt": b"Hi"})}
    damaged = bytearray(zipped(files) if outer == "zip" else mail(files=files))
    at = data.draw(st.integers(0, len(damaged) - 1))
    damaged[at : at + data.draw(st.sampled_from([1, 30, 10_000]))] = data.draw(st.binary(max_size=4))
    folder = Folder(tmp_path)
    spans = folder.plan(folder.write(f"a.{outer}", bytes(damaged)), 2)
    captures = folder.read(spans)
    assert len({capture.id for capture in captures}) == len(captures) == sum(span.items for span in spans) > 0


def test_a_bad_member_costs_only_itself(tmp_path):
    files = {"locked.html": page(1), "corrupt.html": page(2), "good.html": page(3)}
    data = bytearray(zipped(files, zipfile.ZIP_STORED).replace(b"Page 2", b"Page 7"))
    data[data.index(b"PK\1\2") + 8] |= 1
    locked, corrupt, good = Folder(tmp_path).of("a.zip", bytes(data))
    assert locked.error == "a.zip!locked.html: the member is encrypted, so unpack it with its password"
    assert (corrupt.status, good.body) == ("unreadable", page(3)) and "CRC" in corrupt.error


def nested(depth, data=b"Hi", name="a.txt", copies=1):
    for _ in range(depth):
        data, name = zipped({f"{n}{name}": data for n in range(copies)}), "a.zip"
    return data


SEALED = b"From: a@shop.example\nMIME-Version: 1.0\nContent-Type: application/pkcs7-mime\n\nAAAA"
DEEP = b"To: a@shop.example\n" + b"".join(
    b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n" % (n, n) for n in range(2000)
)


@pytest.mark.parametrize(
    ("name", "data", "status", "cause"),
    [
        ("a.zip", zipped({}), "empty", "holds no files"),
        ("a.zip", zipped({"a.html": page(1)})[:-30], "unreadable", "cut short"),
        ("a.zip", zipped({"a.html": page(1)}, zipfile.ZIP_BZIP2), "unreadable", "another method"),
        ("a.zip", zipped({f"{n}.txt": "Hi" for n in range(51)}), "unreadable", "limit of 50 files"),
        ("a.zip", nested(5), "unreadable", "limit of 4 levels"),
        ("a.zip", zipped({"a.pdf": bytes(5_000_000)}), "unreadable", "unpacks to more than its limit"),
        ("a.eml", SEALED, "unreadable", "encrypted"),
        ("a.eml", DEEP, "unreadable", "nested too deeply"),
        ("a.eml", mail(files={"a.txt": b"Hi"}).replace(b"\n--", b"\n"), "unreadable", "boundary"),
        ("a.eml", b"", "empty", "is empty"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_gets_one_row_with_its_cause(tmp_path, monkeypatch, name, data, status, cause):
    monkeypatch.setattr(members, "MOST_MEMBERS", 50)
    [capture] = Folder(tmp_path, max_document_bytes=1_000_000).of(name, data)
    assert capture.status == status and cause in capture.error and capture.error.startswith(name)


def test_the_limit_on_size_holds_for_all_levels_together(tmp_path):
    data = nested(3, b"a" * 100_000, copies=8)
    captures = Folder(tmp_path, max_document_bytes=1_000_000).of("a.zip", data)
    assert captures and sum(map(len, bodies(captures))) <= 1_000_000 + 100 * len(data)
    assert statuses(Folder(tmp_path).of("a.zip", nested(4))) == ["ok"]


@pytest.mark.parametrize(("method", "spools"), [(zipfile.ZIP_STORED, 0), (zipfile.ZIP_DEFLATED, 1)])
def test_a_large_member_is_spooled_only_if_it_is_packed_and_of_use(tmp_path, monkeypatch, method, spools):
    monkeypatch.setattr(members, "_LARGEST_HELD", 100)
    folder = Folder(tmp_path)
    spans = folder.plan(folder.write("a.zip", zipped({"film.mp4": bytes(1000), "rows.csv": ROWS * 9}, method)), 9)
    shutil.rmtree(folder.state, ignore_errors=True)
    assert statuses(folder.read(spans)) == ["skipped"] + ["ok"] * 53
    assert len(list(folder.state.rglob("data"))) == spools


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"include": "*.png"}, ["skipped", "ok", "skipped"]),
        ({"exclude": "b.txt"}, ["ok", "ok", "skipped"]),
        ({"exclude": "*.eml"}, ["skipped"] * 3),
        ({"task": "ocr"}, ["skipped", "ok", "skipped"]),
    ],
)
def test_filters_and_tasks_reach_each_attachment(tmp_path, keys, expected):
    assert statuses(Folder(tmp_path, **keys).of("a.eml", mail(files={"a.png": picture(), "b.txt": b"Hi"}))) == expected


def test_a_logo_is_no_attachment_but_a_pasted_scan_and_a_forwarded_mail_are(tmp_path):
    made = message()
    made.add_alternative('<img src="cid:1">', "html")
    for name, data in {"logo.png": picture(), "scan.png": picture((800, 1100), text=True)}.items():
        made.get_payload(1).add_related(data, "image", "png", filename=name, disposition="inline")
    made.add_attachment(message(files={"a.txt": b"Hi"}))
    folder = Folder(tmp_path)
    names = [name for name, _ in outcomes(folder, folder.of("m", gzip.compress(made.as_bytes())))]
    assert names == ["m", "m!scan.png", "m!attachment-3.eml", "m!attachment-3.eml!a.txt"]


def test_notes_that_begin_like_a_mail_stay_text(tmp_path):
    [capture] = Folder(tmp_path).of("a.txt", "From: Ann\nTo: Bob\nSubject: Tea\n\nAt five.")
    assert capture.kind == "markdown"
