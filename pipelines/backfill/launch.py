"""`pagemill run`, from the checks before it to the reports after it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path

import dagster as dg

from pagemill.errors import PagemillError, UsageError
from pagemill.gateway.lease import sweep_orphans
from pagemill.project.model import Project
from pagemill.stages.phases import Phase
from pagemill.stages.preflight import preflight
from pagemill.stages.remaking import phases_with_remakes
from pagemill.stages.request import RunRequest
from pagemill.stages.work import Work
from pagemill.store.scratch_files import sweep_scratch

from ...assets.freshness import show_freshness, show_moved_files
from ...assets.names import Names
from ..definitions import build_defs
from ..home import open_instance
from ..partitions import sync_partitions
from ..recovery import busy_partitions, fail_abandoned_runs
from ..sensors import CHECKING_S
from .phase import PhaseRunner, Standing
from .pool import WorkerPool
from .worker import execute

Bar = Callable[[Phase], AbstractContextManager[Callable[[Standing, int], None]]]
_LEAST_FREE_BYTES = 1 << 20


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    """SQLite and Dagster have many words for it, and few say so."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UsageError) or not folder.exists() or shutil.disk_usage(folder).free > _LEAST_FREE_BYTES:
            raise
        raise PagemillError(f"No space is left on the disk of {folder}; free some and run again.") from error


def run(project: Project, request: RunRequest, bar: Bar) -> dict[str, list[str]]:
    """Gives the failed checks of each dataset."""
    with _naming_a_full_disk(project.state_dir):
        return _run(project, request, bar)


def _run(project: Project, request: RunRequest, bar: Bar) -> dict[str, list[str]]:
    names = request.names(project)
    for name in names:
        preflight(project, name)
    definitions, instance = build_defs(project), open_instance(project)
    sweep_orphans(project.state_dir)
    sweep_scratch(project.state_dir)
    named = {name: Names(project, name) for name in (*map(project.origin, names), *names)}
    fail_abandoned_runs(instance, named[names[0]])
    request.prepare(project)
    for one in named.values():
        show_moved_files(instance, one)
    pool = WorkerPool(project)
    try:
        for phase in phases_with_remakes(project, request):
            work = Work(project, phase.dataset, escalates=phase.escalates)
            with bar(phase) as show:
                PhaseRunner(instance, pool, work, phase, request.partition).run(show, _ready_the_report)
            sync_partitions(instance, named[phase.dataset])
    finally:
        pool.stop()
        fail_abandoned_runs(instance, named[names[0]], cancelled=True)
        sweep_scratch(project.state_dir)
    if request.until or request.partition:  # It may have left partitions stale.
        for one in named.values():
            show_freshness(instance, one, sync_partitions(instance, one), CHECKING_S, busy_partitions(instance, one))
    return {name: _report(definitions, instance, project, name, request) for name in names}


def _ready_the_report() -> None:
    """Its libraries take a second to load."""
    import_module("pagemill.report.build")
    import_module("pagemill.report.charts")


def _report(
    definitions: dg.Definitions, instance: dg.DagsterInstance, project: Project, name: str, request: RunRequest
) -> list[str]:
    """A run can succeed although a check failed, so each check is looked at."""
    if not Work(project, name).plan.entries():
        return [f"The source holds no files; put some in {', '.join(project.dataset(project.origin(name)).source)}."]
    if not request.reaches_status(project.dataset(name)):
        return []
    result = execute(definitions.resolve_job_def(Names(project, name).part("report")), instance, {})
    return [check.description or check.check_name for check in result.get_asset_check_evaluations() if not check.passed]
