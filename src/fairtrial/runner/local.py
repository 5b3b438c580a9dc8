"""Running a block's attempts in this process."""

import random
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from fairtrial.model.calls import Grader, Reply, Subject, Submission, Task
from fairtrial.model.cases import Case
from fairtrial.model.plan import Arm, Plan
from fairtrial.model.records import Attempt, Grade
from fairtrial.model.variants import subject_of
from fairtrial.runner.control import Control
from fairtrial.runner.schedule import Block, attempt_seed, seed_keys
from fairtrial.system.secrets import Redactor

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
# A server that asks for a longer wait than this is tried again at the end instead.
_LONGEST_RETRY_AFTER = 300.0


def retry_wait(reply: Reply, retries_made: int) -> float | None:
    """Seconds until the next try, or None if this reply is not worth another now."""
    if reply.status != "error" or reply.retry != "soon":
        return None
    if reply.retry_after is not None:
        return reply.retry_after if reply.retry_after <= _LONGEST_RETRY_AFTER else None
    # Jittered, so that workers which failed together do not return together.
    return min(_FIRST_WAIT * 2.0 ** min(retries_made, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)


class LocalExecutor:
    def __init__(self, plan: Plan, subjects: Mapping[str, Subject], grader: Grader, folder: Path) -> None:
        self._plan, self._subjects, self._grader, self._folder = plan, subjects, grader, folder.resolve()
        self._seed_keys = seed_keys(plan)
        self._redact = Redactor(
            name for arm in plan.arms if (name := getattr(arm.subject, "api_key_env", None))
        )

    async def run(self, block: Block, control: Control) -> None:
        for arm in block.arms:
            case = self._plan.cases_of(arm)[block.case]
            slot = (block.phase, case.id, arm.name, block.repeat)
            if control.is_settled(slot):
                continue
            attempt = control.attempts.get(slot)
            # An answer that was stored but not graded needs no new call.
            if attempt is None or attempt.reply.status == "error":
                attempt = await self._attempt(block, arm, case, control)
            if attempt is None:
                return
            if attempt.reply.status == "ok":
                await self._grade(attempt, case, control)
            control.attempt_over(attempt)

    async def _attempt(self, block: Block, arm: Arm, case: Case, control: Control) -> Attempt | None:
        """Call, with retries, storing every call. None if the run stopped first."""
        key = self._seed_keys.get(arm.name) or f"{self._plan.seed} {arm.digest}"  # a trim adds an arm
        seed = attempt_seed(key, block.phase, case.id, block.repeat)
        # Named by numbers alone: a case's id may not be a safe path, and an arm's name must not show.
        artifacts = f"artifacts/{block.phase}-{block.number}-{seed:08x}"
        task = Task(
            input=case.input,
            seed=seed,
            timeout=self._plan.timeout,
            files=case.files,
            trigger_only=case.is_trigger,
            artifacts=f"{self._folder}/{artifacts}",
        )
        retries = 0
        while control.begin_call():
            started = time.perf_counter()
            try:
                reply = await subject_of(self._subjects, arm).call(task)
            finally:
                control.end_call()
            attempt = Attempt(
                phase=block.phase,
                case=case.id,
                arm=arm.name,
                repeat=block.repeat,
                block=block.number,
                seconds=time.perf_counter() - started if reply.seconds is None else reply.seconds,
                reply=replace(reply, output=self._redact(reply.output), error=self._hide(reply.error)),
                artifacts=artifacts if reply.has_artifacts else None,
            )
            control.record(attempt)
            wait = retry_wait(reply, retries) if retries < self._plan.retries else None
            if wait is None:
                # Graded as it was said, in case a made-up key is also an ordinary word.
                return replace(attempt, reply=replace(attempt.reply, output=reply.output))
            retries += 1
            await control.pause(wait)
        return None

    async def _grade(self, attempt: Attempt, case: Case, control: Control) -> None:
        artifacts = self._folder / attempt.artifacts if attempt.artifacts else None
        mark = await self._grader.grade(Submission(case=case, reply=attempt.reply, artifacts=artifacts))
        if mark.error or mark.note:
            mark = replace(mark, error=self._hide(mark.error), note=self._hide(mark.note))
        control.record(
            Grade(phase=attempt.phase, case=case.id, arm=attempt.arm, repeat=attempt.repeat, mark=mark)
        )

    def _hide(self, text: str | None) -> str | None:
        return text and self._redact(text.encode(errors="replace").decode())
