"""What a run of the pinned project shows of itself: ids, fingerprints and the bytes of its requests."""

import hashlib
import json
from contextlib import contextmanager

import pyarrow.parquet as pq

from tests.support.gateways import completion, hosted_api

RELEASED_TABLES = ("captures", "markdown", "extractions", "records", "review")
STORED_AT = 1_767_225_600  # the time that the source files had; git does not keep it


def _reply(body):
    if "response_format" not in body:
        return "41"
    record = {"title": "Kettle", "price": 24.5}
    return json.dumps({"items": [record]} if "items" in json.dumps(body["response_format"]) else record)


@contextmanager
def recording_server():
    """Yields its URL and the bodies that it has been sent."""
    bodies = []

    def respond(body, _headers):
        bodies.append(body)
        return completion(_reply(body))

    with hosted_api(respond) as url:
        yield url, bodies


def request_digests(bodies):
    """Asking for probabilities is no part of what a request asks, nor of a stored reply's key."""
    asked = ({key: value for key, value in body.items() if key != "logprobs"} for body in bodies)
    return sorted({hashlib.sha256(json.dumps(body).encode()).hexdigest()[:16] for body in asked})


def ids_and_fingerprints(store):
    found = {}
    for file in sorted(store.glob("*/*/*.parquet")):
        if file.parent.name in RELEASED_TABLES:
            footer = json.loads(pq.read_metadata(file).metadata[b"pagemill"])
            table = found.setdefault(f"{file.parts[-3]}.{file.parent.name}", {"fingerprint": footer["settings"]})
            for row in pq.read_table(file).to_pylist() if file.parent.name != "review" else ():
                table.setdefault("ids", []).append([row.get("id") or row["_id"], row.get("input_digest")])
    return found


def paid_rows(root, earlier=None):
    """The rows and footer of each file but review's. With `earlier`, of its files and in the columns that they had."""
    files = earlier or [file for file in root.glob("store/**/*.parquet") if file.parent.name != "review"]
    found = {}
    for file in files:
        rows = pq.read_table(file, columns=earlier[file][0].column_names if earlier else None)
        is_derived = file.parent.name == "records"  # It may be made again, with the same rows.
        found[file] = rows, None if is_derived else pq.read_metadata(file).metadata[b"pagemill"]
    return found
