"""Small archives and images, and the whole way from a source to its captures."""

import gzip
import io
import json
import zipfile
from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageDraw

from pagemill.project.dataset import DatasetSettings
from pagemill.sources.listing import list_files
from pagemill.sources.model import SourceFile, Span
from pagemill.sources.reading import read_spans
from pagemill.sources.splitting import split


def page(number):
    return f"<html><body><p>Page {number} of the café</p></body></html>".encode()


def record(block, url="https://shop.example/", kind="response", *fields):
    lines = ["WARC/1.1", f"WARC-Type: {kind}", f"WARC-Target-URI: {url}", "WARC-Date: 2026-01-02T03:04:05Z", *fields]
    return "\r\n".join([*lines, f"Content-Length: {len(block)}", "", ""]).encode() + block + b"\r\n\r\n"


def http(body, *headers, status="200 OK", media_type="text/html"):
    return "\r\n".join([f"HTTP/1.1 {status}", f"Content-Type: {media_type}", *headers, "", ""]).encode() + body


def page_records(count):
    return [record(http(page(n)), f"https://shop.example/{n}") for n in range(count)]


def members(records):
    return [gzip.compress(each, mtime=0) for each in records]


def picture(size=(40, 30), kind="PNG", colour="white", text=False, pages=1):
    image = Image.new("RGB", size, colour)
    for y in range(10, size[1] - 20, 24) if text else ():
        ImageDraw.Draw(image).text((20, y), "Invoice 4711, due in thirty days " * 3, fill="black")
    file = io.BytesIO()
    image.save(file, kind, **({"save_all": True, "append_images": [image] * (pages - 1)} if pages > 1 else {}))
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """The same bytes each time: a bare name would take its date from the clock."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            archive.writestr(zipfile.ZipInfo(name, (2026, 1, 2, 3, 4, 6)), data, method)
    return file.getvalue()


def as_parquet(rows, **options):
    file = io.BytesIO()
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), file, **options)
    return file.getvalue()


def _through_json(span):
    fields = json.loads(json.dumps(asdict(span)))
    return Span(**fields | {"file": SourceFile(**fields["file"])})


class Folder:
    """A project's folder, with the keys of a dataset."""

    def __init__(self, root, **keys):
        self.root, self.state = root, root / ".pagemill"
        schema = {} if keys.get("task", "extract") != "extract" else {"schema": {}}
        self.settings = DatasetSettings.model_validate({"source": "."} | schema | keys)

    def write(self, name, data):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return name

    def split(self, file, size, after=None):
        return [_through_json(span) for span in split(file, self.root, self.settings, size, self.state, after)]

    def plan(self, spec, size=1000):
        self.settings.source[:] = [spec]
        return [span for file in list_files([spec], self.root) for span in self.split(file, size)]

    def read(self, spans):
        return list(read_spans(spans, self.root, self.settings, self.state))

    def captures(self, spec, size=1000):
        return self.read(self.plan(spec, size))

    def of(self, name, data):
        return self.captures(self.write(name, data))

    def check_splits(self, name, size):
        """Spans count truly, resume anywhere and give the same captures as one span would."""
        spans = self.plan(name, size)
        assert [span.last for span in spans] == [False] * (len(spans) - 1) + [True]
        for n, span in enumerate(spans):
            assert self.split(span.file, size, span) == spans[n + 1 :]
        parts = [self.read([span]) for span in spans]
        assert [len(part) for part in parts] == [span.items for span in spans]
        captures = [capture for part in parts for capture in part]
        assert captures == self.captures(name, 10**6)
        assert len({capture.id for capture in captures}) == len(captures)
        return spans, captures


def statuses(captures):
    return [capture.status.value for capture in captures]


def bodies(captures):
    return [capture.body for capture in captures if capture.status == "ok"]
