"""A project whose server records all that it is sent, and replies with the JSON that a page holds after `REPLY`."""

import json
import re
from contextlib import contextmanager
from textwrap import dedent

from tests.support.gateways import completion, hosted_api

NAMED = {"type": "object", "properties": {"name": {"type": "string"}, "price": {"type": "number"}}}


def reply_in(body):
    found = re.search(r"REPLY (\{.*\})", str(body["messages"][-1]["content"]))
    return found[1] if found else '{"name": "Kettle", "price": 1}'


@contextmanager
def echoing(sandbox, reply=reply_in):
    """Yields the bodies of its requests."""
    bodies = []

    def respond(body, _headers):
        bodies.append(body)
        return completion(reply(body))

    with hosted_api(respond) as url:
        sandbox.settings["servers"]["main"] = {"model": "m", "url": url}
        sandbox.dataset["schema"] = NAMED
        yield bodies


def write_pages(sandbox, **records):
    for name, record in records.items():
        said = record if isinstance(record, str) else json.dumps(record)
        (sandbox.root / f"crawl/{name}.md").write_text(f"# Page {name}\n\nREPLY {said}\n")


def write_code(sandbox, name, source):
    (sandbox.root / name).write_text(dedent(source).lstrip("\n"))


def by_page(rows, column="source"):
    return {row[column].rpartition("/")[2].partition(".")[0]: row for row in rows}
