"""The generated reference is current, and the project file's JSON Schema agrees with the loader."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from pagemill.errors import UsageError
from pagemill.project.loader import load_project
from pagemill.project.starter import JSON_SCHEMA, write_demo, write_starter
from scripts.reference.files import generated_files
from tests.docs.pages import ROOT

VALIDATOR = Draft7Validator(json.loads(JSON_SCHEMA.read_text()))


def test_the_generated_files_are_current():
    stale = [file.name for file, text in generated_files().items() if file.read_text() != text]
    assert not stale, "run `make reference`"


@pytest.mark.parametrize("write", [write_starter, write_demo])
def test_a_new_project_names_the_schema_and_meets_it(write, tmp_path, machine):
    text = write(tmp_path / "new").read_text()
    schema = json.loads((tmp_path / "new" / text.partition("yaml-language-server: $schema=")[2].split()[0]).read_text())
    Draft7Validator.check_schema(schema)
    Draft7Validator(schema).validate(yaml.safe_load(text))


def test_the_project_files_of_the_checkout_meet_it():
    files = [*ROOT.glob("examples/*/*.yaml"), *ROOT.glob("deploy/gpu/*.yaml"), ROOT / "deploy/pagemill.yaml"]
    assert not [file for file in files if not VALIDATOR.is_valid(yaml.safe_load(file.read_text()))]


@pytest.mark.parametrize(
    ("server", "dataset", "is_right"),
    [
        ({"max_in_flight": "${SLOTS:-8}", "revision": None}, {"watch": "${WATCH:-true}"}, True),
        ({"gpus": [[0, 1], [2, 3]], "args": ["--max-model-len", 16384], "vllm_version": 0.19}, {}, True),
        ({"url": "http://127.0.0.1:1/v1", "headers": {"X-Key": "k"}}, {"languages": "deu+eng"}, True),
        ({"gpus": 0}, {"converter": "full", "target_accuracy": {"total": 0.9}, "second_read": 0.8}, True),
        ({}, {"source": ["a", {"url": "s3://b/", "storage_options": {"anon": True}}]}, True),
        ({}, {"converter": {"name": "trafilatura", "links": True}, "variants": {"a": {"unit": "page"}}}, True),
        ({"max_in_flight": 0}, {}, False),
        ({"engine": "cuda"}, {}, False),
        ({}, {"sorce": "a"}, False),
        ({}, {"task": "summarize"}, False),
        ({}, {"target_accuracy": 1}, False),
        ({}, {"converter": {"nmae": "full"}}, False),
        ({}, {"variants": {"a": {"unit": "line"}}}, False),
    ],
)
def test_the_schema_and_the_loader_agree(server, dataset, is_right, tmp_path):
    dataset = {"source": "a", "schema": {"type": "object"}} | dataset
    data = {"servers": {"main": {"model": "m"} | server}, "datasets": {"pages": dataset}}
    (tmp_path / "pagemill.yaml").write_text(yaml.safe_dump(data))
    assert VALIDATOR.is_valid(data) == is_right
    if is_right:
        load_project(tmp_path)
    else:
        with pytest.raises(UsageError):
            load_project(tmp_path)
