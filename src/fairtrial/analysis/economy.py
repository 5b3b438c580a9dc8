"""Whether one arm is cheaper than another, and whether it keeps within the plan's ratios."""

from collections.abc import Sequence
from typing import NamedTuple

from fairtrial.analysis.resources import instruction_length
from fairtrial.model.plan import Arm, Plan
from fairtrial.model.report import ArmResult, Comparison
from fairtrial.model.wording import change, count

# A saving is one of three ways to `keep`, and equal arms must come through all three under 5% of the time.
_CLEAR_SAVING_P = 0.01


class Economy(NamedTuple):
    cheaper: bool
    # Such as "48% less cost", where there is a difference worth naming.
    price: str | None
    # A limit that was surely broken, and one that cannot be told, each in words.
    over_limit: str | None
    unsure_limit: str | None
    rises: list[str]
    # Cheaper by its 95% interval, but not so clearly that a decision can rest on it.
    maybe_cheaper: bool = False


def economy(
    plan: Plan, baseline: Arm, candidate: Arm, uses: Sequence[Comparison], arms: Sequence[ArmResult]
) -> Economy:
    by_metric = {use.metric: use for use in uses}
    spend, time = by_metric.get("cost") or by_metric.get("tokens"), by_metric.get("seconds")
    maybe = False
    if spend:
        # The bill must agree: a typical case can be cheaper while a few dear ones raise the total.
        cheaper = spend.verdict == "better" and _ratio(spend) < 1
        if cheaper and not _is_clear(spend, plan.margin):
            cheaper, maybe = False, True
        price = _in_words(spend) if spend.verdict in ("better", "worse") else None
    else:
        before, after = instruction_length(plan, baseline), instruction_length(plan, candidate)
        cheaper = after < before
        price = f"{change(after / before)} instruction text" if before and after != before else None
    over = unsure = None
    for name, limit, use in (
        ("max_cost_ratio", plan.max_cost_ratio, spend),
        ("max_time_ratio", plan.max_time_ratio, time),
    ):
        if limit is None:
            continue
        if use is None:
            unsure = f"{name} cannot be checked, because the subject reported nothing to check it on"
        elif max(_ratio(use), use.estimate) > limit * (1 + 1e-9):
            lows = [i[0] for i in (use.interval, use.totals and use.totals.interval) if i]
            if max(lows, default=0) > limit:
                over = f"it takes {_in_words(use)}, beyond {name}: {limit:g}"
            else:
                unsure = f"it takes about {_in_words(use)}, too near {name}: {limit:g} to tell"
    return Economy(cheaper, price, over, unsure, _rises(time, baseline, candidate, arms), maybe)


def _is_clear(saving: Comparison, margin: float) -> bool:
    """A rank test on few cases cannot reach a small p, so a saving that surely passes the margin counts too."""
    beyond_margin = saving.interval is not None and saving.interval[1] < 1 - margin
    return (saving.p_value or 0) <= _CLEAR_SAVING_P or (beyond_margin and saving.count < 12)


def _ratio(use: Comparison) -> float:
    return use.totals.ratio if use.totals else use.estimate


def _in_words(use: Comparison) -> str:
    words = f"{change(_ratio(use))} {'time' if use.metric == 'seconds' else use.metric}"
    return words.replace("less tokens", "fewer tokens")


def _rises(time: Comparison | None, baseline: Arm, candidate: Arm, arms: Sequence[ArmResult]) -> list[str]:
    before, after = (
        next(result for result in arms if result.name == arm.name) for arm in (baseline, candidate)
    )
    rises = []
    # A rise of a few milliseconds is the harness's own noise, and would make equal runs read differently.
    noticeable = before.seconds and after.seconds and after.seconds.mean - before.seconds.mean >= 0.02
    if time and time.verdict == "worse" and noticeable:
        rises.append(_in_words(time))
    if (more := (after.interventions or 0) - (before.interventions or 0)) > 0:
        rises.append(count(more, "more intervention"))
    return rises
