"""One step of a run: the definition that it keeps to, and how it fails."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import dagster as dg

from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.stages.definition import adopt, current_definition, pending_change
from pagemill.stages.preflight import preflight
from pagemill.stages.work import Work
from pagemill.store.definition import Definition

from ..resources import tags
from ..resources.internals import cancel_backfill
from ..resources.progress import count_answer, progress_file
from ..resources.store import StoreResource
from ..resources.vllm import VllmResource
from .freshness import show_moved_files
from .names import Names, prefixed

_IN_PROCESS = ("in_process", "execute_in_process_executor")


def resource_keys(names: Names, *kinds: str) -> set[str]:
    return {prefixed(names.prefix, kind) for kind in kinds}


class Step:
    def __init__(self, context: dg.AssetExecutionContext | dg.OpExecutionContext, names: Names) -> None:
        self.context, self.instance, self.run = context, context.instance, context.run
        self._store: StoreResource = getattr(context.resources, prefixed(names.prefix, "store"))
        self.project = self._store.project
        self.names = replace(names, project=self.project)
        self.selected = context.job_def.asset_layer.selected_asset_keys
        self.backfill_id = self.run.tags.get(tags.BACKFILL)
        self._is_ours = names.owns(self.run.job_name, self.selected)
        self._note_process()

    def _note_process(self) -> None:
        """So that the run can be ended if its process dies. A step's own process ends in any case."""
        if self._is_ours and self.context.job_def.executor_def.name in _IN_PROCESS and not tags.owner_of(self.run):
            noted = {tags.OWNER: tags.this_process(), tags.OWNED_RUN: self.run.run_id}
            self.instance.add_run_tags(self.run.run_id, noted)

    @property
    def work(self) -> Work:
        name, escalates = self.names.dataset, tags.HOLDS_ESCALATION not in self.run.tags
        return self._store.work(name, lambda: self.begin(name, self.selected, escalates))

    def begin(self, name: str, selected: Collection[dg.AssetKey], escalates: bool = True) -> Work:
        vllm: VllmResource = getattr(self.context.resources, prefixed(self.names.prefix, "vllm"))
        count = partial(count_answer, progress_file(self.project, os.getpid()))
        lease = partial(vllm.lease, patient=tags.COMMAND_LINE not in self.run.tags)
        return Work(self.project, name, self._definition(name, selected), lease, escalates, count)

    def _definition(self, name: str, selected: Collection[dg.AssetKey]) -> Definition:
        """A run that a person launches takes up the project file's definition. Any other keeps the store's."""
        project, names = self.project, self.names.of(name)
        if tags.KEEPS_DEFINITION & self.run.tags.keys():
            definition = current_definition(project, name)
            if tags.COMMAND_LINE not in self.run.tags and (change := pending_change(project, name)):
                self.context.log.warning(f"This run keeps the stored {', '.join(change.keys)}. Launch one to move on.")
            return definition
        preflight(project, name)
        tables = [table for table, asset in names.own_tables.items() if asset in selected]
        until = None if project.dataset(name).chain[-1] in tables else tables[-1]
        change = pending_change(project, name, until)
        definition = adopt(project, name, until, self.backfill_id)
        if change and definition.generation > change.kept_as:
            show_moved_files(self.instance, names)
            self.context.log.info(
                f"{', '.join(change.keys)} changed, so {', '.join(change.tables)} are made again. "
                f"The earlier rows are kept as generation {change.kept_as}."
            )
        return definition

    @contextmanager
    def plain_failures(self) -> Iterator[None]:
        """A fault that every partition would meet is not tried again, and stops a backfill that is all ours."""
        try:
            yield
        except (ServerError, UsageError) as error:
            if self._is_ours:
                self.instance.add_run_tags(self.run.run_id, {"dagster/retry_on_asset_or_op_failure": "false"})
            backfill = self.instance.get_backfill(self.backfill_id) if self.backfill_id else None
            if backfill and self.names.owns_backfill(backfill):
                cancel_backfill(self.instance, backfill, str(error))
            raise dg.Failure(str(error), allow_retries=False) from error
        except PagemillError as error:
            raise dg.Failure(str(error)) from error
