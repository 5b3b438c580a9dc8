"""Schedule, retry, confirm, stop and resume."""

import asyncio
from collections.abc import Sequence

from fairtrial.model.findings import Finding
from fairtrial.model.records import Observation, Started, Stopped
from fairtrial.runner.control import RESUME, Control
from fairtrial.runner.trial import Executor, Trial
from fairtrial.system.clock import now
from fairtrial.system.signals import on_interrupt


async def run_trial(control: Control, executor: Executor, observations: Sequence[Observation] = ()) -> None:
    """Take the run as far as it can go, and record why it ended. `observations` come from the free checks."""
    plan = control.plan
    known = control.observations()
    control.record(Started(at=now(), concurrency=plan.concurrency, budget_usd=plan.budget_usd))
    for observation in observations:
        if observation not in known:
            control.record(observation)
    if any(isinstance(observation, Finding) and observation.blocking for observation in observations):
        control.record(Stopped(at=now(), reason="blocked"))
        return
    work = asyncio.create_task(Trial(control, executor).run())

    def stop_now() -> None:
        control.stop("interrupted", f"The run was interrupted. {RESUME}")
        work.cancel()

    def stop_soon() -> None:
        if control.stop_reason == "interrupted":
            stop_now()
        else:
            control.stop("interrupted", f"The run was interrupted. {RESUME}")
            control.tell("Letting the calls in flight finish. Press Ctrl-C again to stop at once.")

    with on_interrupt(stop_soon, stop_now):
        try:
            await work
        except asyncio.CancelledError:
            if control.stop_reason != "interrupted":
                raise
    control.record(Stopped(at=now(), reason=control.stop_reason or "finished", message=control.stop_message))
