"""What an item costs on a machine of one's own."""

from typing import Any

from pagemill.errors import UsageError
from pagemill.project.cost import CostSettings

DEMAND_LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0)
MACHINE_FIGURES = ("hardware_usd", "active_kw", "idle_kw")


def _hardware_usd_per_hour(figures: CostSettings) -> float:
    return figures.hardware_usd * (1 / figures.years + figures.upkeep_share) / (12 * figures.hours_per_month)


def _power_usd_per_hour(figures: CostSettings, demand: float) -> float:
    return (figures.active_kw * demand + figures.idle_kw * (1 - demand)) * figures.pue * figures.usd_per_kwh


def _usd_per_hour(figures: CostSettings, demand: float) -> float:
    return _hardware_usd_per_hour(figures) + _power_usd_per_hour(figures, demand)


def _at_demand(figures: CostSettings, capacity: float, demand: float) -> dict[str, float]:
    sold = capacity * demand
    per_1000 = 1000 * _usd_per_hour(figures, demand) / sold
    return {
        "demand": demand,
        "items_per_month": sold * figures.hours_per_month,
        "usd_per_hour": _usd_per_hour(figures, demand),
        "usd_per_1000": per_1000,
        "usd_per_1000_pages": per_1000 / figures.pages_per_item,
    }


def _backlog(figures: CostSettings, capacity: float, items: int) -> dict[str, float]:
    """A backlog keeps the machine full until it is done, whatever the demand is afterwards."""
    hours = items / capacity
    return {"items": items, "hours": hours, "usd": hours * _usd_per_hour(figures, 1)}


def _break_even(figures: CostSettings, capacity: float, price: float) -> dict[str, float | None]:
    """The least demand at which 1,000 items cost no more than `price`; None if even full demand is dearer."""
    idle, full = _usd_per_hour(figures, 0), _usd_per_hour(figures, 1)
    income = capacity * price / 1000
    if income < full:
        return {"price_per_1000": price, "demand": None, "items_per_month": None}
    demand = idle / (income - full + idle) if idle else 0.0
    return {"price_per_1000": price, "demand": demand, "items_per_month": demand * capacity * figures.hours_per_month}


def estimate(figures: CostSettings) -> dict[str, Any]:
    """The cost at the given demand and at other levels, with the backlog and the break-even where they are asked."""
    if (capacity := figures.items_per_hour) is None:
        raise UsageError("The capacity is not known; give --items-per-hour, --bench FILE or a dataset that has run.")
    price = figures.price
    return _at_demand(figures, capacity, figures.demand) | {
        "items_per_hour": capacity,
        "hardware_usd_per_hour": _hardware_usd_per_hour(figures),
        "power_usd_per_hour": _power_usd_per_hour(figures, figures.demand),
        "by_demand": [_at_demand(figures, capacity, level) for level in sorted({*DEMAND_LEVELS, figures.demand})],
        "backlog": None if figures.backlog is None else _backlog(figures, capacity, figures.backlog),
        "break_even": None if price is None else _break_even(figures, capacity, price),
        "figures": figures.model_dump(),
        "assumed": [name for name in MACHINE_FIGURES if name not in figures.model_fields_set],
    }
