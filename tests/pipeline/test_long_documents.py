import json
import random
import re

import pytest

from pagemill.gateway.types import Reply
from pagemill.pipeline.headers import header_for
from pagemill.status import Status
from pagemill.tasks.items import Item
from tests.pipeline.test_asker import ScriptedServer, asker
from tests.support.gateways import completion, hosted_api
from tests.support.scans import column, pdf

HEADER = "| Town | 2024 | 2025 |\n| --- | --- | --- |\n"
ROW = "| Hamlet | 1 | 2 |"
FILLER = "The parties shall meet from time to time, and talk of this and that. " * 12


def text_of(body):
    return body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("before", "rest", "header"),
    [
        (f"Hives\n\n{HEADER}{ROW}\n", ROW, HEADER),
        (f"{HEADER}{ROW}\n\nPage 1\n\n", ROW, HEADER),
        (f"{HEADER}| A long cell that is ", "cut | 1 | 2 |", HEADER),
        ("| Town | 2024 |\n", "| --- | --- |\n| a | 1 |", "| Town | 2024 |\n"),
        (
            "|  |  |\n| - | - |\n| Hives |  |\n| Town | 2024 |\n| a | 1 |\n",
            "| b | 2 |",
            "|  |  |\n| - | - |\n| Town | 2024 |\n",
        ),
        ("|  |  |\n| - | - |\n| a | 1 |\n| b | 2 |\n", "| c | 3 |", "|  |  |\n| - | - |\n"),
        ("Hives\nTown 2024 2025\nHamlet 1 2\n\nPage 1\n\nMill 3 4\n", "Ford 5 6", "Town 2024 2025\n"),
        (f"{HEADER}{ROW}\n\n", f"| Boat | Fee |\n| --- | --- |\n{ROW}", ""),
        (f"{HEADER}{ROW}\n\n", "And so to bed.", ""),
        (f"{HEADER}{ROW}\n\nBoats\n\n", "| Petrel | 4 |", ""),
        ("They counted the hives.\nHamlet 1 2\n", "Ford 5 6", ""),
        ("", ROW, ""),
    ],
)
def test_a_table_that_is_cut_gets_its_header_again(before, rest, header):
    assert header_for(before, rest) == header


@pytest.mark.parametrize("seed", range(12))
async def test_every_row_is_sent_once_and_under_its_own_header(seed):
    pick, blocks = random.Random(seed), []
    for table in range(4):
        rows = "".join(f"| t{table} r{row} | {'x ' * pick.randrange(9)}|\n" for row in range(pick.randrange(1, 90)))
        blocks += [f"| t{table} name | size |\n| --- | --- |\n{rows}".strip(), FILLER[: pick.randrange(1, 800)]]
    text, limit = "\n\n".join(blocks), pick.choice([700, 5000])
    server = ScriptedServer(
        lambda body: Reply("rejected", too_long=True) if len(text_of(body)) > limit else '{"title": "t"}'
    )
    outcome = await asker(server, max_input_tokens=pick.randrange(300, 500)).ask(Item(text, is_document=True))
    assert re.findall(r"t\d r\d+", "\n".join(outcome.sent)) == re.findall(r"t\d r\d+", text)
    assert len(outcome.sent) > 1
    for part in outcome.sent:
        assert all(f"| {table} name | size |\n| --- | --- |\n" in part for table in re.findall(r"(t\d) r\d", part))


async def test_silence_loses_to_a_later_true_and_a_real_disagreement_is_told():
    def reply(body):
        law = re.search(r"law of (\w+)", text_of(body))
        return json.dumps({"renews": "renews" in text_of(body), "law": law[1] if law else ""})

    schema = {"type": "object", "properties": {"renews": {"type": "boolean"}, "law": {"type": "string"}}}
    said = ["", "The law of Wales applies.", "It renews each year.", "The law of Malta applies."]
    item = Item("\n\n".join(FILLER + sentence for sentence in said), is_document=True)
    outcome = await asker(ScriptedServer(reply), schema=schema, max_input_tokens=350).ask(item)
    assert (len(outcome.parts), outcome.value) == (4, {"renews": True, "law": "Wales"})
    assert outcome.disputes == [{"field": "law", "values": ["Wales", "Malta"]}]


async def test_a_part_that_times_out_is_asked_again_by_itself():
    late = [Reply(Status.TIMEOUT, "slow", attempts=2)]
    server = ScriptedServer(lambda body: late.pop() if late and "END" in text_of(body) else '{"title": "t"}')
    outcome = await asker(server).ask(Item("word " * 5000 + "END", is_document=True))
    assert (outcome.status, outcome.incomplete, len(server.bodies)) == ("valid", False, len(outcome.parts) + 1)
    assert outcome.attempts == len(outcome.parts) + 2


def test_a_later_run_asks_only_about_the_part_that_failed(sandbox):
    asked, broken = [], ["Leaf 2"]

    def respond(body, _):
        asked.append(leaves := re.findall(r"Leaf \d", text_of(body)))
        return (500, {}, {}) if set(leaves) & set(broken) else completion(json.dumps({"title": leaves[0]}))

    leaves = ("".join(column(50, 700, [f"Leaf {number}", *[FILLER[:68]] * 12])) for number in range(4))
    (sandbox.root / "crawl/long.pdf").write_bytes(pdf(*leaves))
    sandbox.dataset["max_input_tokens"] = 480
    with hosted_api(respond) as url:
        sandbox.settings["servers"]["main"] = {"model": "m", "url": url}
        sandbox.build()
        assert [row["status"] for row in sandbox.rows("extractions")] == ["server_error"]
        del asked[:], broken[:]
        sandbox.build(redo=[Status.SERVER_ERROR])
    assert asked == [["Leaf 2"]]
    [doubt] = sandbox.rows("review")
    assert (doubt["value"], doubt["reason"]) == ("Leaf 0", "parts disagree: Leaf 0 | Leaf 1 | Leaf 2 | Leaf 3")
