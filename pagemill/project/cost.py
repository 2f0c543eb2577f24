"""The project file's `cost`: every figure of the cost model."""

from typing import Annotated

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from pagemill.settings import Settings


class CostSettings(Settings):
    model_config = ConfigDict(allow_inf_nan=False)

    # The workload. A dataset's report or a bench file gives those that are not set.
    items_per_hour: PositiveFloat | None = None  # the capacity, not the sales
    pages_per_item: PositiveFloat = 1
    backlog: NonNegativeInt | None = None
    demand: Annotated[float, Field(gt=0, le=1)] = 1  # the share of capacity that is sold
    price_per_1000: PositiveFloat | None = None

    # The machine. These defaults are round guesses for a workstation with one GPU, and the output says so.
    hardware_usd: NonNegativeFloat = 5000
    active_kw: NonNegativeFloat = 0.7
    idle_kw: NonNegativeFloat = 0.1

    years: PositiveFloat = 3
    upkeep_share: NonNegativeFloat = 0.05  # of the hardware's price, each year
    hours_per_month: Annotated[float, Field(gt=0, le=744)] = 720
    pue: Annotated[float, Field(ge=1)] = 1.3  # power drawn by the room for each unit drawn by the machine
    usd_per_kwh: NonNegativeFloat = 0.1
