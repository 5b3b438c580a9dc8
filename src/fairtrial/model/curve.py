"""Learning curves: how the cost of a job changes as the count of jobs doubles."""

from typing import Literal

from fairtrial.model.findings import Finding
from fairtrial.model.value import Interval, Result, Value
from fairtrial.model.version import FORMAT


class Job(Value, frozen=True, kw_only=True, gc=False):
    cost: float
    succeeded: bool | None = None


class Batch(Value, frozen=True, kw_only=True):
    """Consecutive jobs, and the point that they give on log-log axes."""

    first: int
    last: int
    successes: int | None
    # Geometric means of the cumulative count and of the cost.
    volume: float
    per_job: float
    per_success: float | None


class Fit(Value, frozen=True, kw_only=True):
    """Wright's law: cost = first_cost * volume ** slope."""

    slope: float
    first_cost: float
    # The change in cost for each doubling: -0.1 is a fall of 10%. The learning rate is its negative.
    per_doubling: float
    interval: Interval
    verdict: Literal["falling", "rising", "flat", "inconclusive"]


class Series(Value, frozen=True, kw_only=True):
    """The jobs of one table, or of one arm."""

    name: str
    summary: str
    count: int
    failures: int | None
    doublings: float
    per_job: Fit | None
    per_success: Fit | None
    batches: tuple[Batch, ...]
    jobs: tuple[Job, ...]


class Curve(Result, frozen=True, kw_only=True):
    format: int = FORMAT
    source: str
    # The column or field that was taken as the cost.
    measure: str
    series: tuple[Series, ...]
    findings: tuple[Finding, ...]
    limits: tuple[str, ...]
