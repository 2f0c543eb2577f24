import json
import random
from math import comb

import pytest

from pagemill.capacity.bench import run_bench
from pagemill.capacity.chance import p_value
from pagemill.capacity.evaluate import evaluate
from pagemill.capacity.gate import compare
from pagemill.errors import UsageError
from pagemill.stages.corrections import take_file
from tests.support.scans import pdf, text_at
from tests.support.stepped import by_page, echoing, reply_in, write_code, write_pages


def careless_unless_told(body):
    """Without care, each price under 10 is one too high."""
    record = json.loads(reply_in(body))
    is_careful = "Take care" in str(body) or body["model"] == "large"
    return json.dumps(record | {"price": record["price"] + (not is_careful and record["price"] < 10)})


@pytest.fixture
def asked(sandbox):
    """20 pages, of which the first 12 have labels."""
    write_pages(sandbox, **{f"p{number}": {"name": f"jug {number}", "price": number} for number in range(20)})
    labels = (f"crawl/p{number}.md,jug {number},{number}\n" for number in range(12))
    (sandbox.root / "gold.csv").write_text("file,name,price\n" + "".join(labels))
    with echoing(sandbox, careless_unless_told) as bodies:
        main = sandbox.settings["servers"]["main"]
        main |= {"usd_per_million_input_tokens": 2, "usd_per_million_output_tokens": 10, "max_in_flight": 2}
        sandbox.settings["servers"]["large"] = main | {"model": "large"}
        variants = {"careful": {"instruction": "Take care."}, "same": {"instruction": "Read."}}
        sandbox.dataset |= {"gold": "gold.csv", "variants": variants}
        yield bodies


def test_it_asks_only_about_labelled_items_and_only_once_and_writes_no_table(sandbox, asked):
    base, careful, same = evaluate(sandbox.project, "pages")["variants"].values()
    assert (base["fields"], base["accuracy"]) == ({"name": 1, "price": pytest.approx(2 / 12)}, pytest.approx(14 / 24))
    assert base["intervals"]["price"] == pytest.approx([0.047, 0.448], abs=1e-3)
    assert (base["prompt_tokens"], base["usd_per_1000"]) == (12_000, pytest.approx(3))
    against = careful["against_base"]
    assert (careful["accuracy"], against["more_than_chance"], against["p_value"]) == (1, True, 2 / 2**10)
    change = by_page(against["changes"])["p3"]
    assert (len(against["changes"]), change["before"], change["after"], change["change"]) == (10, 4, 3, "better")
    assert (same["against_base"]["more_than_chance"], same["against_base"]["changes"]) == (False, [])
    assert (len(asked), (sandbox.root / "store").exists()) == (36, False)

    shown = sandbox.cli("eval", "pages", "careful")
    assert "careful: +41.7 points against base, more than chance" in shown
    assert ("same" in shown, len(asked)) == (False, 36)


def test_corrections_count_and_after_is_judged_on_stored_answers(sandbox, asked):
    write_code(sandbox, "steps.py", "def mend(record, item): return record | {'price': record['price'] - 1}")
    sandbox.dataset["variants"] = {"mended": {"after": "steps.py:mend"}}
    del sandbox.dataset["gold"]
    work = sandbox.build()
    with pytest.raises(UsageError, match="no labelled item"):
        evaluate(sandbox.project, "pages")
    ids = {name: row["id"] for name, row in by_page(sandbox.rows("extractions")).items()}
    (sandbox.root / "fixes.csv").write_text(f"id,field,value\n{ids['p1']},price,1\n{ids['p2']},name,jug 2\n")
    take_file(work, str(sandbox.root / "fixes.csv"))
    for page in (sandbox.root / "crawl").glob("p[12].md"):
        page.unlink()
    files = {file: file.stat().st_mtime_ns for file in (sandbox.root / "store").rglob("*")}
    variants = evaluate(sandbox.project, "pages")["variants"]
    assert [one["fields"] for one in variants.values()] == [{"name": 1, "price": 0}, {"name": 1, "price": 1}]
    assert (len(asked), files) == (20, {file: file.stat().st_mtime_ns for file in (sandbox.root / "store").rglob("*")})


def test_labels_of_pages_that_came_after_the_run_are_found_and_a_stray_one_is_named(sandbox, asked):
    sandbox.build()
    write_pages(sandbox, late={"name": "late", "price": 50})
    with (sandbox.root / "gold.csv").open("a") as gold:
        gold.write("crawl/late.md,late,50\ncrawl/nowhere.md,lost,1\n")
    result = evaluate(sandbox.project, "pages", ["base"])
    assert (result["items"], len(asked)) == (13, 21)
    assert result["notes"] == ["No item was found for the label on line 15 (crawl/nowhere.md)."]


def test_questions_are_judged_by_their_own_answers_and_ocr_by_its_characters(sandbox):
    (sandbox.root / "crawl/offer.pdf").write_bytes(pdf(text_at(72, 700, "Sold by Wren Ltd, on Monday.")))
    (sandbox.root / "asked.csv").write_text(
        "image,question,answer\ncrawl/offer.pdf,Who?,Wren\ncrawl/offer.pdf,When?,Monday\n"
    )
    (sandbox.root / "read.csv").write_text('file,text\ncrawl/offer.pdf,"Sold by Wren Inc, on Monday."\n')
    with echoing(sandbox, lambda body: "Wren"):
        sandbox.settings["datasets"] = {
            "asked": {"task": "answer", "source": "asked.csv"},
            "read": {"task": "ocr", "source": "crawl", "gold": "read.csv"},
        }
        asked, read = (evaluate(sandbox.project, name)["variants"]["base"] for name in ("asked", "read"))
    assert (asked["fields"], asked["anls"], read["accuracy"]) == ({"answer": 0.5}, 0.5, pytest.approx(1 - 3 / 28))


def test_with_labels_compare_judges_by_accuracy(sandbox, asked):
    small, large = (run_bench(sandbox.project, "pages", server, 4) for server in ("main", "large"))

    def verdicts(control, candidate):
        return {one.name: one.passed for one in compare(control, candidate).verdicts}

    assert (verdicts(small, large)["as accurate"], verdicts(large, small)["as accurate"]) == (True, False)
    assert "same meaning" not in verdicts(small, large)
    assert "same meaning" in verdicts(small, large.model_copy(update={"labels_digest": "other labels"}))


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ({"base": {}}, "another name"),
        ({"v": {"instrution": "x"}}, "variant `v`, unknown key `instrution`.*`instruction`"),
        ({"v": {"server": "lrage"}}, "variant `v`, there is no server"),
        ({"v": {"source": "other"}}, "same items"),
    ],
)
def test_a_wrong_variant_is_named_with_its_line(sandbox, variants, message):
    sandbox.dataset["variants"] = variants
    with pytest.raises(UsageError, match=rf"line \d+: .*{message}"):
        _ = sandbox.project


def test_the_chance_is_that_of_a_sign_test_and_equal_variants_seldom_pass():
    assert p_value([1] * 20 + [-1] * 10) == pytest.approx(2 * sum(comb(30, k) for k in range(11)) / 2**30, abs=0.01)
    pick = random.Random(0)
    passed = sum(p_value([pick.choice((-3, -1, 0, 1, 3)) for _ in range(12)]) < 0.05 for _ in range(400))
    assert (0 < passed <= 24, p_value([0, 0])) == (True, 1)
