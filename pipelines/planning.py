"""Planning within a tick. Dagster cuts a tick off at 60 s, so a source that takes longer is left to a run."""

import threading
from collections import deque
from concurrent.futures import Future, wait
from dataclasses import dataclass

import dagster as dg

from pagemill.store.planner import extend_plan

from ..assets.names import Names

PLANNING_S = 12
REST_PER_SCAN = 10  # At most a tenth of the time goes on listing a source.


def plan_briefly(names: Names, settle_s: float) -> bool:
    """Says whether it reached the end of the source. What it has planned by then stays."""
    stop, outcome = threading.Event(), Future[None]()

    def plan() -> None:
        try:
            deque(extend_plan(names.project, names.dataset, settle_s, stop=stop), maxlen=0)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    # In a thread, as one download or another planner's lock can take any time.
    threading.Thread(target=plan, daemon=True).start()
    finished = bool(wait([outcome], PLANNING_S).done)
    stop.set()
    if finished:
        outcome.result()
    return finished


@dataclass(frozen=True)
class PlanRun:
    """The newest run of a dataset's plan job."""

    is_active: bool = False
    started_at: float = 0
    seconds: float = 0

    @classmethod
    def newest(cls, instance: dg.DagsterInstance, names: Names) -> "PlanRun":
        for record in instance.get_run_records(dg.RunsFilter(job_name=names.origin.part("plan")), limit=1):
            started_at = record.start_time or record.create_timestamp.timestamp()
            return cls(not record.dagster_run.is_finished, started_at, (record.end_time or started_at) - started_at)
        return cls()

    @property
    def takes_over(self) -> bool:
        """Whether a tick should leave the planning to runs."""
        return self.is_active or self.seconds > PLANNING_S

    @property
    def next_due_at(self) -> float:
        return self.started_at + self.seconds * REST_PER_SCAN
