"""The model servers of a project, each behind its gateway."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import dagster as dg
from pydantic import Field

from pagemill.gateway.engines.settings import Server
from pagemill.gateway.lease import lease
from pagemill.gateway.types import Endpoint
from pagemill.project.loader import load_project

if TYPE_CHECKING:
    from openai import OpenAI


class VllmResource(dg.ConfigurableResource):
    """Starts a server's gateway or attaches to it. Every run on every worker then shares one model and one limit."""

    project_file: str = Field(description="The path of pagemill.yaml.")

    @contextmanager
    def lease(self, server: Server | str, items: int | None = None, patient: bool = False) -> Iterator[Endpoint]:
        """Keeps the model loaded for as long as it is held. `items` is the size of the job."""
        server = load_project(self.project_file).server(server) if isinstance(server, str) else server
        with lease(server, items=items, patient=patient) as endpoint:
            yield endpoint

    @contextmanager
    def client(self, server: str) -> Iterator["OpenAI"]:
        """An `openai` client for assets of your own. Give it the server's name as `model`."""
        from openai import OpenAI

        # The gateway alone retries.
        with (
            self.lease(server) as endpoint,
            OpenAI(base_url=endpoint.url, api_key=endpoint.api_key or "none", max_retries=0) as client,
        ):
            yield client
