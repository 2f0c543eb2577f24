"""A frozen sample of an OCR dataset. Its items are pages."""

from pagemill.capacity.benchfile import Prediction
from pagemill.capacity.sample import Sample
from pagemill.capacity.warm_up import made_up_image
from pagemill.capacity.workload import Case, Predict, Workload, draw_cases
from pagemill.convert.kinds import PAGED, Kind
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.page import count_pages
from pagemill.convert.ocr.registry import check_ocr, ocr_backend
from pagemill.convert.settings import ScanSettings
from pagemill.digest import digest, page_id
from pagemill.errors import ItemError
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.documents import open_backend
from pagemill.pipeline.inference import InferenceLoop
from pagemill.pipeline.scratch import Scratch
from pagemill.project.model import Project
from pagemill.sources.model import Capture
from pagemill.workers import shared_workers


class OcrWorkload(Workload):
    """How a page is read (engine, mode, resolution) is what a candidate may change, so it is not in the digest."""

    def __init__(self, project: Project, name: str, count: int, server: str | None) -> None:
        given = project.dataset(name).model_dump(include=set(ScanSettings.model_fields))
        candidate = {"ocr": server, "ocr_is_server": True} if server else {}
        self._settings = settings = ScanSettings.model_validate(given | candidate)
        check_ocr(settings)
        self._made_up = Scratch(project.state_dir)
        list(self._made_up.keep([Capture("", "", kind=Kind.IMAGE, body=made_up_image().data)]))
        self.cases = draw_cases(project, name, count, self._pages)

    def _pages(self, sample: Sample) -> list[Case]:
        self._scratch = sample.scratch  # Its file lasts as long as it is held.
        scans = {id_: body for id_, body in sample.scratch.by_id.items() if body.kind in PAGED}
        firsts = [PageJob(body.blob, 1, self._settings) for body in scans.values()]
        counts = shared_workers().map(count_pages, firsts, self._settings.page_timeout_s)
        return [
            Case(
                page_id(id_, page, pages),
                f"{body.url or body.name}, page {page}",
                digest(body.sha256, page),
                PageJob(body.blob, page, self._settings),
            )
            for (id_, body), pages in zip(scans.items(), counts, strict=True)
            if not isinstance(pages, ItemError)
            for page in range(1, pages + 1)
        ]

    def warm_up(self, count: int) -> list[Case]:
        return [Case("", "", "", PageJob(self._made_up.by_id[""].blob, 1, self._settings))] * count

    def request_mode(self, client: GatewayClient | None) -> str:
        shown = self._settings.model_dump(
            exclude={"ocr", "ocr_is_server", "pdf_password", "max_pages", "page_timeout_s"}
        )
        return ", ".join(
            [ocr_backend(self._settings).version(), *(f"{key} {value}" for key, value in shown.items() if value)]
        )

    def predictor(self, client: GatewayClient | None) -> Predict:
        read = open_backend(self._settings, InferenceLoop(client) if client else None).read

        async def predict(case: Case) -> Prediction:
            try:
                page = await read(case.payload)
            except ItemError as error:
                return case.predicted(error.status, None, str(error))
            return case.predicted(page.status, page.markdown, page.error)

        return predict
