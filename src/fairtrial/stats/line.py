"""A straight line through a few points."""

import math
from typing import NamedTuple

from fairtrial.stats.normal import Floats, Interval
from fairtrial.stats.ratio import t_critical


class Line(NamedTuple):
    slope: float
    intercept: float
    # Of the slope.
    interval: Interval


def fit_line(x: Floats, y: Floats) -> Line:
    """Least squares with Student's 95% interval, for seven or more independent points."""
    across, up = x - x.mean(), y - y.mean()
    slope = round(float(across @ up / (across @ across)), 12)  # so that level costs get a slope of zero
    residuals, freedom = up - slope * across, len(x) - 2
    reach = t_critical(freedom) * math.sqrt(residuals @ residuals / freedom / (across @ across))
    return Line(slope, float(y.mean() - slope * x.mean()), (slope - reach, slope + reach))
