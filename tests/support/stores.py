"""Projects whose store is written directly, for tests of what reads it."""

import json
from datetime import UTC, datetime

import pyarrow as pa

from pagemill.project.loader import load_project
from pagemill.quality.grounding import ground
from pagemill.stages.definition import define
from pagemill.stages.registry import STAGES
from pagemill.stages.work import Work
from pagemill.store.dataset import DatasetStore
from pagemill.store.footer import Footer
from pagemill.store.redo import Redo
from pagemill.tasks.registry import task_of

EPOCH_S = 1_750_000_000  # 2025-06-15 15:06 UTC
SHOP = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "price": {"type": ["number", "null"]},
        "sku": {"type": ["string", "null"]},
        "released": {"type": ["string", "null"], "format": "date"},
        "in_stock": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
}
SERVER = {"model": "m", "max_in_flight": 2, "replicas": 1}


def at(seconds):
    return datetime.fromtimestamp(EPOCH_S + seconds, UTC)


def project_of(root, more=None, cost=None, **settings):
    """A project with the dataset `shop`."""
    schema = {"schema": SHOP} if settings.get("task", "extract") == "extract" else {}
    datasets = {"shop": {"source": "pages", **schema, **settings}, **(more or {})}
    servers = {"main": {"model": "m", "url": "http://127.0.0.1:9/v1"}}
    (root / "pagemill.yaml").write_text(json.dumps({"servers": servers, "datasets": datasets, "cost": cost}))
    return load_project(root)


def item(project, name, value=None, **columns):
    """One item with the columns of all its tables. With a value, it is valid."""
    usual = {"id": name, "capture_id": name, "source": str(project.root / "pages" / name), "fetched_at": at(0)}
    usual |= {"markdown": "text", "converter": "c 1", "input_digest": name, "status": "valid", "value": value}
    usual |= {"attempts": 1, "latency_s": 1.0, "extracted_at": at(1), "prompt_tokens": 100, "completion_tokens": 10}
    return usual | {"output": value if isinstance(value, str | None) else json.dumps(value)} | columns


def _rows(dataset, table, items):
    if table == "records":
        schema = task_of(dataset).schema if dataset.task == "extract" else None
        return [
            {"_id": one["id"], "_url": one.get("url"), "_fetched_at": one["fetched_at"], **row}
            for one in items
            if one["status"] == "valid"
            for row in (schema.rows(one["value"]) if schema else [{"answer": one["value"]}])
        ]
    if table != "extractions":
        own = ("skipped", "unreadable") if table == "captures" else ("skipped", "unreadable", "empty", "timeout")
        return [one | {"status": one["status"] if one["status"] in own else "ok"} for one in items]
    schema = dataset.json_schema
    return [one | {"grounding": schema and ground(one["value"], one["markdown"], schema, [])} for one in items]


def partition_key(name):
    """A short name such as `p2` or `b`, as the store names a partition."""
    return name if "-" in name else f"2025-06-15-{int(name.removeprefix('p'), 36 if len(name) == 1 else 10):06}"


def write_partition(project, items, key="p1", name="shop", tables=None, seconds=(0, 0.1), **provenance):
    key = partition_key(key)
    store, dataset = DatasetStore(project, name), project.dataset(name)
    work = Work(project, name, define(project, name))
    for table in tables or work.tables:
        noted = {"server": SERVER} | provenance if table == "extractions" else {}
        if table in dataset.chain:
            rows = pa.Table.from_pylist(_rows(dataset, table, items), STAGES[table].schema(project, name))
        else:
            made = STAGES[table].make(work, key, Redo())
            rows, noted = made.rows, made.provenance
        footer = Footer(
            rows=len(rows),
            summary={"rows": len(rows)} | STAGES[table].summarize(rows),
            provenance=noted,
            timing={"started_at": EPOCH_S + seconds[0], "ended_at": EPOCH_S + seconds[1]},
        )
        store.write(table, key, rows, footer)
