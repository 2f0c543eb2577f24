import json
import shutil

import pytest

from tests.support.sources import Folder, as_parquet, http, picture, record, statuses

IMAGES = {"small": picture((10, 10)), "large": picture((90, 90)), "middle": picture((50, 50))}
ASKED = ["small", "large", "small", "middle", "large", "small"]


def row(number, image):
    fields = {"questionId": number, "question": f"Q{number}?", "question_types": ["form"], "answers": ["a, b", "c"]}
    return fields | {"image": image}


def official(folder, images="documents"):
    for name, data in IMAGES.items():
        folder.write(f"qa/{images}/{name}.png", data)
    rows = [row(n, f"documents/{name}.png") for n, name in enumerate(ASKED)]
    return folder.write("qa/val.json", json.dumps({"dataset_name": "docvqa", "data": rows}, indent=1))


def flat_images(folder):
    return official(folder, "spdocvqa_images")


def embedded(folder):
    rows = [row(n, {"bytes": IMAGES[name], "path": None}) for n, name in enumerate(ASKED)]
    return folder.write("val.parquet", as_parquet(rows, row_group_size=2))


def spreadsheet(folder):
    official(folder)
    lines = [f"{n};documents\\{name}.png;Q{n}?;['a, b', 'c'];form" for n, name in enumerate(ASKED)]
    return folder.write("qa/val.csv", "\r\n".join(["Question ID;Image;Question;Answers;Question type", *lines]))


@pytest.mark.parametrize("layout", [official, flat_images, embedded, spreadsheet])
def test_questions_are_grouped_by_image_with_the_largest_first(tmp_path, layout):
    folder = Folder(tmp_path, task="answer")
    spans, captures = folder.check_splits(layout(folder), 2)
    assert [span.items for span in spans] == [2, 4]
    assert [capture.question.id for capture in captures] == list("143025")
    for capture in captures:
        question, body = capture.question, capture.body
        assert (question.text, question.answers, question.types) == (f"Q{question.id}?", ["a, b", "c"], ["form"])
        assert (body if isinstance(body, bytes) else body.read_bytes()) == IMAGES[ASKED[int(question.id)]]
    assert captures[0].body is captures[1].body and captures[0].sha256


def test_spans_hold_when_images_change_and_the_spool_is_gone(tmp_path):
    folder = Folder(tmp_path, task="answer")
    spans = folder.plan(official(folder), 2)
    (tmp_path / "qa/documents/large.png").unlink()
    folder.write("qa/documents/middle.png", b"junk")
    shutil.rmtree(folder.state)
    captures = folder.read(spans)
    assert [capture.question.id for capture in captures] == list("143025")
    assert statuses(captures) == ["unreadable"] * 3 + ["ok"] * 3
    assert "documents/large.png does not exist" in captures[0].error


def test_a_bad_row_fails_alone_and_no_web_image_is_fetched(tmp_path):
    folder = Folder(tmp_path, task="answer")
    folder.write("a.png", picture())
    captures = folder.of("a.csv", "image,question\na.png,Who?\na.png,\n,Why?\nhttp://127.0.0.1/a.png,How?\n")
    assert [capture.error for capture in captures] == [
        None,
        "a.csv, line 3: the row has no question",
        "a.csv, line 4: the row names no image",
        "a.csv, line 5: the image http://127.0.0.1/a.png is on the web, so download it and give its path",
    ]


def test_the_dataset_s_questions_go_to_every_page(tmp_path):
    folder = Folder(tmp_path, task="answer", questions=["Who?", "When?"])
    for name, data in {
        "a.pdf": picture(kind="PDF", pages=2),
        "b.png": picture(),
        "c.pdf": b"%PDF-1",
        "d.md": "x",
    }.items():
        folder.write(f"in/{name}", data)
    spans = folder.plan("in")
    captures = folder.read(spans)
    assert [span.items for span in spans] == [4, 2, 2, 1]
    asked = [(capture.question.page, capture.question.text) for capture in captures[:6]]
    assert asked == [(page, text) for page in (1, 2, None) for text in ("Who?", "When?")]
    assert statuses(captures) == ["ok"] * 6 + ["unreadable"] * 2 + ["skipped"]
    assert len({capture.id for capture in captures}) == 9


def test_an_archive_s_documents_get_the_questions_too(tmp_path):
    data = record(http(picture(), media_type="image/png")) + record(http(b"<p>a"))
    captures = Folder(tmp_path, task="answer", questions=["Who?", "When?"]).of("a.warc", data)
    assert [capture.question and capture.question.text for capture in captures] == ["Who?", "When?", None]


def test_a_broken_table_gives_its_own_cause(tmp_path):
    [capture] = Folder(tmp_path, task="answer").of("val.json", '{\n "data": [\n')
    assert capture.status == "unreadable" and "is not valid JSON" in capture.error
