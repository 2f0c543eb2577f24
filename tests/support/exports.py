"""A project whose records are written by hand."""

import json

import pyarrow as pa

from pagemill.digest import digest
from pagemill.project.loader import load_project
from pagemill.stages.registry import schemas_of
from pagemill.store.dataset import DatasetStore
from pagemill.store.export.source import open_source
from pagemill.store.footer import Footer
from tests.support.stores import partition_key

TEXT = {"type": "string"}
PROPERTIES = {
    "name": TEXT,
    "price": {"type": "number"},
    "stock": {"type": "integer"},
    "sold": {"type": "boolean"},
    "day": {"type": "string", "format": "date"},
    "offers": {"type": "array", "items": {"type": "object", "properties": {"shop": TEXT}}},
}


class Products:
    def __init__(self, folder, properties=PROPERTIES, name="products", **more):
        dataset = {"source": "crawl", "schema": {"type": "object", "properties": properties, **more}}
        settings = {"servers": {"main": {"model": "m"}}, "datasets": {name: dataset}}
        (folder / "pagemill.yaml").write_text(json.dumps(settings, ensure_ascii=False))
        self.project, self.name = load_project(folder), name
        self.store = DatasetStore(self.project, name)

    def write(self, key, *rows, table="records"):
        rows = [{"_index": 0} | row for row in rows]
        footer = Footer(stamp=digest(rows), rows=len(rows))
        self.store.write(
            table, partition_key(key), pa.Table.from_pylist(rows, schemas_of(self.project, self.name)[table]), footer
        )

    def source(self, table=None):
        return open_source(self.project, self.name, schemas_of(self.project, self.name), table)
