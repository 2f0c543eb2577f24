"""Holds every partition to what the labels of the whole dataset show. It asks nothing of a model."""

import logging

from pagemill.digest import digest
from pagemill.grouping import grouped
from pagemill.quality.calibration import MODEL, Calibration, save_calibration, stored_calibration
from pagemill.quality.corrections.log import judged_partitions
from pagemill.quality.learning import Progress, learn, progress_of
from pagemill.stages.corrections import catch_up
from pagemill.stages.following import follow_moved_pages
from pagemill.stages.labels import Labels
from pagemill.stages.work import Work

_say = logging.getLogger("pagemill").info
_WORTH_A_NOTICE = 20


def progress(labels: Labels, calibration: Calibration, fields: list[str], group: str = MODEL) -> dict[str, Progress]:
    """How near each of these fields is to its target, by the labels as they are now."""
    values = grouped((one for one in labels.values() if one.group == group), lambda one: one.field)
    return {
        name: progress_of(values.get(name, []), calibration.rule(group, name), calibration.target(name))
        for name in fields
    }


def settle(work: Work, labels: Labels) -> Calibration:
    """Learns from the labels, and makes `evidence` and `review` again where that changes them."""
    if "evidence" not in work.tables:
        return Calibration()
    follow_moved_pages(work.store)
    calibration = work.calibration = _learnt(work, labels)
    made = {key: footer.provenance.get("calibration") for key, footer in work.store.footers("review").items()}
    behind = {key for key in work.store.keys("records") if made.get(key) != calibration.stamp}
    if len(behind) > _WORTH_A_NOTICE:
        _say(f"{work.name}: bringing evidence and review up to date in {len(behind):,} partitions, with no request.")
    catch_up(work, sorted(behind | {*judged_partitions(work.store)}))
    return calibration


def _learnt(work: Work, labels: Labels) -> Calibration:
    fingerprint, targets, values = work.definition.tables["evidence"], work.dataset.target_accuracy, labels.values()
    notes = {"given": digest(labels.stamp(), targets), "values": len(values)}
    stored, earlier = stored_calibration(work.store, fingerprint) or (Calibration(targets), {})
    # In a backfill each report finds a few more labelled items, and to follow each would rewrite every file each time.
    is_growing = earlier.get("given") == notes["given"] and earlier["values"] < len(values) < 2 * earlier["values"]
    if is_growing and work.plan.entries().keys() - set(work.store.keys("extractions")):
        return stored
    calibration = learn(values, targets)
    if (calibration, notes) != (stored, earlier) and (earlier or values or targets):
        save_calibration(work.store, fingerprint, calibration, notes)
    return calibration
