"""The commands in deploy/, to run outside a container."""

from pathlib import Path

import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"


def on_loopback(arguments, port):
    swapped = {"--host": "127.0.0.1", "--port": str(port)}
    return [swapped.get(before, word) for before, word in zip(["", *arguments], arguments, strict=False)]


def compose_command(service, port=None):
    """The arguments of `pagemill`."""
    program, *arguments = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"][service]["command"]
    assert program == "pagemill"
    return on_loopback(arguments, port)


def kubernetes_objects():
    """Of Pagemill's own manifests."""
    files = sorted(set(DEPLOY.glob("kubernetes/*.yaml")) - {DEPLOY / "kubernetes/values.yaml"})
    documents = (document for file in files for document in yaml.safe_load_all(file.read_text()))
    return [one for document in documents for one in document.get("items", [document])]
