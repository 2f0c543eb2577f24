"""A dataset on a real Ollama and a real llama.cpp, whose context is shorter than Pagemill assumes."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from huggingface_hub import snapshot_download

from benchmarks.harness import PAGEMILL, pagemill, write_project
from tests.support.scans import column, pdf
from tests.support.simulator import free_port, listening, wait_until

pytestmark = pytest.mark.timeout(900)

TOOLS = Path(__file__).parents[2] / ".tools"
OLLAMA = TOOLS / "ollama" / "bin" / "ollama"
CONTEXT_TOKENS = 512
THREADS = os.environ.get("OMP_NUM_THREADS", "2")
MODELFILE = '''FROM {folder}
PARAMETER num_thread {threads}
TEMPLATE """{{{{range .Messages}}}}<|im_start|>{{{{.Role}}}}
{{{{.Content}}}}<|im_end|>
{{{{end}}}}<|im_start|>assistant
"""
'''
PRODUCT = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 40}, "price": {"type": "integer", "maximum": 999}},
    "required": ["name", "price"],
}
NOTES = [f"Note {number}: parcel {number * 7} left the depot on day {number % 28}." for number in range(26)]


@contextmanager
def running(command, port, env=None):
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            assert wait_until(lambda: listening(port) or process.poll() is not None) and process.poll() is None
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Its URL, and the GGUF file that it makes of a small model."""
    home, port = tmp_path_factory.mktemp("ollama"), free_port()
    files = ["*.json", "model.safetensors"]
    folder = snapshot_download("HuggingFaceTB/SmolLM2-360M-Instruct", allow_patterns=files, local_dir=home / "model")
    (home / "Modelfile").write_text(MODELFILE.format(folder=folder, threads=THREADS))
    env = {"HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS)}
    env |= {"PATH": os.environ["PATH"], "OLLAMA_NO_CLOUD": "1"}
    with running([OLLAMA, "serve"], port, env) as url:
        subprocess.run([OLLAMA, "create", "small", "-f", home / "Modelfile"], env=env, check=True, capture_output=True)
        yield url, max(home.glob(".ollama/models/blobs/*"), key=os.path.getsize)


def check_a_run(folder, url, advice):
    (folder / "pages").mkdir()
    for file, name, price, notes in (("short", "Oak Stool", 61, []), ("long", "Blue Kettle", 24, NOTES)):
        body = "".join(f"<p>{line}</p>" for line in [f"The price of the {name} is ${price}.", *notes])
        (folder / "pages" / f"{file}.html").write_text(f"<html><title>{name}</title><h1>{name}</h1>{body}</html>")
    (folder / "pages" / "document.pdf").write_bytes(
        pdf("".join(column(72, 720, ["The Wool Scarf costs $18.", *NOTES])))
    )
    dataset = {"source": "pages", "schema": PRODUCT, "instruction": "Extract the product.", "max_output_tokens": 80}
    write_project(
        folder, {"model": "small", "url": url, "max_in_flight": 1}, dataset | {"extra_body": {"logprobs": True}}
    )
    try:
        run = subprocess.run([*PAGEMILL, "run"], cwd=folder, capture_output=True, text=True)
    finally:
        pagemill(folder, "server", "stop")
    assert run.returncode == 0, run.stdout + run.stderr
    said = " ".join((run.stdout + run.stderr).split())
    assert (said.count(f"reads only {CONTEXT_TOKENS:,} tokens"), advice in said) == (1, True), said
    table = pq.read_table(folder / "store" / "pages" / "extractions").to_pylist()
    rows = {Path(row["source"]).stem: row for row in table}
    assert {name: (row["status"], row["input_truncated"]) for name, row in rows.items()} == {
        "short": ("valid", False),
        "long": ("valid", True),
        "document": ("valid", False),
    }
    assert json.loads(rows["long"]["output"]) == {"name": "Blue Kettle", "price": 24}
    assert rows["long"]["prompt_tokens"] < CONTEXT_TOKENS < rows["document"]["prompt_tokens"]


@pytest.mark.ollama
def test_ollama_no_longer_cuts_a_page_in_silence(ollama, tmp_path):
    check_a_run(tmp_path, ollama[0], "OLLAMA_CONTEXT_LENGTH")


@pytest.mark.llama_cpp
def test_llama_cpp_reads_a_long_document_in_parts(ollama, tmp_path):
    port = free_port()
    flags = f"--host 127.0.0.1 --port {port} --ctx-size {CONTEXT_TOKENS} --parallel 1 --threads {THREADS}"
    command = [TOOLS / "llama.cpp" / "bin" / "llama-server", "--model", ollama[1], "--chat-template", "chatml"]
    with running([*command, *flags.split()], port) as url:
        check_a_run(tmp_path, url, "--ctx-size")
