"""What a trial cannot show, however it came out."""

from collections.abc import Iterator

from fairtrial.model.plan import Plan
from fairtrial.model.subjects import ChatModel, Router
from fairtrial.model.wording import listing


def plan_limits(plan: Plan) -> Iterator[str]:
    yield from plan.limits
    subjects = [arm.subject for arm in plan.arms]
    if router := next((subject for subject in subjects if isinstance(subject, Router)), None):
        yield (
            f"The embedded router is a stand-in for your agent, which may choose differently. It picks by "
            f"similarity ({router.model}, temperature {router.temperature:g}, none at {router.none_at:g})."
        )
    if any(isinstance(subject, ChatModel) for subject in subjects) and any(c.is_trigger for c in plan.cases):
        yield "The model chose from a plain list of skills. Inside an agent, with other tools, it may choose differently."
    if writers := sorted({case.written_by for case in plan.cases if case.written_by}):
        yield f"Cases are marked as {listing([f'{writer}-written' for writer in writers])}; real requests may differ."
