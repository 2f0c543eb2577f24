from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest

from tests.support.invoices import Invoices
from tests.support.postgres import running_postgres
from tests.support.reviewing import reviewing
from tests.support.services import BUCKET

pytestmark = pytest.mark.scale_out


def test_several_writers_on_a_bucket_lose_nothing_and_reach_postgres(tmp_path, monkeypatch, s3):
    invoices = Invoices(tmp_path, monkeypatch, count=4)
    invoices.settings["store"] = f"s3://{BUCKET}/corrections"
    invoices.build()
    with running_postgres() as url:
        invoices.cli("export", "pages", "--to", url)
        with reviewing(invoices.project) as first, reviewing(invoices.project) as second:
            *entries, last = first.queue(field="total")
            (tmp_path / "fixes.csv").write_text(f"id,field,value\n{last['id']},total,12\n")
            with ThreadPoolExecutor() as threads:
                command = threads.submit(invoices.cli, "correct", "pages", "fixes.csv")
                windows = (first, second, first)
                sent = threads.map(lambda window, entry: window.judge(entry, "correct", text="12"), windows, entries)
                assert all(response.ok for response in sent) and "1 corrected" in command.result()
            assert second.queue(field="total") == [] and second.get("draws")["entries"]
        invoices.cli("export", "pages", "--to", url)
        with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT total, _corrected FROM pages")
            assert cursor.fetchall() == [(12, ["total"])] * 4
    assert invoices.requests == 4 and not (tmp_path / "store").exists()
