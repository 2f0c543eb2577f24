"""Asking again for rows, from the UI. The keys are the flags of `pagemill run`."""

from enum import Enum

import dagster as dg
from pydantic import Field

from pagemill.stages.request import RunRequest
from pagemill.stages.work import Work
from pagemill.status import RETRYABLE, Status

# Dagster's configuration takes a member's name, which must read as the tables write it.
RowStatus = Enum("RowStatus", {status.value: status.value for status in Status})


class RedoConfig(dg.Config):
    retry_failed: bool = Field(default=False, description="Ask again for timeouts and server errors.")
    redo: list[RowStatus] = Field(default=[], description="Ask again for the rows with these statuses.")  # pyright: ignore
    where: str = Field(default="", description="Ask again for the rows that meet this SQL condition.")
    refresh: bool = Field(default=False, description="Redo what another version of Pagemill made.")

    def mark(self, work: Work, key: str) -> None:
        statuses = [*(Status(status.value) for status in self.redo), *(RETRYABLE if self.retry_failed else ())]
        if statuses or self.where.strip() or self.refresh:
            RunRequest(partition=key, redo=statuses, where=self.where.strip() or None, refresh=self.refresh).mark(work)


def how_to_redo(asset: dg.AssetKey) -> str:
    """For the asset's page, as the launch dialog's editor begins empty."""
    example = f"ops: {{{asset.to_python_identifier()}: {{config: {{retry_failed: true}}}}}}"
    return (
        f"To ask again for some rows, launch it with the config `{example}`. "
        "The other keys are `redo` (a list of statuses), `where` (SQL) and `refresh`."
    )
