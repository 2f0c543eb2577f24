"""The report's figures on labelled items, with how many of the errors a review would catch."""

from itertools import groupby
from typing import Any

from pagemill.grouping import grouped
from pagemill.tasks.scoring import Score, Scorer

_REVIEW_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)


def quality_of(scorer: Scorer, scores: list[Score]) -> dict[str, Any]:
    """The report's `quality`."""
    return _headline(scorer, scores) | scorer.details(scores) | {"review": _review_yield(scores)}


def headlines_by(key: str, scorer: Scorer, scores: list[Score]) -> dict[str, dict[str, Any]]:
    return {name: _headline(scorer, group) for name, group in grouped(scores, lambda one: one.item[key]).items()}


def _headline(scorer: Scorer, scores: list[Score]) -> dict[str, Any]:
    return scorer.headline(scores) | {"labels": len(scores)}


def _review_yield(scores: list[Score]) -> dict[str, Any] | None:
    """A failed item's status gives its errors away, so they come first and count as caught."""
    scores = sorted(scores, key=_urgency, reverse=True)
    if not (errors := sum(one.errors for one in scores)):
        return None
    flagged = [one for one in scores if one.failed or one.flagged]
    caught = sum(one.errors for one in flagged)
    # Among equally doubtful values the order is chance, so each carries the group's mean.
    ties = [[one.errors for one in tie] for _, tie in groupby(scores, _urgency)]
    return {
        "errors": errors,
        "caught": caught,
        "failed": sum(one.errors for one in scores if one.failed),
        "caught_share": caught / errors,
        "reviewed_share": len(flagged) / len(scores),
        "curve": [
            {"reviewed_share": share, "caught_share": _errors_in_first(share * len(scores), ties) / errors}
            for share in sorted({*_REVIEW_SHARES, len(flagged) / len(scores)} - {0})
        ],
    }


def _urgency(score: Score) -> tuple[bool, bool, float]:
    return score.failed, score.flagged, score.doubt


def _errors_in_first(count: float, ties: list[list[int]]) -> float:
    found = 0.0
    for tie in ties:
        found += sum(tie) * min(max(count, 0) / len(tie), 1)
        count -= len(tie)
    return found
