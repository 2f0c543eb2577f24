"""A project of invoices whose model is scripted in this process. All else is real."""

import json
import time
from pathlib import Path

from pagemill.pipeline.pipeline import Pipeline
from pagemill.quality.corrections.fields import Refused
from pagemill.quality.corrections.giving import judgings
from pagemill.quality.corrections.log import append
from pagemill.stages.corrections import fields_of
from pagemill.status import Status
from pagemill.tasks.items import Outcome
from tests.support.projects import Sandbox

LINE = {"type": "object", "properties": {"item": {"type": "string"}, "amount": {"type": "number", "minimum": 0}}}
INVOICE = {
    "type": "object",
    "properties": {
        "number": {"type": "string"},
        "total": {"type": ["number", "null"]},
        "due": {"type": "string", "format": "date"},
        "paid": {"type": "boolean"},
        "currency": {"enum": ["EUR", "USD"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "lines": {"type": "array", "items": LINE},
    },
    "required": ["number", "total"],
}
LINES = [{"item": "Bolts", "amount": 4}, {"item": "Hinges", "amount": 6}, {"item": "Varnish", "amount": 99}]


class Invoices(Sandbox):
    """`said` holds the model's record for each number. The pages give a total of 12.00, and Varnish for 2.00."""

    def __init__(self, root, monkeypatch, count=2):
        super().__init__(root)
        self.dataset["schema"] = json.loads(json.dumps(INVOICE))
        self.settings["servers"]["main"] = {"model": "m", "url": "http://127.0.0.1:9/v1"}
        self.said, self.requests = {}, 0
        for number in (f"INV-{place}" for place in range(1, count + 1)):
            self.write_page(number)
            self.said[number] = {"number": number, "total": 77, "tags": ["net", "rush"], "lines": [*map(dict, LINES)]}

        async def ask(_pipeline, items, *_):
            self.requests += len(items)
            return [self._outcome(item.text) for item in items]

        monkeypatch.setattr(Pipeline, "ask", ask)

    def _outcome(self, text):
        value = self.said[max((number for number in self.said if number in text), key=len)]
        output = value if isinstance(value, str) else json.dumps(value)
        return Outcome(Status.VALID, value=value, output=output, model="m", extracted_at=time.time())

    def write_page(self, number, more=""):
        text = f"# Invoice {number}\n\nTerms: net, rush.\n\nBolts 4.00\n\nHinges 6.00\n\nVarnish 2.00\n\nTotal 12.00"
        (self.root / f"crawl/{number}.md").write_text(f"{text}\n{more}")

    def id_of(self, number):
        return next(row["id"] for row in self.rows("extractions") if Path(row["source"]).stem == number)

    def records(self, number):
        id_ = self.id_of(number)
        return [row for row in self.rows("records") if row["_id"] == id_]

    def judge(self, number, field, value, index=None, audit=False):
        """Logs one verdict, and brings the tables up to date."""
        work, id_ = self.build(), self.id_of(number)
        fields = fields_of(work)
        [item] = [one for key in work.plan.entries() for one in judgings(fields, work.store, key, [id_]).values()]
        verdict = item.give(item.path(index, field), value, audit)
        if problem := item.misfit():
            raise Refused(problem)
        append(work.store, item.new)
        self.build()
        return verdict
