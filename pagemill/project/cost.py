"""The project file's `cost`: every figure of the cost model."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from pagemill.settings import Settings


class CostSettings(Settings):
    model_config = ConfigDict(allow_inf_nan=False)

    # The workload. A dataset's report or a bench file gives those that are not set.
    items_per_hour: PositiveFloat | None = None  # the capacity, not the sales
    pages_per_item: PositiveFloat = 1
    backlog: NonNegativeInt | None = None
    demand: Annotated[float, Field(gt=0, le=1)] = 1  # the share of capacity that is sold
    price_per_1000: PositiveFloat | None = None
    price_per_1000_pages: PositiveFloat | None = None  # in its place, for a service that charges by the page

    # The machine. These defaults are round guesses for a workstation with one GPU, and the output says so.
    hardware_usd: NonNegativeFloat = 5000
    active_kw: NonNegativeFloat = 0.7
    idle_kw: NonNegativeFloat = 0.1

    years: PositiveFloat = 3
    upkeep_share: NonNegativeFloat = 0.05  # of the hardware's price, each year
    hours_per_month: Annotated[float, Field(gt=0, le=744)] = 720
    pue: Annotated[float, Field(ge=1)] = 1.3  # power drawn by the room for each unit drawn by the machine
    usd_per_kwh: NonNegativeFloat = 0.1

    @model_validator(mode="after")
    def _one_price(self) -> Self:
        if self.price_per_1000 and self.price_per_1000_pages:
            raise ValueError("give `price_per_1000` or `price_per_1000_pages`, and not both")
        return self

    @property
    def price(self) -> float | None:
        """Of 1,000 items."""
        return self.price_per_1000_pages * self.pages_per_item if self.price_per_1000_pages else self.price_per_1000
