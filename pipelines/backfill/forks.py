"""The fork server from which the workers come. Dagster is imported there once, and not by each of them."""

import multiprocessing
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([f"{__package__}.preload"])


def start_fork_server() -> None:
    """Called before this process imports Dagster, so that both do it at once."""
    forkserver.ensure_running()
