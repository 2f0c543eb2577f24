"""A project whose model is the simulator with scripted records, each value as sure as a test says."""

import json
from contextlib import contextmanager

from benchmarks.harness import running_simulator
from pagemill.report.build import build_report
from tests.support.projects import Sandbox


class Scripted(Sandbox):
    def __init__(self, root, **properties):
        super().__init__(root)
        self.dataset["schema"] = {"type": "object", "properties": properties}
        self.answers = {}

    def page(self, number, text, record, **sure):
        (self.root / f"crawl/{number}.md").write_text(f"PAGE{number}X\n\n{text}")
        self.answers[f"PAGE{number}X"] = record | {"_sure": sure}

    def label(self, rows):
        """`rows` has the labels of each page's number."""
        lines = (json.dumps({"file": f"crawl/{number}.md"} | row) for number, row in rows.items())
        (self.root / "gold.jsonl").write_text("\n".join(lines))
        self.dataset["gold"] = "gold.jsonl"

    @contextmanager
    def serving(self):
        (self.root / "answers.json").write_text(json.dumps(self.answers))
        with running_simulator(self.log, "--sim-answers", str(self.root / "answers.json"), speed=1000) as url:
            self.settings["servers"]["main"] = {"model": "m", "url": url}
            try:
                yield self
            finally:
                self.stop()

    def report(self):
        return build_report(self.project, "pages")

    def by_page(self, table):
        """Each row under its page's number and its field."""
        return {(int(row["source"].rpartition("/")[2][:-3]), row["field"]): row for row in self.rows(table)}
