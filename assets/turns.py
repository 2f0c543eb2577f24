"""A backfill's runs on models that share a GPU keep to the order of `pagemill run`, so that each model loads once.

Dagster starts a backfill's runs in the order of their keys, whatever their model, and a run that only waited for its
turn would hold a place in the queue. So a run that comes too early works on the partitions whose turn it is. Their own
runs then find them current.
"""

import dagster as dg

from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.stages.phases import Phase, contested, phases
from pagemill.stages.request import RunRequest
from pagemill.stages.work import Work
from pagemill.store.locks import claim

from ..resources import tags
from ..resources.internals import PartitionBackfill, backfill_partitions
from .metadata import materialization
from .step import Step


def finish_earlier_phases(step: Step, table: str) -> None:
    """Returns once it is the turn of the model that this table needs."""
    project, name = step.project, step.names.dataset
    asks = table == "extractions" or (table == "markdown" and project.dataset(name).ocr_server)
    backfill = step.instance.get_backfill(step.backfill_id) if asks and step.backfill_id else None
    if not backfill or not step.work.stale_tables(step.work.entry(step.context.partition_key), table):
        return
    targets = _targets(step, backfill)
    readers = [project.dataset(project.origin(dataset)).ocr_server for dataset in targets]
    rivals = contested(project, [*readers, *(one for dataset in targets for one in project.dataset(dataset).servers)])
    order = phases(project, RunRequest([*targets]).names(project)) if rivals else []
    if table == "markdown":
        turn = next((place for place, phase in enumerate(order) if project.origin(phase.dataset) == name), 0)
    else:
        turn = max((place for place, phase in enumerate(order) if phase.dataset == name), default=0)
    for place, phase in enumerate(order[:turn]):
        done = {f"{tags.PHASE_DONE}/{place + 1}": backfill.backfill_id}
        if phase.server in rivals and not step.instance.get_runs(dg.RunsFilter(tags=done), limit=1):
            step.context.log.info(f"It is the turn of `{phase.server}` on the GPU, so this run helps {phase.dataset}.")
            _help(step, phase, targets[phase.dataset], backfill)
            step.instance.add_run_tags(step.run.run_id, done)


def _targets(step: Step, backfill: PartitionBackfill) -> dict[str, list[str]]:
    """The partitions of each dataset that the backfill takes as far as its model."""
    if not backfill.is_asset_backfill:
        names = step.names
        reaches_model = names.asset(step.work.dataset.status_table) in step.selected
        return {names.dataset: list(backfill.partition_names or ())} if reaches_model else {}
    found = {
        name: backfill_partitions(backfill, step.names.of(name).asset(dataset.status_table))
        for name, dataset in step.project.settings.datasets.items()
    }
    return {name: keys for name, keys in found.items() if keys}


def _help(step: Step, phase: Phase, keys: list[str], backfill: PartitionBackfill) -> None:
    """First takes the partitions that no other run has, and then waits for the rest."""
    names, selected = step.names.of(phase.dataset), backfill.asset_selection or step.selected
    if any(asset in selected for asset in names.origin.own_tables.values()):
        step.begin(names.origin.dataset, selected)  # Its definition is taken up first.
    work, taken = step.begin(phase.dataset, selected, phase.escalates), set()
    assets = {table: asset for table, asset in names.tables.items() if asset in selected}
    entries = work.plan.entries()
    for wait in (False, True):
        for key in keys:
            with claim(step.project, phase.dataset, f"{key}.turn", wait) as is_mine:
                if is_mine and key in entries and key not in taken:
                    taken.add(key)
                    stale = work.stale_tables(entries[key], phase.until)
                    _make(step, work, key, {table: assets[table] for table in stale if table in assets})


def _make(step: Step, work: Work, key: str, assets: dict[str, dg.AssetKey]) -> None:
    try:
        for table, asset in assets.items():
            footer = work.build(table, key).footer
            if work.escalates:
                step.instance.report_runless_asset_event(materialization(asset, work, table, key, footer))
    except (ServerError, UsageError):
        raise
    except PagemillError as error:
        step.context.log.warning(f"Partition {key} of {work.name} is left to its own run: {error}")
