"""Takes pages through templates in this process, with a list of answers in the model's place."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.tools.make_sites import SHOP_SCHEMA
from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings
from pagemill.templates.layout import Layout
from pagemill.templates.layouts import layout_of, new_cores
from pagemill.templates.planner import Planner
from pagemill.templates.records import differing
from pagemill.templates.template import Sheet


def markdown_of(page):
    return convert_html(page.html, page.url, ConverterSettings(), Path()).markdown


@dataclass
class Crawl:
    """One site. Partitions are taken in the given order, and again where a template was withdrawn from them."""

    texts: list[str]
    answers: list
    layouts: dict = field(default_factory=dict)
    cores: list = field(default_factory=list)
    asked: set = field(default_factory=set)
    served: dict = field(default_factory=dict)

    def run(self, partition_size=1000, backwards=False):
        sheets = [Sheet(str(number), f"{number:08}", text) for number, text in enumerate(self.texts)]
        partitions = [sheets[at : at + partition_size] for at in range(0, len(sheets), partition_size)]
        for partition in partitions[:: -1 if backwards else 1]:
            self._partition(partition, partition is partitions[-1])
        while lapsed := [sheet for sheet in sheets if self._has_lapsed(sheet)]:
            for sheet in lapsed:
                del self.served[sheet.id]
            self._partition(lapsed, False)
        return self

    def _has_lapsed(self, sheet):
        return sheet.id in self.served and not self.served[sheet.id].template.stretch.holds(sheet.position)

    def _partition(self, sheets, ends_crawl):
        self.cores += new_cores([sheet.page.marks for sheet in sheets], self.cores)
        groups, keys = defaultdict(list), sorted({key for answer in self.answers for key in answer} - {"no_record"})
        for sheet in sheets:
            groups[layout_of(sheet.page.marks, self.cores)].append(sheet)
        for number, group in groups.items():
            layout = self.layouts.setdefault(number, Layout("site", number, keys))
            planner, ids = Planner(group, lambda record: True, ends_crawl), []
            while not planner.is_done:
                ids = planner.step(layout, {id_: self.answers[int(id_)] for id_ in ids})
                self.asked.update(ids)
            self.served |= planner.served

    @property
    def templates(self):
        return [template for layout in self.layouts.values() for template in layout.templates]

    def wrong(self, records):
        """The pages that were served another record than the right one."""
        return [int(id_) for id_, one in self.served.items() if differing(one.record, records[int(id_)])]


def with_sites(box, pages, answers=None, name="crawl.jsonl", **dataset):
    """Makes a Sandbox's dataset these pages, with templates on and the simulator giving these records."""
    (box.root / "crawl" / name).write_text("".join(json.dumps({"url": p.url, "html": p.html}) + "\n" for p in pages))
    file = box.root / "answers.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    records = answers or [page.record for page in pages]
    file.write_text(json.dumps(known | {page.marker: one for page, one in zip(pages, records, strict=True)}))
    if "--sim-answers" not in box.server["args"]:
        box.server["args"] += ["--sim-answers", str(file)]
    box.dataset.update({"schema": SHOP_SCHEMA, "templates": True} | dataset)
    return box
