"""`pagemill eval`: each variant's accuracy on the labelled items, with what it costs. No table is written."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pagemill.blocking import run_async
from pagemill.capacity.chance import p_value
from pagemill.capacity.labelled import AHEAD, LabelledItems, require_labels
from pagemill.capacity.session import leaving_no_gateway
from pagemill.capacity.trial import Trial, try_pages, try_units, units_of, with_stored_answers
from pagemill.errors import UsageError
from pagemill.gateway.lease import lease
from pagemill.grouping import grouped
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import LeasedServers
from pagemill.project.model import BASE, Project, suggestion
from pagemill.report.cost import estimate
from pagemill.rows import ExtractionRow
from pagemill.stages.preflight import preflight
from pagemill.tasks.registry import task_of
from pagemill.tasks.scoring import Score
from pagemill.tasks.values.similarity import wilson_interval

_BY_CHANCE = 0.05


def evaluate(
    project: Project,
    name: str,
    variants: Sequence[str] = (),
    gold_only: bool = False,
    on_variant: Callable[[str, int], Callable[[], None]] = lambda variant, items: lambda: None,
) -> dict[str, Any]:
    """`on_variant` is told of each variant as it starts, and gives what to call at each answer."""
    known = {BASE: {}} | project.dataset(name).variants
    if unknown := next((one for one in variants if one not in known), None):
        raise UsageError(f"`{name}` has no variant `{unknown}`; {suggestion(unknown, known)}")
    projects = {variant: project.varied(name, known[variant]) for variant in (BASE, *(variants or known))}
    for varied in projects.values():
        preflight(varied, name)
    require_labels(items := LabelledItems(project, name, gold_only), name)
    trials, results = {}, {}
    for variant, varied in projects.items():
        trials[variant], slots = _run(items, varied, name, on_variant(variant, len(items.captures)))
        results[variant] = _accuracy(varied, name, trials[variant]) | _spending(varied, name, trials[variant], slots)
        if variant != BASE:
            results[variant]["against_base"] = _difference(trials[BASE], trials[variant], len(projects) - 1)
    notes = items.notes
    if any(not verdict.audit for own in items.verdicts.values() for verdict in own):
        notes.append("Corrections lean to base's mistakes, and a fine-tune may have seen them; see --gold-only.")
    return {"dataset": name, "items": len(items.captures), "variants": results, "notes": notes}


def _run(items: LabelledItems, project: Project, name: str, on_answer: Callable[[], None]) -> tuple[Trial, int]:
    """With the slots of its server. Each gateway goes before the next starts, as their models may share a GPU."""
    dataset = project.dataset(name)
    servers = LeasedServers(lambda server: lease(project.server(server), items=len(items.captures)))
    pipeline = Pipeline.of(project, name, servers)
    own = [project.server(one) for one in (dataset.server, dataset.escalate_to) if one]
    with leaving_no_gateway(project, name, *own):
        if not own:
            return try_pages(items, pipeline, items.pages(project, pipeline)), 1
        units = with_stored_answers(items, project, pipeline, units_of(items, project, name, pipeline))
        trial = run_async(try_units(items, pipeline, units, replace(AHEAD, on_answer=on_answer)))
    used, settings = servers.used.get(own[0].name), own[0].settings
    return trial, used.slots if used else items.stored_slots() or settings.max_in_flight


def share_of(scores: Sequence[Score]) -> float:
    """Of the labelled values that are right; for OCR, 1 less the CER."""
    return max(0.0, 1 - sum(one.errors for one in scores) / sum(one.size for one in scores)) if scores else 0.0


def _interval(scores: Sequence[Score]) -> list[float]:
    return list(wilson_interval(share_of(scores) * len(scores), len(scores))) if scores else [0.0, 1.0]


def _accuracy(project: Project, name: str, trial: Trial) -> dict[str, Any]:
    scores, by_field = trial.scores, grouped(trial.scores, lambda one: one.field)
    return (task_of(project.dataset(name)).scorer.headline(scores) if scores else {}) | {
        "accuracy": share_of(scores),
        "interval": _interval(scores),
        "labels": len(scores),
        "fields": {field: share_of(own) for field, own in by_field.items()},
        "intervals": {field: _interval(own) for field, own in by_field.items()},
        "statuses": dict(Counter(row.status.value for row in trial.rows)),
    }


def _spending(project: Project, name: str, trial: Trial, slots: int) -> dict[str, Any]:
    """A replayed reply has its tokens, and no time."""
    asked = [row for row in trial.rows if isinstance(row, ExtractionRow) and row.prompt_tokens is not None]
    read, written = sum(row.prompt_tokens or 0 for row in asked), sum(row.completion_tokens or 0 for row in asked)
    times = [row.latency_s for row in asked if row.latency_s and not row.replayed]
    seconds, usd = sum(times) / len(times) if times else None, None
    prices = project.server(project.dataset(name).server or "").settings if asked else None
    if prices and prices.usd_per_million_input_tokens is not None:
        paid = read * prices.usd_per_million_input_tokens + written * (prices.usd_per_million_output_tokens or 0)
        usd = paid / len(asked) / 1000
    elif seconds:
        figures = project.settings.cost.model_copy(update={"items_per_hour": 3600 * slots / seconds})
        usd = estimate(figures)["usd_per_1000"]
    return {"prompt_tokens": read, "completion_tokens": written, "seconds_per_item": seconds, "usd_per_1000": usd}


def _difference(base: Trial, other: Trial, compared: int) -> dict[str, Any]:
    """The more variants are `compared`, the more one of them must differ, as one of many is bound to be lucky."""
    before, after = (
        grouped(one.scores, lambda score: (score.item["capture_id"], score.field)) for one in (base, other)
    )
    gains, changes = Counter[str](), []
    for key in before | after:
        old, new = before.get(key, []), after.get(key, [])
        gain = sum(one.errors for one in old) - sum(one.errors for one in new)
        gains[key[0]] += gain
        if gain or [one.got for one in old] != [one.got for one in new]:
            item, expected = (old or new)[0].item, [one.expected[0] if one.expected else None for one in old or new]
            shown = {"expected": expected, "before": [one.got for one in old], "after": [one.got for one in new]}
            changes.append(
                {name: item[name] for name in ("id", "source", "url")}
                | {"field": item["question"] or key[1], "change": "better" if gain > 0 else "worse" if gain else "same"}
                | {name: values[0] if len(values) == 1 else values for name, values in shown.items()}
            )
    chance = p_value([*gains.values()])
    return {
        "difference": share_of(other.scores) - share_of(base.scores),
        "p_value": chance,
        "more_than_chance": chance < _BY_CHANCE / compared,
        "better": sum(gain > 0 for gain in gains.values()),
        "worse": sum(gain < 0 for gain in gains.values()),
        "changes": sorted(changes, key=lambda one: ("worse", "better", "same").index(one["change"])),
    }
