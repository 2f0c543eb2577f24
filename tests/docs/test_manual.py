"""The manual's links lead somewhere, and its examples are ones that Pagemill takes."""

import json
import re
import runpy
import subprocess
import sys

import dagster as dg
import pytest
import typer
import yaml
from jsonschema import Draft7Validator

from pagemill.pipelines.cli.main import app
from pagemill.project.loader import load_project
from pagemill.project.starter import JSON_SCHEMA
from pagemill.status import Status
from scripts.reference.commands import commands as all_commands
from scripts.reference.markdown import anchor
from tests.docs.pages import PAGES, ROOT, code_spans, commands, fences, tokens
from tests.support import simulator
from tests.support.office import mail

GUIDES = ROOT / "docs/guides"
_IN_THE_CHECKOUT = re.compile(r"(pagemill|pipelines|assets|benchmarks|scripts|tests|deploy|examples|docs)/[\w./-]*")


def _anchors(page):
    found = tokens(page)
    return {anchor(found[place + 1].content) for place, token in enumerate(found) if token.type == "heading_open"}


def _links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    for target in filter(None, targets):
        if "://" not in target:
            path, _, fragment = target.partition("#")
            yield (page.parent / path).resolve() if path else page, fragment


def test_each_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.name, str(file), fragment)
        for page in PAGES
        for file, fragment in _links(page)
        if not file.exists() or (fragment and fragment not in _anchors(file))
    ]
    assert not broken


def test_each_page_is_linked_from_another():
    assert set(PAGES) <= {file for page in PAGES for file, _ in _links(page) if file != page}


def test_the_paths_targets_and_benchmarks_that_it_names_exist():
    makefile, missing = (ROOT / "Makefile").read_text(), []
    for page in PAGES:
        for text in (*code_spans(page), *fences(page, "sh")):
            paths = [word for word in text.split() if _IN_THE_CHECKOUT.fullmatch(word)]
            paths += [f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.(\w+)", text)]
            missing += [path for path in paths if not (ROOT / path).exists() and path != "deploy/pagemill-review"]
            missing += [one for one in re.findall(r"(?m)^make ([\w-]+)", text) if f"\n{one}:" not in makefile]
    assert not missing


def test_the_code_names_only_pages_that_exist():
    named = subprocess.run(["git", "grep", "-ohE", r"docs/[a-z/-]+\.md"], cwd=ROOT, capture_output=True, text=True)
    if named.returncode:
        pytest.skip("this is no git checkout")
    assert not {path for path in named.stdout.split() if not (ROOT / path).exists()}


def test_each_command_parses():
    known = dict(all_commands())
    examples = [words for page in PAGES for script in fences(page, "sh") for words in commands(script)]
    examples = [words for words in examples if words[0] == "pagemill"]
    assert len(examples) > 40
    for words in examples:
        length = 2 if " ".join(words[:2]) in known else 3
        known[" ".join(words[:length])].make_context("pagemill", words[length:])


def test_each_command_and_flag_in_the_prose_exists():
    known = dict(all_commands())
    flags = {name: {flag for one in command.params for flag in one.opts} for name, command in known.items()}
    for words in (span.split() for page in PAGES for span in code_spans(page) if re.match("pagemill [a-z]", span)):
        name = " ".join(words[:3] if words[1] == "server" else words[:2])
        assert name in known and {word for word in words if word.startswith("--")} <= flags[name], words


def test_each_command_has_whole_help():
    root = typer.main.get_command(app)
    assert "...\n" not in root.get_help(typer.Context(root)).partition("Commands:")[2]
    assert not [(name, one.name) for name, command in all_commands() for one in command.params if not one.help]


def _project_files():
    for page in PAGES:
        for text in fences(page, "yaml"):
            if "ops" not in (data := yaml.safe_load(text)):  # which is Dagster's config
                yield page.name, data


@pytest.mark.parametrize(("page", "data"), list(_project_files()))
def test_each_project_file_loads(page, data, tmp_path, monkeypatch):
    assert not [error.message for error in Draft7Validator(json.loads(JSON_SCHEMA.read_text())).iter_errors(data)]
    written = yaml.safe_dump(data)
    for name in re.findall(r"\$\{(\w+)\}", written):
        monkeypatch.setenv(name, "secret")
    for name in re.findall(r"\w+\.schema\.json", written):
        (tmp_path / name).write_text('{"type": "object", "properties": {"name": {"type": "string"}}}')
    (tmp_path / "models.py").write_text("import pydantic\nclass Invoice(pydantic.BaseModel):\n    total: float")
    names = re.findall(r"\bserver: (\w+)", written) or ["main"]
    (tmp_path / "pagemill.yaml").write_text(yaml.safe_dump({"servers": {one: {"model": "m"} for one in names}} | data))
    assert list(load_project(tmp_path).settings.datasets) == sorted(data.get("datasets", ()))


def test_each_status_is_explained():
    assert set(Status) <= set(code_spans(ROOT / "docs/reference/tables.md"))


def test_the_page_on_extending_shows_the_tested_examples():
    toys = [file.read_text().partition("\n\n\n")[2] for file in ROOT.glob("tests/extending/toy_*.py")]
    assert sorted(fences(ROOT / "docs/extending.md", "python")) == sorted(toys)


def test_the_readmes_python_runs(tmp_path):
    [code] = fences(ROOT / "README.md", "python")
    with simulator.running_simulator(tmp_path / "log") as url:
        (tmp_path / "readme.py").write_text(code.replace(", Product)", f", Product, url={url!r}, model='m')"))
        done = subprocess.run([sys.executable, tmp_path / "readme.py"], cwd=ROOT, capture_output=True, text=True)
    assert [line.partition("=")[0] for line in done.stdout.splitlines()] == ["valid name"] * 6, done.stderr


def _run(page, folder):
    [code] = fences(page, "python")
    (folder / "example.py").write_text(code)
    return runpy.run_path(str(folder / "example.py"))


def test_the_steps_do_what_their_guide_says(tmp_path):
    steps = _run(GUIDES / "python.md", tmp_path)
    invoice = {"vendor": "TIN & CO", "total": 5, "lines": [{"amount": 2}, {"amount": 3}]}
    assert steps["redact"]("SSN 123-45-6789", None) == "SSN [SSN]"
    assert steps["tidy"](invoice, None)["vendor"] == "Tin & Co"
    with pytest.raises(ValueError, match="add up"):
        steps["tidy"](invoice | {"total": 6}, None)


def test_the_invoices_guides_class_and_steps_work_together(sandbox, asked):
    [code], written = fences(GUIDES / "invoices.md", "python"), fences(GUIDES / "invoices.md", "yaml")[0]
    (sandbox.root / "models.py").write_text(code)
    sandbox.dataset |= yaml.safe_load(written)["datasets"]["invoices"] | {"source": "crawl", "languages": ["eng"]}
    invoice = {"vendor": "Wren", "lines": [{"description": "Lid", "amount": amount} for amount in (0.1, 0.2)]}
    files = [(f"{total}.md", f"REPLY {json.dumps(invoice | {'total': total})}".encode()) for total in (0.3, 0.4)]
    (sandbox.root / "crawl/post.eml").write_bytes(mail("Please find attached.", files))
    sandbox.build()
    assert (len(asked), len(sandbox.rows("records"))) == (2, 2)
    [doubted] = [row["source"] for row in sandbox.rows("review") if "add up" in row["reason"]]
    assert doubted.endswith("post.eml!0.4.md")


def test_the_definitions_of_the_dagster_guide_load(sandbox, monkeypatch):
    monkeypatch.setenv("PAGEMILL_PROJECT", str(sandbox.project.root))
    defs = _run(GUIDES / "dagster.md", sandbox.root)["defs"]
    assert dg.AssetKey(["pm", "pages", "records"]) in defs.resolve_asset_graph().get_all_asset_keys()
