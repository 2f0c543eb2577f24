"""Renders a report as one HTML file that loads nothing else."""

import json
import shlex
from typing import Any

from jinja2 import ChainableUndefined, Environment, PackageLoader

from pagemill.report.totals import STAGE_WORDS

_CAUSES = {
    "skipped": "Not a page, such as a redirect or a stylesheet. Counted apart from the valid share.",
    "unreadable": "Could not be decoded, or is past a limit.",
    "empty": "Holds no text.",
    "not_json": "The reply was not JSON.",
    "off_schema": "The reply did not meet the schema.",
    "cut_off": "The reply ran out of room. Raise max_output_tokens.",
    "rejected": "The server refused it for good.",
    "server_error": "The server kept failing. pagemill run --retry-failed asks again.",
    "timeout": "No reply came in time. pagemill run --retry-failed asks again.",
    "crashed_server": "It kills the engine, so it is not sent again.",
}

_STEPS = {
    "captures": "items found in the source",
    "usable": "of them that could be used",
    "pages with text": "pages with text (a document has several)",
    "valid replies": "valid replies, or “no record”",
    "records": "records (a reply may hold several)",
}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _share(value: Any) -> str:
    if not _is_number(value):
        return "–"
    # One failure in 900,000 is not 100%.
    return f"{min(value, 0.999) if value < 1 else value:.1%}".replace(".0%", "%")


def _number(value: Any) -> str:
    if not _is_number(value):
        return "–"
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.3g}"


def _plain(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        return shlex.join(value) or "–"
    return "–" if value in (None, {}) else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def render(report: dict[str, Any]) -> str:
    from pagemill.report.charts import draw_charts

    environment = Environment(
        loader=PackageLoader("pagemill.report", "."),
        autoescape=True,
        undefined=ChainableUndefined,
    )
    environment.filters |= {"share": _share, "number": _number, "plain": _plain}
    template = environment.get_template("report.html.j2")
    return template.render(report, charts=draw_charts(report), causes=_CAUSES, steps=_STEPS, stages=STAGE_WORDS)
