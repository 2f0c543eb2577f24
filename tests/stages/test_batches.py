"""A partition is worked through in batches of bounded size, and the tables do not show it."""

import shutil

from pagemill.stages import markdown, work
from pagemill.store import dataset, draft
from tests.support.scans import pdf, text_at
from tests.support.sources import http, record

TIMES = {"extracted_at", "_extracted_at", "latency_s", "replayed", "replica", "attempts"}


def tables(sandbox):
    return {
        table: [{name: row[name] for name in row.keys() - TIMES} for row in sandbox.rows(table)]
        for table in ("markdown", "extractions", "records")
    }


def test_the_smallest_batches_give_the_same_tables(sandbox, monkeypatch):
    sandbox.add_pages(range(3))
    (sandbox.root / "crawl/00001.pdf").write_bytes(pdf(*(text_at(50, 700, f"PAGE7X on sheet {n}") for n in range(5))))
    digest = "WARC-Payload-Digest: sha1:A"
    visit = record(http(b"<p>PAGE8X is here</p>"), "https://shop.example/", "response", digest)
    (sandbox.root / "crawl/a.warc").write_bytes(visit + record(http(b""), "https://shop.example/b", "revisit", digest))
    sandbox.build()
    whole = tables(sandbox)
    assert len(whole["records"]) == 6
    shutil.rmtree(sandbox.root / "store")
    limits = {markdown: "_BATCH_BYTES", work: "_PAGE_BYTES", draft: "_GROUP_BYTES"}
    for module, name in limits.items():
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(dataset, "_BATCH_ROWS", 2)
    built = sandbox.build()
    assert tables(sandbox) == whole
    batches = [{page.capture_id for page in pages} for pages in built.page_batches(*built.plan.entries())]
    assert len(batches) == sum(map(len, batches)) == 6
