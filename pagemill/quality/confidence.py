"""A value's score: how likely it is to be right, before any label is seen."""

import math
from collections.abc import Sequence
from typing import Any

from pagemill.quality.cues import fit
from pagemill.quality.slips import slips
from pagemill.rows import ExtractionRow, LogprobCell, ScoreCell
from pagemill.tasks.values.paths import Value, leaves, spell
from pagemill.tasks.values.similarity import same_value

_UNKNOWN = 0.75  # stands in for the probability that a server did not give
_WORST_TOKEN_TIMES = 3
# What each finding adds to the log odds. They are round numbers that suit most fields, and labels refine the sum.
_ABSENT, _DISPUTED, _CUT_INPUT = -2.5, -2.0, -0.2
_FIT, _USUAL_FIT = 0.5, 0.5
_READ_ALIKE, _READ_OTHERWISE = 1.0, -1.0
_EDGE = 1e-6


def log_odds(probability: float) -> float:
    probability = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(probability / (1 - probability))


def probability_of(odds: float) -> float:
    return 1 / (1 + math.exp(min(-odds, 700)))


class Signals:
    """What a row of extractions says of its values, each by its path in the reply."""

    def __init__(self, row: ExtractionRow) -> None:
        self.row = row
        self.places = {cell["field"]: cell for cell in row.grounding or ()}
        self._logprobs = {cell["field"]: cell for cell in row.logprobs or ()}
        self._scores = {cell["field"]: cell["score"] for cell in row.scores or ()}

    def is_absent(self, path: str) -> bool:
        return path in self.places and self.places[path]["start"] is None

    def dispute(self, path: str) -> list[str] | None:
        """The values that a document's parts gave, where they differ."""
        disputes = self.row.disputes or ()
        return next((one["values"] for one in disputes if is_within(path, one["field"])), None)

    def probability(self, path: str) -> float | None:
        """The value's own, or else that of the whole row, which an answer or a template has."""
        return tempered(self._logprobs[path]) if path in self._logprobs else self.row.confidence

    def score(self, path: str) -> float:
        """A row of an earlier release has none stored, and is scored on what it has."""
        return self._scores[path] if path in self._scores else self.weighed(path)

    def weighed(self, path: str, suits: float = 0, second_read: float = 0) -> float:
        """A value that is absent, disputed or doubted by the model stays under a half, however well its place suits."""
        probability, absent, disputed = self.probability(path), self.is_absent(path), self.dispute(path) is not None
        own = _moved(_UNKNOWN if probability is None else probability, second_read)
        score = _moved(
            own, suits + _ABSENT * absent + _DISPUTED * disputed + _CUT_INPUT * bool(self.row.input_truncated)
        )
        if absent or disputed:
            return 0.45 * score
        return min(score, max(own, 0.45 + score / 20)) if own < 0.5 else score


def _moved(probability: float, odds: float) -> float:
    return round(probability_of(log_odds(probability) + odds), 7) if odds else probability


def is_within(path: str, outer: str) -> bool:
    return path == outer or path.startswith((f"{outer}.", f"{outer}["))


def tempered(cell: LogprobCell) -> float:
    """The product of its tokens' probabilities, but with a floor, or every long text would be doubted."""
    return math.exp(max(cell["sum"], _WORST_TOKEN_TIMES * cell["lowest"]))


def scores_of(row: ExtractionRow, values: Sequence[Value], text: str, read_again: Any = None) -> list[ScoreCell]:
    """`row` is grounded in `text`. `read_again` is the value of its second read."""
    signals = Signals(row)
    second = None if read_again is None else {spell(path): leaf for path, leaf in leaves(read_again)}
    cells: list[ScoreCell] = []
    for path, value in {one.path: one.value for one in values}.items():
        suits, agreement, place = 0.0, 0.0, signals.places.get(path)
        if place and place["start"] is not None and place["end"] is not None:
            span = place["start"], place["end"]
            suits = _FIT * (fit(path, not isinstance(value, str), text, span) - _USUAL_FIT)
            suits += slips(path, value, text, span)
        if second is not None:
            agreement = _READ_ALIKE if same_value(value, second.get(path)) else _READ_OTHERWISE
        cells.append({"field": path, "score": signals.weighed(path, suits, agreement)})
    return cells
