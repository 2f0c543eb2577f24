"""The store of a project, under the definition that a run must keep to."""

import os
from functools import cache, partial

import dagster as dg
from pydantic import Field, PrivateAttr

from pagemill.project.loader import load_project
from pagemill.project.model import Project
from pagemill.stages.definition import adopt, current_definition, pending_change
from pagemill.stages.preflight import preflight
from pagemill.stages.registry import STAGES
from pagemill.stages.work import Work

from . import tags
from .progress import count_answer, progress_file
from .vllm import VllmResource

# A long-lived worker keeps the project file as it was when its command began.
_load_once = cache(load_project)


class StoreResource(dg.ConfigurableResource):
    """The Parquet tables of a project."""

    project_file: str = Field(description="The path of pagemill.yaml.")
    _works: dict[str, Work] = PrivateAttr(default_factory=dict)

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        if context.instance and (run := context.run) and not tags.owner_of(run):
            context.instance.add_run_tags(run.run_id, {tags.OWNER: tags.this_process(), tags.OWNED_RUN: run.run_id})

    @property
    def project(self) -> Project:
        return _load_once(self.project_file)

    def work(self, context: dg.AssetExecutionContext, name: str, vllm: VllmResource) -> Work:
        """A run that a person launches takes up the project file's definition. Any other keeps the store's."""
        if name not in self._works:
            project, run_tags = self.project, context.run.tags
            if tags.KEEPS_DEFINITION & run_tags.keys():
                definition = current_definition(project, name)
                if tags.COMMAND_LINE not in run_tags and (change := pending_change(project, name)):
                    context.log.warning(f"This run keeps the stored {', '.join(change.keys)}. Launch one to move on.")
            else:
                preflight(project, name)
                selected = {
                    key.path[-1] for key in context.job_def.asset_layer.selected_asset_keys if key.path[0] == name
                }
                until = [table for table in STAGES if table in selected][-1]
                definition = adopt(project, name, until, run_tags.get(tags.BACKFILL))
            count = partial(count_answer, progress_file(project, os.getpid()))
            self._works[name] = Work(
                project, name, definition, vllm.lease, tags.HOLDS_ESCALATION not in run_tags, count
            )
        return self._works[name]
