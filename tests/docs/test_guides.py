"""The guides' commands, read from their pages and run in order, with the simulator for each model."""

import json

import pytest
import yaml

from tests.docs.pages import ROOT, commands, fences
from tests.support import simulator
from tests.support.scans import encoded, pdf, printed, text_at

# The other guides need a cluster or containers. `make test-scale-out` runs their commands.
GUIDES = ("crawl", "export", "fine-tuning", "gpu", "invoices", "questions", "review")
# These have targets of their own, for they train a model or need a database.
_ELSEWHERE = ("python", "merge-lora", "postgresql://analyst@db/warehouse")
_SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}, "price": {"type": ["number", "null"]}}}
_PAGES = range(24)
_KEPT_KEYS = ("instruction", "allow_no_record", "gold", "variants", "target_accuracy")


def _set_up(box, page):
    """The datasets of the guide's first project file, on files and servers that are here."""
    box.add_pages(_PAGES)
    (box.root / "gold.csv").write_text("file,name\n" + "".join(f"crawl/{n:05}.html,PAGE{n}X\n" for n in range(4)))
    (box.root / "inbox").mkdir()
    (box.root / "inbox/may.pdf").write_bytes(pdf(text_at(72, 700, "Invoice 4711")))
    for name, kind in (("inbox/photo.jpg", "JPEG"), ("invoice.png", "PNG")):
        (box.root / name).write_bytes(encoded(printed(["Invoice 4711"]), kind))
    (answers := box.root / "answers.json").write_text(
        json.dumps({f"PAGE{n}X": {"name": f"PAGE{n}X", "price": 999 if n else None} for n in _PAGES})
    )
    box.server["max_in_flight"] = 4
    box.server["args"] += ["--sim-answers", str(answers)]
    box.settings["servers"] = {name: box.server | {"model": name} for name in ("main", "bf16", "large")}
    written = next(map(yaml.safe_load, fences(page, "yaml")), {}).get("datasets") or {"products": {}}
    box.settings["datasets"] = {
        name: {"source": "crawl", "server": "main", "schema": _SCHEMA}
        | {key: own[key] for key in _KEPT_KEYS if key in own}
        for name, own in written.items()
    }


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_run(sandbox, guide):
    page = ROOT / f"docs/guides/{guide}.md"
    _set_up(sandbox, page)
    lines = [words for script in fences(page, "sh") for words in commands(script) if not {*words} & {*_ELSEWHERE}]
    if guide in ("export", "fine-tuning", "review"):  # They speak of a dataset that has run.
        sandbox.build(next(iter(sandbox.settings["datasets"])))
    assert lines
    with simulator.running_simulator(sandbox.root / "asked.log") as url:
        for _, *words in lines:
            words += ["--url", url, "--model", "m"] * (words[0] == "ask")
            # No simulator is faster than another, so the gate's answer is no.
            words += ["--min-speedup", "100"] * (words[0] == "compare")
            assert sandbox.cli(*words, expect=int(words[0] == "compare")).strip(), words
