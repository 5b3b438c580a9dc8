"""Pictures of a scored trial."""

from collections.abc import Iterator

from fairtrial.model.report import ArmResult, Comparison, Report, SkillResult, Tally
from fairtrial.model.wording import count, dollars, listing, percent, points, points_range
from fairtrial.render.html.charts import Axis, Bar, Bars, Picture, Plot, Range, Ranges, Series, Shade
from fairtrial.render.sections.scores import compared_arms, scope_label

VERDICT_SHADES: dict[str, Shade] = {
    "better": "good",
    "worse": "bad",
    "equivalent": "accent",
    "inconclusive": "unsure",
}
_MOST_GROUPS = 12


def _signed(difference: float) -> str:
    return f"{round(difference * 100, 6):+g}" if difference else "0"


def _range(label: str, comparison: Comparison, scope: str, shade: Shade, strong: bool = False) -> Range:
    interval = next(interval for name, interval in comparison.intervals.items() if name == scope)
    text = f"{points(comparison.estimate)} ({points_range(interval)})"
    return Range(label, text, comparison.estimate, interval, shade, strong)


def differences(report: Report) -> Iterator[Picture]:
    rows = []
    for index, c in enumerate(report.comparisons):
        if c.metric != "score" or not c.interval:
            continue
        shade = VERDICT_SHADES[c.verdict]
        if index == 0 and c.p_adjusted is None:
            for scope in sorted(c.intervals, key=lambda scope: scope != c.scope):
                decides = scope == c.scope
                rows.append(_range(scope_label(c, scope), c, scope, shade if decides else "plain", decides))
        else:
            rows.append(_range(f"{c.candidate} against {c.baseline}", c, c.scope, shade))
    if report.noise and (twin := report.noise.twin) and twin.interval:
        rows.append(_range("Twin: nothing was changed", twin, twin.scope, "quiet"))
    if rows:
        margin = report.plan.margin
        ends = [end for row in rows for end in row.interval or ()]
        caption = f"The shaded band is the margin: a change of under {margin * 100:g} points counts as none."
        axis = Axis([-margin, margin, *ends], _signed, title="← worse · points · better →")
        yield Ranges("", caption, axis, rows, line=0.0, band=(-margin, margin))


def cost_against_gain(report: Report) -> Iterator[Picture]:
    arms = [arm for arm in report.arms if arm.mean is not None and arm.attempts]
    arms.sort(key=lambda arm: arm.role == "twin")
    if len(arms) < 2 or arms[0].role != "baseline" or all(arm.role in ("baseline", "twin") for arm in arms):
        return
    if all(arm.cost_usd for arm in arms):
        costs = [1000 * (arm.cost_usd or 0) / arm.attempts for arm in arms]
        x = Axis([0, *costs], dollars, title="cost of 1,000 calls")
    elif all(arm.tokens_per_call for arm in arms):
        costs = [arm.tokens_per_call or 0 for arm in arms]
        x = Axis([0, *costs], "{:,.0f}".format, title="tokens a call", whole=True)
    else:
        return
    series = [_gain(report, arms[0], arm, cost) for arm, cost in zip(arms, costs, strict=True)]
    heights = [y for one in series for _, y in (*one.points, *(end for ends in one.strokes for end in ends))]
    y = Axis([-report.plan.margin, report.plan.margin, *heights], _signed, title="points gained")
    caption = f"Up and to the left is better. Strokes are 95% intervals against {arms[0].name}."
    yield Plot("Cost against gain", caption, x, y, series, level=0.0)


def _gain(report: Report, baseline: ArmResult, arm: ArmResult, cost: float) -> Series:
    twin = [report.noise.twin] if report.noise and report.noise.twin else []
    for c in (*report.comparisons, *twin):
        if (c.metric, c.baseline, c.candidate) == ("score", baseline.name, arm.name) and c.interval:
            stroke = ((cost, c.interval[0]), (cost, c.interval[1]))
            return Series(arm.name, [(cost, c.estimate)], strokes=[stroke])
    return Series(arm.name, [(cost, (arm.mean or 0) - (baseline.mean or 0))])


def tally_bar(label: str, tally: Tally, shade: Shade) -> Bar:
    if not tally.attempts:
        return Bar(label, "no attempts", [])
    rate = tally.passed / tally.attempts
    return Bar(label, f"{percent(rate)} · {tally.passed:,}/{tally.attempts:,}", [(rate, shade)])


def arm_shades(report: Report) -> dict[str, Shade]:
    names = compared_arms(report)
    return {name: "accent" if name == names[-1] else "quiet" for name in names}


def _rest(total: int, noun: str) -> str:
    return f" The table has {count(total - _MOST_GROUPS, f'more {noun}')}." if total > _MOST_GROUPS else ""


def passes_by_kind(report: Report) -> Iterator[Picture]:
    groups = [
        (kind.name, [tally_bar(name, kind.arms[name], shade) for name, shade in arm_shades(report).items()])
        for kind in report.kinds[:_MOST_GROUPS]
    ]
    if groups:
        yield Bars("Votes passed", _rest(len(report.kinds), "kind").strip(), groups)


def noise_by_kind(report: Report) -> Iterator[Picture]:
    noise = report.noise
    if noise is None or noise.flips is None or not noise.cases:
        return
    rows = []
    for name, floor in [("All cases", noise), *list(noise.by_kind.items())[:_MOST_GROUPS]]:
        if floor.flips is not None:
            text = f"{floor.flips:,} of {floor.cases:,}"
            rows.append(Range(name, text, floor.flips, floor.expected_range, "plain", floor is noise))
    if len(rows) < 2 and not noise.expected_range:
        return
    ends = [end for row in rows for end in (row.estimate or 0, *(row.interval or ()))]
    caption = "The dot is what was seen; the line is what chance alone would give."
    axis = Axis([0, 1, *ends], "{:,.0f}".format, title="cases", whole=True)
    yield Ranges("Cases that flip when nothing changes", caption, axis, rows)


def skill_takers(report: Report) -> Iterator[Picture]:
    names = compared_arms(report)
    asked = [skill for skill in report.skills if names and skill.should_trigger[names[-1]].attempts]

    def worsening(skill: SkillResult) -> tuple[int, int]:
        lost = [sum(skill.lost_to.get(name, {}).values()) for name in names]
        return lost[-1] - lost[0], lost[-1]

    losers = [skill for skill in asked if any(skill.lost_to.get(name) for name in names)]
    losers.sort(key=worsening, reverse=True)
    shown = (losers or asked)[:_MOST_GROUPS]
    if not shown:
        return
    caption = "Of the requests meant for each skill." + _rest(len(losers or asked), "skill")
    if losers and len(losers) < len(asked):
        caption += f" {count(len(asked) - len(losers), 'other skill')} lost none."
    legend: list[tuple[str, Shade]] = [
        ("the right skill", "good"),
        ("another skill", "bad"),
        ("no skill", "unsure"),
    ]
    groups = [(skill.name, [_takers(skill, name) for name in names]) for skill in shown]
    yield Bars("Which skill took which requests", caption, groups, legend)


def _takers(skill: SkillResult, arm: str) -> Bar:
    tally, lost = skill.should_trigger[arm], skill.lost_to.get(arm, {})
    if not tally.attempts:
        return Bar(arm, "no attempts", [])
    unclaimed = lost.get("none", 0)
    counts: list[tuple[int, Shade]] = [
        (tally.passed, "good"),
        (sum(lost.values()) - unclaimed, "bad"),
        (unclaimed, "unsure"),
    ]
    takers = listing([f"{number:,} to {taker}" for taker, number in lost.items()], 2)
    text = f"{tally.passed:,}/{tally.attempts:,}" + (f"; {takers}" if takers else "")
    return Bar(arm, text, [(number / tally.attempts, shade) for number, shade in counts if number])
