"""What commands print of users' text cannot drive a terminal."""

import csv
import io
import json

import pytest

from pagemill.pipelines.cli import sql
from pagemill.pipelines.cli.options import err, out

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\rb"


def is_harmless(text):
    return all(letter.isprintable() for letter in text.replace("\n", ""))


def test_messages_and_tables_hold_no_control_codes(capsys):
    out.print(HOSTILE)
    err.print(HOSTILE)
    sql.print_table([HOSTILE], [[HOSTILE]])
    printed = "".join(capsys.readouterr())
    assert is_harmless(printed) and printed.count("[2J") == 4


def test_json_is_exact_and_harmless(capsys):
    sql._print_json([HOSTILE], iter([[f"{HOSTILE} é"]]))
    printed = capsys.readouterr().out
    assert is_harmless(printed) and json.loads(printed) == [{HOSTILE: f"{HOSTILE} é"}]


@pytest.mark.parametrize("text", ["one\rtwo", "one\r\n", "one\ntwo", HOSTILE])
def test_csv_reads_back_exactly(capsys, text):
    sql._print_csv(["a", "b"], iter([[1, text]]))
    assert list(csv.reader(io.StringIO(capsys.readouterr().out, newline=""))) == [["a", "b"], ["1", text]]


def test_csv_is_harmless_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    sql._print_csv(["a"], iter([[HOSTILE]]))
    assert is_harmless(capsys.readouterr().out)
