"""The tutorial's own commands, read from its page, on the real model."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from pagemill.gateway.lease import stop_in
from pagemill.gateway.state import GatewayFolder
from tests.docs.pages import ROOT, commands, tokens

_SAVED_AS = {"yaml": "pagemill.yaml", "csv": "fixes.csv"}
_ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


class Reader:
    """Does what each block of the page says, and holds a shown output against the last real one."""

    def __init__(self, folder):
        self.folder, self.output = folder, ""

    def follow(self, language, text):
        if language in _SAVED_AS:
            (self.folder / _SAVED_AS[language]).write_text(text)
        elif language == "text":
            # The model's values differ a little between CPUs, so only the first words are held.
            assert " ".join(text.split()[:4]) in " ".join(self.output.split()), self.output
        else:
            self.output = "".join(map(self._run, commands(text)))

    def _run(self, words):
        if words[0] == "cd":
            self.folder /= words[1]
            return ""
        options = {"cwd": self.folder, "env": os.environ | _ENVIRONMENT, "text": True, "stdout": subprocess.PIPE}
        if words[:2] == ["pagemill", "review"]:
            return _look_at_the_review_pages([*words, "--port", "0"], options)
        done = subprocess.run(words, **options, stderr=subprocess.STDOUT)
        assert done.returncode == 0, done.stdout
        return done.stdout


def _look_at_the_review_pages(words, options):
    with subprocess.Popen(words, **options) as server:
        try:
            line = server.stdout.readline()
            assert requests.get(re.search(r"http://\S+", line)[0], timeout=60).ok
        finally:
            server.terminate()
    return line


def _rows(file):
    with file.open(encoding="utf-8-sig") as text:
        return {row["invoice_number"]: float(row["total"]) for row in csv.DictReader(text)}


@pytest.mark.model
@pytest.mark.timeout(900)
def test_the_tutorial_ends_with_a_corrected_table(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    reader = Reader(tmp_path)
    try:
        for token in tokens(ROOT / "docs/tutorial.md"):
            if token.type == "fence":
                reader.follow(token.info, token.content)
    finally:
        for folder in GatewayFolder.all(reader.folder / ".pagemill"):
            stop_in(folder)
    right = _rows(reader.folder / "invoices.csv").items() & _rows(reader.folder / "gold.csv").items()
    assert len(right) >= 5 and "T-2208" in dict(right)
