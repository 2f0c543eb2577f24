"""Sources on a web server and on S3, against a loopback server with the faults of real ones."""

import base64
import gzip
import logging
import pickle
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from pagemill.errors import PagemillError, UsageError
from pagemill.sources import web
from pagemill.sources.listing import check_source, exists
from pagemill.sources.locations import Address, public_name
from tests.support.sources import Folder, bodies, http, members, page, record, statuses

PAGES = [page(n) + random.Random(n).randbytes(60_000).hex().encode() for n in range(6)]
WARC = b"".join(members(record(http(each)) for each in PAGES))


class Handler(BaseHTTPRequestHandler):
    def _refuse(self, status, code="", **headers):
        body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
        self._send(status, body, headers)

    def _send(self, status, body, headers, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def _list(self):
        prefix = "/b/" + parse_qs(urlsplit(self.path).query).get("prefix", [""])[0]
        files = [(name, data) for name, data in self.server.files.items() if name.startswith(prefix)]
        found = "".join(f"<Contents><Key>{name[3:]}</Key><Size>{len(data)}</Size></Contents>" for name, data in files)
        self._send(200, f"<ListBucketResult>{found}</ListBucketResult>".encode(), {})

    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        server.asked.append((self.command, self.path, self.headers["Range"]))
        faults = server.faults[self.command]
        fault = faults.pop(0) if faults else None
        if server.secret not in f"{self.headers} {self.path}":
            return self._refuse(server.refusal, "InvalidAccessKeyId")
        if "list-type" in self.path:
            return self._list()
        if path in server.locked and (self.command == "GET" or server.locked[path] == "AccessDenied"):
            return self._refuse(403, server.locked[path])
        if isinstance(fault, int):
            return self._refuse(fault, Retry_After=7)
        if path not in server.files:
            return self._refuse(404, "NoSuchKey")
        data, headers = server.files[path], {"x-amz-storage-class": "GLACIER"} if path in server.locked else {}
        headers["ETag"] = f'"{hash(data)}"'
        if fault == "replace":
            server.files[path] = WARC
        if server.ranges and self.headers["Range"] and self.headers["If-Range"] in (None, headers["ETag"]):
            start = int(self.headers["Range"][6:].partition("-")[0])
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            return self._send(206, data[start:], headers, bool(fault))
        return None if fault == "hang up" else self._send(200, data, headers, bool(fault))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.locked, server.faults = {"/a.warc.gz": WARC}, {}, {"GET": [], "HEAD": []}
        server.asked, server.pauses, server.ranges, server.secret, server.refusal = [], [], True, "", 401
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        monkeypatch.setattr(web, "time", SimpleNamespace(sleep=server.pauses.append))
        for name in ("http_proxy", "no_proxy", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_two_503s_are_waited_out_for_as_long_as_the_server_asks(tmp_path, server, method):
    server.faults[method] += [503, 503]
    assert bodies(Folder(tmp_path).captures(f"{server.url}/a.warc.gz", 2)) == PAGES
    assert server.pauses == [7, 7]


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("spooled", [True, False])
def test_a_download_that_is_dropped_twice_gives_every_row_once(tmp_path, server, monkeypatch, ranges, spooled):
    monkeypatch.setattr("pagemill.sources.source._SMALL_BYTES", 0 if spooled else 1 << 23)
    server.ranges, server.faults["GET"] = ranges, ["drop", "drop"]
    assert bodies(Folder(tmp_path).captures(f"{server.url}/a.warc.gz", 2)) == PAGES
    starts = [int(asked[6:-1]) for _, _, asked in server.asked if asked]
    assert len(starts) == 2 and (starts[1] > starts[0] > 0 or not ranges)


def test_a_file_that_changes_during_its_download_is_not_spliced(tmp_path, server):
    server.files["/a.warc.gz"], server.faults["GET"] = bytes(len(WARC)), ["replace", "hang up"]
    assert bodies(Folder(tmp_path).captures(f"{server.url}/a.warc.gz")) == PAGES


def test_a_server_that_stays_busy_stops_the_work_and_blames_no_page(tmp_path, server):
    server.faults["GET"] = [429] * 20
    with pytest.raises(PagemillError, match="HTTP 429"):
        Folder(tmp_path).captures(f"{server.url}/a.warc.gz")
    assert server.pauses == [7, 7, 7, 7, 8, 16, 32, 60]


def test_the_proxy_variables_are_honoured(tmp_path, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    assert bodies(Folder(tmp_path).captures(f"{server.url}/a.warc.gz")) == PAGES
    assert all(path.startswith("http://") for _, path, _ in server.asked)  # only a proxy is sent the whole URL


@pytest.mark.parametrize(
    ("spec", "options", "wanted"),
    [
        ("http://ann:hunter{}@HOST/a.warc.gz", None, base64.b64encode(b"ann:hunter2").decode()),
        ("http://ann:hun/ter{}@HOST/a.warc.gz", None, base64.b64encode(b"ann:hun/ter2").decode()),
        ("http://HOST/a.warc.gz?v=1&X-Amz-Signature=hunter{}", None, "hunter2"),
        ("http://HOST/a.warc.gz", "Bearer hunter{}", "Bearer hunter2"),
    ],
    ids=["login", "slash", "signature", "header"],
)
def test_secrets_reach_the_server_and_nothing_else(tmp_path, server, caplog, spec, options, wanted):
    def address(n, file="a.warc.gz"):
        url = spec.format(n).replace("HOST", server.host).replace("a.warc.gz", file)
        return pickle.loads(pickle.dumps(Address.of(url, options and {"headers": {"X-Key": options.format(n)}})))

    caplog.set_level(logging.INFO)
    server.secret, server.faults["GET"] = wanted, ["hang up"]
    spans, captures = Folder(tmp_path).check_splits(address(2), 2)
    with pytest.raises(UsageError, match="does not exist") as missing:
        check_source(address(2, "none.warc"), tmp_path)
    with pytest.raises(PagemillError, match="401") as refused:
        check_source(address(3), tmp_path)
    server.faults["GET"] = ["hang up"] * 20
    with pytest.raises(PagemillError, match="closed connection") as dropped:
        Folder(tmp_path).captures(address(2))
    assert bodies(captures) == PAGES
    shown = repr((address(2), spans, captures, missing.value, refused.value, dropped.value, caplog.text))
    assert "ter2" not in shown and "ter3" not in shown


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("s3://KEY:/se/cr+et@b/in/a@2x.png", "s3://b/in/a@2x.png"),
        ("s3://b/in/12:00@home?.html", "s3://b/in/12:00@home?.html"),
        ("https://host:8443/@ann/a?b=c@d", "https://host:8443/@ann/a?b=c@d"),
        ("az://box/in/?sv=2024&sig=f00", "az://box/in/"),
    ],
)
def test_a_name_loses_its_secrets_and_nothing_else(spec, name):
    assert public_name(spec) == name


def test_common_crawl_s_list_is_relative_to_the_host(tmp_path, server):
    lines = [f"crawl-data/{name}.warc.gz" for name in ("a", "gone", "denied", "b", "a")]
    server.files = {f"/{lines[0]}": WARC, f"/{lines[3]}": record(http(page(7)))}
    server.files["/crawl-data/CC/warc.paths.gz"] = gzip.compress("\n".join(lines).encode())
    server.locked[f"/{lines[2]}"] = "AccessDenied"
    captures = Folder(tmp_path).captures(f"{server.url}/crawl-data/CC/warc.paths.gz")
    assert bodies(captures) == [*PAGES, page(7)]
    assert [capture.error.rpartition(": ")[2] for capture in captures if capture.error] == [
        "the file is gone",
        "access to the object is denied",
    ]
    assert captures[0].source == f"{server.url}/{lines[0]}"


def bucket(server, path):
    server.secret, server.refusal = "AKIAGOOD", 403
    options = {"endpoint_url": server.url, "client_kwargs": {"region_name": "us-east-1"}}
    return Address.of(f"s3://AKIAGOOD:se/cret@b/{path}", options)


@pytest.mark.parametrize("path", ["in/", "warc.paths.gz"])
def test_an_object_that_is_denied_or_in_glacier_gets_a_row_and_the_rest_go_on(tmp_path, server, path):
    pytest.importorskip("s3fs")
    names = ["in/a.html", "in/cold.warc", "in/denied.html", "in/z.html"]
    server.files = {f"/b/{name}": page(name) for name in names}
    if path != "in/":
        server.files["/b/warc.paths.gz"] = gzip.compress("\n".join(names).encode())
    server.locked = {"/b/in/cold.warc": "InvalidObjectState", "/b/in/denied.html": "AccessDenied"}
    folder, address = Folder(tmp_path), bucket(server, path)
    spans = folder.plan(address)
    captures = folder.read(spans)
    assert statuses(captures) == ["ok", "unreadable", "unreadable", "ok"]
    assert "Glacier" in captures[1].error and "denied" in captures[2].error
    assert [exists(span.file, tmp_path, [address]) for span in spans] == [True, False, False, True]

    server.secret = "another key"
    with pytest.raises(PagemillError, match="InvalidAccessKeyId") as refused:
        folder.read(spans)
    assert "cret" not in repr((refused.value, spans, captures))
