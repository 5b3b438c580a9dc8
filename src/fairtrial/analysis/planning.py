"""What a plan can detect, before it is run."""

from fairtrial.model.plan import Plan
from fairtrial.stats.power import smallest_drop

# Without a pilot: a bank where most cases always pass and a few are unsteady.
_USUAL_MEAN, _USUAL_VARIANCE = 0.85, 0.04


def smallest_effect(plan: Plan) -> float | None:
    if plan.arm("candidate") is None:
        return None
    return smallest_drop(len(plan.cases), plan.repeats, _USUAL_MEAN, _USUAL_VARIANCE)
