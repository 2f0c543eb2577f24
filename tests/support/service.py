"""`pagemill serve` as a process, and a plain HTTP client for it."""

import http.client
import json
import re
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass

from tests.support import scans
from tests.support.simulator import wait_until

EXTRACT = "/v1/extract/pages"


@dataclass
class Response:
    code: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Service:
    process: subprocess.Popen
    port: int
    box: object

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def begin(self, path, body=None, content_type="text/html", headers=None):
        """Sends a request, and leaves its connection open for `finish`. A dict is sent as JSON."""
        if isinstance(body, dict):
            body, content_type = json.dumps(body), "application/json"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)
        own = {"Content-Type": content_type} if content_type else {}
        connection.request("GET" if body is None else "POST", path, body, own | (headers or {}))
        return connection

    def send(self, *request, **options):
        return finish(self.begin(*request, **options))

    def upload(self, path, *files, **fields):
        """Each file is its name and its bytes."""
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        parts += [(f'name="file"; filename="{name}"', data) for name, data in files]
        body = b"".join(
            f"--edge\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + data + b"\r\n"
            for head, data in parts
        )
        return self.send(path, body + b"--edge--\r\n", "multipart/form-data; boundary=edge")

    def metric(self, name):
        found = re.search(rf"^pagemill_service_{re.escape(name)} (\S+)", self.send("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0


def finish(connection):
    with closing(connection):
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read().decode())


def html(number, words=""):
    return f"<html><body><h1>Lamp PAGE{number}X</h1><p>A brass lamp for the desk. {words}</p></body></html>"


def text_pdf(*pages):
    """Each page is its lines."""
    return scans.pdf(*(" ".join(scans.column(20, 770, lines, 8)) for lines in pages))


@contextmanager
def serving(box, *flags, ready=True, **options):
    log = box.root / "serve.log"
    with log.open("w") as output:
        process = box.start("serve", "--port", "0", *flags, stdout=output, **options)
    try:
        wait_until(lambda: "Serving" in log.read_text() or process.poll() is not None)
        found = re.search(r"Serving .*:(\d+)", log.read_text())
        assert found, log.read_text()
        service = Service(process, int(found[1]), box)
        wait_until(lambda: service.send("/health").code == 200 or not ready, pause_s=0.2)
        yield service
    finally:
        process.terminate()
        try:
            process.wait(20)
        finally:
            process.kill()
            box.stop()
    assert "A request failed" not in log.read_text(), log.read_text()
