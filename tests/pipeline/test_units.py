from pagemill.pipeline.units import text_units
from pagemill.rows import PageRow
from pagemill.status import Status


def pages(*statuses):
    return [
        PageRow(id=f"p{page}", capture_id="c", page=page, status=Status(status), markdown=f"text {page}", error=status)
        for page, status in enumerate(statuses, 1)
    ]


def test_a_failed_page_makes_its_document_incomplete_and_a_blank_one_does_not():
    [whole], [holed] = (
        text_units(pages("ok", "empty", "ok"), by_page=False),
        text_units(pages("ok", "timeout", "ok"), by_page=False),
    )
    assert whole.item.text == holed.item.text == "text 1\n\ntext 3"
    assert (whole.row.incomplete, holed.row.incomplete) == (False, True)
    assert "page 2" in holed.row.error


def test_a_document_with_no_text_takes_the_status_of_its_failure():
    [unit] = text_units(pages("empty", "cut_off"), by_page=False)
    assert (unit.item, unit.row.status, unit.row.id) == (None, "cut_off", "c")
