"""What the libraries cannot do, and so why these readers are ours. When one of these fails, replace ours."""

import csv
import io

import pytest
from fastwarc.warc import ArchiveIterator

from tests.support.sources import Folder, members, page_records, statuses

RECORDS = page_records(5)


@pytest.mark.parametrize(("pieces", "kept", "seen"), [(RECORDS, 60, 4), (members(RECORDS), 3, 2)], ids=range(2))
def test_fastwarc_loses_whole_records_behind_a_cut_one_in_silence(tmp_path, pieces, kept, seen):
    data = b"".join([*pieces[:2], pieces[2][:kept], *pieces[3:]])
    assert sum(1 for _ in ArchiveIterator(io.BytesIO(data))) == seen
    assert statuses(Folder(tmp_path).of("a.warc", data)) == ["ok", "ok", "unreadable", "ok", "ok"]


def test_the_sniffer_is_misled_by_a_title_and_by_prose(tmp_path):
    text = "Pages, May\nurl;markdown\n" + "a;One, two\n" * 200
    assert csv.Sniffer().sniff(text, ",;\t|").delimiter == ","
    assert [capture.body for capture in Folder(tmp_path).of("a.csv", text)] == [b"One, two"] * 200


def test_csv_takes_the_rest_of_a_cell_past_its_limit_for_rows(tmp_path):
    text = 'url,html\na,"' + ("<p>" * 100 + "\n") * 1000 + '"\nb,<p>b\n'
    reader, before = csv.reader(io.StringIO(text)), csv.field_size_limit(1000)
    try:
        with pytest.raises(csv.Error):
            list(reader)
        assert next(reader) == ["<p>" * 100]
    finally:
        csv.field_size_limit(before)
    assert statuses(Folder(tmp_path, max_page_bytes=1000).of("a.csv", text)) == ["unreadable", "ok"]
