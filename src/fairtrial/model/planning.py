"""What a plan can detect, and the size that a stated effect needs."""

from typing import Literal

from fairtrial.model.value import Value

Direction = Literal["drop", "gain"]
Lever = Literal["plan", "repeats", "cases"]


class Pilot(Value, frozen=True, kw_only=True):
    """The earlier run that the noise and the prices were taken from."""

    folder: str | None
    cases: int
    mean: float
    # False where it had one repeat and no twin, so that usual noise was assumed.
    noise_measured: bool


class Design(Value, frozen=True, kw_only=True):
    """One size of trial, and its chance of showing the stated effect."""

    direction: Direction
    # The plan as it stands, or the smallest that has 80% power by changing only its repeats or its cases.
    by: Lever
    cases: int
    repeats: int
    calls: int
    cost_usd: float | None
    power: float


class Outlook(Value, frozen=True, kw_only=True):
    pilot: Pilot | None
    # The smallest changes in the mean score that show four times in five. Null where none would.
    smallest_drop: float | None
    smallest_gain: float | None
    smallest_drop_by_kind: dict[str, float | None]
    advice: str
    effect: float | None
    designs: tuple[Design, ...]
