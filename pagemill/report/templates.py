"""The report's `templates`: what they served, how their audits went, and what that saved."""

from collections import Counter
from typing import Any

from pagemill.project.model import Project
from pagemill.report.cost import estimate
from pagemill.report.totals import Totals
from pagemill.store.definition import stored_definition
from pagemill.store.summary import MICROSECONDS
from pagemill.templates import TEMPLATE_PREFIX

_MOST_UNLEARNED = 50


def templates_of(project: Project, totals: Totals) -> dict[str, Any]:
    from pagemill.templates.shelf import Shelf
    from pagemill.templates.wording import described

    models, definition = totals.outcome.get("models", {}), stored_definition(totals.store)
    served = sum(count for model, count in models.items() if model.startswith(TEMPLATE_PREFIX))
    templates, unlearned, reasons = [], [], Counter[str]()
    fingerprint = definition and definition.tables.get("extractions")
    for layout in Shelf(project, totals.store.name, fingerprint).layouts() if fingerprint else ():
        templates += described(layout, models)
        reasons.update(layout.doubted)
        if layout.causes:
            unlearned.append(
                {"site": layout.site, "layout": layout.number, "asked": layout.asked, "fields": layout.causes}
            )
    return {
        "asked": sum(models.values()) - served,
        "served": served,
        "audits": sum(one["audit"]["pages"] for one in templates),
        **_saved(project, totals, served),
        "asked_because": dict(reasons.most_common()),
        "templates": sorted(templates, key=lambda one: (-one["items"], one["site"], one["id"])),
        "unlearned": sorted(unlearned, key=lambda one: (-one["asked"], one["site"]))[:_MOST_UNLEARNED],
    }


def _saved(project: Project, totals: Totals, served: int) -> dict[str, float | None]:
    """At the pace of the pages that were asked about, with every slot of the server in use."""
    asked = sum(totals.asked.get("statuses", {}).values())
    slots = max((footer.provenance.get("slots", 0) for footer in totals.footers.get("extractions", ())), default=0)
    if not (asked and slots and totals.asked["slot_us"]):
        return {"gpu_seconds_saved": None, "usd_saved": None}
    each_s, figures = totals.asked["slot_us"] / MICROSECONDS / asked / slots, project.settings.cost
    capacity = figures.model_copy(update={"items_per_hour": 3600 / each_s})
    priced = estimate(capacity) if figures.model_fields_set else None
    return {
        "gpu_seconds_saved": served * each_s,
        "usd_saved": served * priced["usd_per_1000"] / 1000 if priced else None,
    }


def templates_in_brief(found: dict[str, Any], most_sites: int | None = 5) -> list[str]:
    """For a terminal."""
    seconds, usd = found["gpu_seconds_saved"], found["usd_saved"]
    time = seconds and (f"{seconds:.1f} GPU seconds" if seconds < 600 else f"{seconds / 3600:,.2f} GPU hours")
    saved = f" That saved about {time}{f' and ${usd:,.2f}' if usd else ''}." if time else ""
    asked = f"the model was asked about {found['asked']:,}, of which {found['audits']:,} were audits"
    return [
        f"Templates served {found['served']:,} items, and {asked}.{saved}",
        *(
            f"{one['site']}: pages go to the model because no rule gives `{name}`: {cause}."
            for one in found["unlearned"][:most_sites]
            for name, cause in one["fields"].items()
        ),
    ]
