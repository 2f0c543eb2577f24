"""How many items this process has had answered. A progress bar reads it, as no event is written for one item."""

answers = 0


def count_answer() -> None:
    global answers
    answers += 1
