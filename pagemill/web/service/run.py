"""Runs the service until it is told to stop."""

import logging

from pagemill.convert.ocr.registry import check_ocr
from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.web.listening import address_of, listen, require_key, server_for, stop_on_signals
from pagemill.web.service.app import create_app
from pagemill.web.service.catalog import Catalog
from pagemill.web.service.settings import ServiceSettings

_log = logging.getLogger("pagemill")


def _warn_if_no_ocr(project: Project) -> None:
    """Web pages and PDFs with text are served without it."""
    try:
        check_ocr(Catalog(project).for_ocr())
    except UsageError as error:
        _log.warning("Scans will be refused. %s", error)


def serve(project: Project, settings: ServiceSettings) -> None:
    """Returns after SIGTERM or SIGINT, once the requests in progress have finished or `drain_s` has passed."""
    require_key(settings.host, settings.api_key)
    server = server_for(create_app(project, settings), settings.drain_s)
    stop_on_signals(server)
    with listen("The service", settings.host, settings.port) as listener:
        _log.info("Serving %s at %s", project.file, address_of(settings.host, listener))
        _warn_if_no_ocr(project)
        server.run([listener])
