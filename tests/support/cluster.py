"""A deployment on many machines, on this one: each process has a project folder of its own, so they share no file."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cached_property
from unittest.mock import patch

from pagemill.gateway.lease import gateway_status
from pagemill.pipelines.home import open_instance
from tests.support.deploy import compose_command
from tests.support.postgres import running_postgres
from tests.support.projects import Sandbox
from tests.support.services import kill_tree, running_redis
from tests.support.simulator import free_port

KEY = "test-only-gateway-key"


class Cluster:
    def __init__(self, root, stack, settings, dataset):
        self.root, self._stack, self._settings, self._dataset = root, stack, settings, dataset
        self.postgres_url, self.gateway_port = stack.enter_context(running_postgres()), free_port()
        broker_url = stack.enter_context(running_redis())
        stack.enter_context(
            patch.dict(os.environ, POSTGRES_URL=self.postgres_url, BROKER_URL=broker_url, GATEWAY_KEY=KEY)
        )
        self.gpu = Sandbox(root / "gpu")
        stack.callback(self.gpu.stop)

    def machine(self, name):
        machine = Sandbox(self.root / name)
        server = {"model": "m", "gateway": f"http://127.0.0.1:{self.gateway_port}", "api_key": "${GATEWAY_KEY}"}
        urls = {"postgres_url": "${POSTGRES_URL}", "celery_broker_url": "${BROKER_URL}"}
        machine.settings |= {"servers": {"main": server}, **urls, **self._settings}
        machine.dataset |= {"settle_s": 0, **self._dataset}
        return machine

    def start(self, name, arguments):
        machine = self.gpu if name == "gpu" else self.machine(name)
        environment = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}
        environment["PAGEMILL_PROJECT"] = str(machine.root)
        with (machine.root / "output.log").open("w") as log:
            process = machine.start(*arguments, stdout=log, stderr=subprocess.STDOUT, env=environment)
        self._stack.callback(kill_tree, process)
        return process

    @cached_property
    def instance(self):
        return self._stack.enter_context(open_instance(self.machine("desk").project))

    def gateway_status(self):
        return gateway_status(self.machine("desk").project.server("main"))


@contextmanager
def running_cluster(root, settings, dataset, slots, speed):
    """With PostgreSQL, Redis and the GPU host started. `settings` and `dataset` go into every other machine's file."""
    with ExitStack() as stack:
        cluster = Cluster(root, stack, settings, dataset)
        cluster.gpu.server |= {"max_in_flight": slots, "api_key": "${GATEWAY_KEY}"}
        cluster.gpu.set_speed(speed)
        cluster.start("gpu", compose_command("gpu", cluster.gateway_port))
        yield cluster
