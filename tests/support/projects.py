"""Small projects on the simulator, driven through the command line as a user would."""

import json
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import yaml

from benchmarks.harness import PAGEMILL, SCHEMA
from benchmarks.tools import make_corpus, vllm_sim
from pagemill.gateway.lease import stop_in
from pagemill.gateway.state import GatewayFolder
from pagemill.project.loader import load_project
from pagemill.stages.definition import adopt
from pagemill.stages.request import RunRequest
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan
from tests.support import simulator

__all__ = ["PAGEMILL", "SCHEMA", "Sandbox"]


class Sandbox:
    """A project with the server `main` and the dataset `pages`. Edit `settings`: it is saved before each use."""

    def __init__(self, root: Path):
        self.root, self.log = root, root / "sim.log"
        (root / "crawl").mkdir(parents=True, exist_ok=True)
        self.server = self.simulated("m")
        self.dataset = {"task": "extract", "source": "crawl", "server": "main", "schema": SCHEMA}
        self.settings = {"servers": {"main": self.server}, "datasets": {"pages": self.dataset}}

    def simulated(self, model, speed=200, **settings):
        args = ["--sim-speed", str(speed), "--sim-log", str(self.log)]
        return {"model": model, "command": simulator.COMMAND, "max_in_flight": 8, "args": args, **settings}

    def set_speed(self, speed):
        self.server["args"][1] = str(speed)

    def save(self):
        (self.root / "pagemill.yaml").write_text(yaml.safe_dump(self.settings, sort_keys=False))

    @property
    def project(self):
        self.save()
        return load_project(self.root)

    def add_pages(self, numbers, words=None):
        for number in numbers:
            page = make_corpus.synthetic_page(number, (words or {}).get(number, ""))
            (self.root / f"crawl/{number:05}.html").write_bytes(page)

    def add_warc(self, name, numbers, words=None):
        pages = ((number, make_corpus.synthetic_page(number, (words or {}).get(number, ""))) for number in numbers)
        (self.root / "crawl" / name).write_bytes(b"".join(make_corpus.record(*page) for page in pages))

    def start(self, *arguments, **options):
        self.save()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*PAGEMILL, *arguments], cwd=self.root, **pipes | options)

    def cli(self, *arguments, expect=0):
        with self.start(*arguments) as process:
            output = process.communicate()[0]
        assert process.returncode == expect, output
        return output

    def sql(self, query):
        return json.loads(self.cli("sql", query, "--format", "json"))

    def build(self, name="pages", **request):
        """What `run` does, in this process and without Dagster, which is quicker."""
        project = self.project
        RunRequest([name], **request).prepare(project)
        list(extend_plan(project, name))
        work = Work(project, name, adopt(project, name))
        for key in work.plan.entries():
            for table in work.tables:
                work.build(table, key)
        return work

    def files(self, table, name="pages"):
        return sorted((self.root / "store" / name / table).glob("*.parquet"))

    def rows(self, table, name="pages"):
        return [row for file in self.files(table, name) for row in pq.read_table(file).to_pylist()]

    def asked(self):
        """The marker of each request that the simulator has seen."""
        return [event["marker"] for event in simulator.events(self.log) if event.get("marker")]

    def simulator_report(self):
        return vllm_sim.report([self.log])

    def stop(self):
        for folder in GatewayFolder.all(self.root / ".pagemill"):
            stop_in(folder)
