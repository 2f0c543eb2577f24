"""The gate: may a candidate server take the place of the control?"""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from pagemill.capacity.benchfile import ASKED_ALONE, Bench
from pagemill.capacity.divergence import Change, Divergence, divergence
from pagemill.status import RETRYABLE, Status
from pagemill.tasks.registry import TASKS

_LOST = RETRYABLE | {Status.CRASHED_SERVER, Status.REJECTED}
_LEAST_LABELLED = 10
_JITTER_S = 0.05  # what a busy machine can add to a window, however short it is
_ROUNDING = 1e-9  # so that a figure exactly at its limit passes


@dataclass(frozen=True)
class Limits:
    min_speedup: float = 1.05
    max_divergence: float = 0.005
    concurrency_tolerance: float = 0.05  # below 1/16, so one wholly different answer fails


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Comparison:
    accepted: bool
    verdicts: list[Verdict]
    changes: list[Change]


def _workload(control: Bench, candidate: Bench) -> Verdict:
    old, new = control.provenance, candidate.provenance
    aspects = {
        "task": (control.task, candidate.task),
        "items": (sorted(control.request_ids), sorted(candidate.request_ids)),
        "prompt": (old.prompt_digest, new.prompt_digest),
        "schema": (old.schema_digest, new.schema_digest),
        "converter": (old.converter, new.converter),
    }
    differing = [name for name, (one, other) in aspects.items() if one != other]
    if not differing and old.workload_digest == new.workload_digest:
        return Verdict("same workload", True, f"{control.items:,} items, digest {old.workload_digest[:12]}")
    return Verdict("same workload", False, f"differs in: {', '.join(differing) or 'the content of the items'}")


def _request_ids(control: Bench, candidate: Bench) -> Verdict:
    wanted, seen = Counter(control.request_ids), Counter(one.id for one in candidate.predictions)
    answered = {one.id for one in control.predictions if one.status not in _LOST}
    faults = {
        "missing": (wanted - seen).total(),
        "unknown or repeated": (seen - wanted).total(),
        "without a reply": sum(one.status in _LOST and one.id in answered for one in candidate.predictions),
    }
    found = ", ".join(f"{count:,} {fault}" for fault, count in faults.items() if count)
    return Verdict("request IDs", not found, found or f"all {wanted.total():,} kept")


def _no_worse(name: str, control: Bench, candidate: Bench, counted: frozenset[Status]) -> Verdict:
    old, new = (sum(one.status in counted for one in bench.predictions) for bench in (control, candidate))
    return Verdict(name, new >= old, f"{new:,} of {candidate.items:,} against {old:,} of {control.items:,}")


def _within(name: str, task: str, found: Divergence, limit: float) -> Verdict:
    if not found.compared:
        return Verdict(name, False, "there is no valid item to compare")
    measure = TASKS[task].scorer_type.measure
    detail = f"{measure} divergence {found.share:.4f} on {found.compared:,} items, at most {limit:g} allowed"
    return Verdict(name, found.share <= limit + _ROUNDING, detail)


def _accuracy(control: Bench, candidate: Bench, tolerance: float) -> Verdict | None:
    """None without enough of the same labels. Agreement with the control must then stand in for accuracy."""
    ids = control.labelled.keys() & candidate.labelled.keys()
    if len(ids) < _LEAST_LABELLED or control.labels_digest != candidate.labels_digest:
        return None
    old, new = (
        1 - sum(marks[id_].errors for id_ in ids) / sum(marks[id_].size for id_ in ids)
        for marks in (control.labelled, candidate.labelled)
    )
    detail = f"{new:.4f} against {old:.4f} on {len(ids):,} labelled items, at most {tolerance:g} less allowed"
    return Verdict("as accurate", new >= old - tolerance - _ROUNDING, detail)


def _concurrency(bench: Bench, tolerance: float) -> Verdict:
    name, good = "same alone as under load", TASKS[bench.task].good
    under_load = [one for one in bench.predictions if one.status in good]
    # Both ways round, since an item may fail only alone or only under load.
    ways = divergence(bench.task, under_load, bench.alone), divergence(bench.task, bench.alone, bench.predictions)
    asked, needed = len({one.id for one in bench.alone} & set(bench.request_ids)), min(ASKED_ALONE, bench.items)
    if asked < needed:
        return Verdict(name, False, f"{asked} items were asked alone, not {needed}")
    return _within(name, bench.task, max(ways, key=lambda way: way.share), tolerance)


def _speed(control: Bench, candidate: Bench, needed: float) -> Verdict:
    if not control.valid_per_s:
        return Verdict("faster", False, "the control has no valid item, so there is no rate to beat")
    overall = candidate.valid_per_s / control.valid_per_s
    detail = f"{candidate.valid_per_s:.2f} against {control.valid_per_s:.2f} valid items/s: {overall:.3f} times"
    # One stall in the control's run can make an equal server look faster overall, but not in most of the window.
    parts = [
        new / old for old, new in zip(control.valid_per_s_by_part, candidate.valid_per_s_by_part, strict=False) if old
    ]
    typical = median(parts) if parts and control.steady and candidate.steady else overall
    if typical < needed <= overall:
        detail += f", but {typical:.3f} in most of the window"
    detail += f", at least {needed:g} needed"
    if 1 < needed < (beyond_noise := 1 + _JITTER_S / control.window_s):
        needed = beyond_noise
        detail += f" ({needed:.2f} in a window of only {control.window_s:.2f} s; bench with more --items)"
    return Verdict("faster", min(overall, typical) >= needed - _ROUNDING, detail)


def compare(control: Bench, candidate: Bench, limits: Limits | None = None) -> Comparison:
    limits, good = limits or Limits(), TASKS[control.task].good
    meaning = divergence(control.task, control.predictions, candidate.predictions)
    verdicts = [
        _workload(control, candidate),
        _request_ids(control, candidate),
        _no_worse("JSON parsing", control, candidate, good | {Status.OFF_SCHEMA}),
        _no_worse("schema validity", control, candidate, good),
        _accuracy(control, candidate, limits.max_divergence)
        or _within("same meaning", control.task, meaning, limits.max_divergence),
        _concurrency(candidate, limits.concurrency_tolerance),
        _speed(control, candidate, limits.min_speedup),
    ]
    return Comparison(all(verdict.passed for verdict in verdicts), verdicts, meaning.changes)
