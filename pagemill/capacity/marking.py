"""The labelled items in a bench, so that `compare` can judge a candidate by its accuracy."""

from pagemill.capacity.benchfile import Mark
from pagemill.capacity.labelled import LabelledItems
from pagemill.capacity.trial import try_pages, try_units, units_of
from pagemill.digest import digest
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.lease import lease
from pagemill.grouping import grouped
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import LeasedServers, OneClient
from pagemill.project.model import Project

_MOST_ITEMS = 2000


class Marking:
    """It reads the items when it is made, which must be before the server under test is leased."""

    def __init__(self, project: Project, name: str, server: Server | None) -> None:
        self._items = items = LabelledItems(project, name)
        items.captures = dict(sorted(items.captures.items())[:_MOST_ITEMS])
        verdicts = sorted(verdict.token for own in items.verdicts.values() for verdict in own)
        answers = [row.answers for row in items.captures.values()]
        self.digest = digest([(label.names, label.values) for label in items.labels], verdicts, answers)
        asks_model = project.dataset(name).asks_model
        alone = {"escalate_to": None} if asks_model else {"ocr": server.name} if server else {}
        self._project = project.varied(name, alone)
        self._pipeline = Pipeline.of(self._project, name, LeasedServers(lambda one: lease(project.server(one))))
        self._units = units_of(items, self._project, name, self._pipeline) if asks_model and items.captures else None

    async def marks(self, client: GatewayClient | None) -> dict[str, Mark]:
        items, pipeline = self._items, self._pipeline
        if not items.captures:
            return {}
        if client:
            pipeline.servers = OneClient(client)
        if self._units is None:
            trial = try_pages(items, pipeline, await pipeline.pages([*items.captures.values()], items.bodies))
        else:
            trial = await try_units(items, pipeline, self._units)
        return {
            id_: Mark(errors=sum(one.errors for one in own), size=max(1, sum(one.size for one in own)))
            for id_, own in grouped(trial.scores, lambda one: one.item["capture_id"]).items()
        }
