"""The images cannot be built without Docker, so their commands and project files run here, on the simulator."""

import json
import os
import re
import shlex
import shutil
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from fnmatch import fnmatch

import dagster as dg
import pytest
import yaml
from typer.main import get_command

from pagemill.gateway.engines.flags import parse_flags
from pagemill.gateway.engines.launch import preview_launch
from pagemill.pipelines.cli.main import app
from pagemill.pipelines.definitions import build_defs
from pagemill.project.loader import load_project
from pagemill.sources.spool import spool
from tests.support import simulator
from tests.support.deploy import DEPLOY, compose_command, kubernetes_objects, on_loopback
from tests.support.gpus import T4, fake_gpus

KEY = "test-only-key"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
GATEWAY_POD = next(yaml.safe_load_all((DEPLOY / "kubernetes/gateway.yaml").read_text()))["spec"]["template"]["spec"]


@pytest.fixture
def gpu_image(sandbox, monkeypatch):
    """The image's project files, with a T4 and a `vllm` on PATH."""
    fake_gpus(monkeypatch, sandbox.root, T4)
    vllm = sandbox.root / "fake-bin/vllm"
    vllm.write_text(f'#!/bin/sh\nexec {shlex.join(simulator.COMMAND[:2])} "$@" --sim-speed 100\n')
    vllm.chmod(0o755)
    shutil.copytree(DEPLOY / "gpu", sandbox.root, dirs_exist_ok=True)
    for name in ("MODEL", "PROFILE", "REPLICAS", "MAX_IN_FLIGHT"):
        monkeypatch.delenv(name, raising=False)
    return sandbox


def get(port, path, key=""):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.urlopen(request, timeout=30) as response:
        return response.read()


@contextmanager
def healthy(sandbox, arguments, **variables):
    """Yields its port. It must then stop cleanly on SIGTERM, as `docker stop` expects."""
    port = simulator.free_port()

    def answers():
        assert process.poll() is None, process.stdout.read()
        with suppress(OSError):
            return get(port, "/health")

    with sandbox.start(*on_loopback(arguments, port), env=os.environ | variables) as process:
        try:
            simulator.wait_until(answers, 120, 0.3)
            yield port
        finally:
            process.terminate()
    assert process.returncode == 0


def models(port):
    with pytest.raises(urllib.error.HTTPError, match="401"):
        get(port, "/v1/models")
    return [model["id"] for model in json.loads(get(port, "/v1/models", KEY))["data"]]


def test_the_gpu_image_serves_surya_on_a_t4(gpu_image):
    dockerfile = (DEPLOY / "gpu/Dockerfile").read_text()
    _, *arguments = json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1])
    project = re.search(r"PAGEMILL_PROJECT=/project/(.*)", dockerfile)[1]
    flags = parse_flags(preview_launch(load_project(gpu_image.root / project).server("surya")).flags)
    assert (flags["--dtype"], flags["--max-num-seqs"]) == (["float16"], ["16"])
    with healthy(gpu_image, arguments, PAGEMILL_PROJECT=project, PAGEMILL_API_KEY=KEY) as port:
        assert "datalab-to/surya-ocr-2" in models(port)


def test_the_gateways_pod_serves_its_model(gpu_image):
    (container,) = GATEWAY_POD["containers"]
    assert on_loopback(container["args"][1:], 1) == compose_command("gpu", 1)
    variables = {each["name"]: each.get("value", KEY).removeprefix("/project/") for each in container["env"]}
    with healthy(gpu_image, container["args"][1:], **variables) as port:
        assert variables["MODEL"] in models(port)


def test_every_pod_gets_the_projects_variables_its_lock_and_its_spool(tmp_path, monkeypatch):
    values = yaml.safe_load((DEPLOY / "kubernetes/values.yaml").read_text())
    (code,) = values["dagster-user-deployments"]["deployments"]
    objects = {(one["kind"], one["metadata"]["name"]): one for one in kubernetes_objects()}
    [settings] = (objects["ConfigMap", one["name"]] for one in code["envConfigMaps"])
    secrets = {"GATEWAY_KEY": KEY, "POSTGRES_URL": "postgresql://pagemill@127.0.0.1/pagemill"}
    for name, value in (settings["data"] | secrets).items():
        monkeypatch.setenv(name, value)
    project = load_project(shutil.copy(DEPLOY / "pagemill.yaml", tmp_path))
    dg.Definitions.validate_loadable(build_defs(project))
    assert project.settings.postgres_url and not project.settings.celery_broker_url
    assert code["dagsterApiGrpcArgs"][1] == build_defs.__module__

    spooled = spool(project.state_dir, "key", lambda _: None).parent.relative_to(tmp_path)
    assert {"name": "spool", "mountPath": f"/project/{spooled}"} in code["volumeMounts"]
    assert objects["PersistentVolumeClaim", "pagemill-spool"]["spec"]["accessModes"] == ["ReadWriteMany"]
    specs = [objects["CronJob", f"pagemill-{name}"]["spec"]["jobTemplate"]["spec"] for name in ("run", "retire")]
    for spec in (*specs, objects["Deployment", "pagemill-review"]["spec"]):
        pod = spec["template"]["spec"]
        [container] = pod["containers"]
        assert (pod["volumes"], container["volumeMounts"]) == (code["volumes"], code["volumeMounts"])
        _, command, *arguments = container["args"]
        get_command(app).commands[command].make_context(command, arguments)  # It raises for a wrong flag.


def test_the_build_context_has_what_the_images_copy_and_no_secret():
    first, *rest = (line for line in (DEPLOY.parent / ".dockerignore").read_text().splitlines() if line[0] != "#")
    allowed = [line[1:] for line in rest if line.startswith("!")]
    copies = (re.findall(r"^COPY (.*) \S+$", file.read_text(), re.MULTILINE) for file in DEPLOY.rglob("Dockerfile"))
    copied = {name for lines in copies for line in lines for name in line.split()}
    assert first == "*"
    assert {name for name in (*copied, "deploy/.env") if any(fnmatch(name, one) for one in allowed)} == copied


def test_compose_has_no_default_secret_and_publishes_only_on_loopback():
    secrets = re.findall(r"\$\{\w*(?:PASSWORD|KEY)(..)", (DEPLOY / "compose.yaml").read_text())
    assert set(secrets) == {":?"}
    services = COMPOSE["services"].values()
    assert {port.split(":")[0] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    assert not any("runtime" in service or "privileged" in service for service in services)
