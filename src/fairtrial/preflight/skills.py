"""Faults in how skills are written or compared, which no score would show."""

from collections.abc import Iterator

from fairtrial.model.findings import Finding
from fairtrial.model.plan import Plan
from fairtrial.model.records import Limit
from fairtrial.model.wording import count, listing, shorten


def check_skills(plan: Plan) -> Iterator[Finding | Limit]:
    arms = [arm for arm in plan.arms if arm.role != "twin" and not arm.left_out]
    cut: dict[tuple[str, str], list[str]] = {}
    for arm in arms:
        for skill in arm.skills:
            if skill.lost_to_comment:
                cut.setdefault((skill.name, skill.lost_to_comment), []).append(arm.name)
    for (name, lost), where in cut.items():
        yield Finding(
            code="description-cut",
            message=f"An unquoted # ends the description of {name} (in {listing(where)}), so "
            f'{count(len(lost), "character")} never reach the model: "{shorten(lost, 50)}". Put the description in quotes.',
        )
    candidate, offered = plan.arm("candidate"), {skill.name for skill in plan.arms[0].skills}
    new = {skill.name for skill in candidate.skills} - offered if candidate else set()
    certain = [
        case
        for case in plan.cases
        if case.is_trigger
        and case.should_trigger
        and (case.skill in new or (new and not offered and not case.skill))
    ]
    if certain:
        yield Limit(
            text=f"{count(len(certain), 'trigger case asks', 'trigger cases ask')} for a skill that the baseline "
            "lacks. A gain there shows that the skill is chosen, not that it helps."
        )
