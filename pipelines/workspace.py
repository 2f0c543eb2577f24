"""What the repository's workspace.yaml loads."""

import logging
import os
from pathlib import Path

import dagster as dg

from pagemill.errors import UsageError
from pagemill.project.loader import find_project
from pagemill.project.starter import write_demo

from .definitions import build_defs


@dg.definitions
def defs() -> dg.Definitions:
    """The project in PAGEMILL_PROJECT or the current folder. A fresh clone has neither, and gets the demo."""
    try:
        file = find_project()
    except UsageError:
        if os.environ.get("PAGEMILL_PROJECT"):
            raise
        file = write_demo(Path("pagemill-demo"))
        logging.getLogger("pagemill").warning("This is the demo in %s. Name your project in PAGEMILL_PROJECT.", file)
    return build_defs(file)
