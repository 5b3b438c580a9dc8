"""Turning an answer into a score, or into the reason why there is none."""

from collections.abc import Iterable

import msgspec

from fairtrial.graders.fields import grade_fields
from fairtrial.graders.function import FunctionGrader
from fairtrial.graders.text import grade_text
from fairtrial.model.calls import Grader, Mark, Submission
from fairtrial.model.graders import Contains, Exact, GraderSpec, JsonFields, Number, PythonGrader, Regex
from fairtrial.model.plan import Plan
from fairtrial.system.functions import Functions


class PlanGrader:
    """Grades any case of a plan: the mean of the plan's graders and the case's own checks."""

    def __init__(self, plan: Plan, functions: Functions) -> None:
        self._plan = plan
        # Made now, so that a grader that cannot be loaded is found before any call is paid for.
        self._graders = {spec: make_grader(spec, functions) for spec in dict.fromkeys(_specs_in(plan))}

    async def grade(self, submission: Submission) -> Mark:
        if submission.case.is_trigger:
            return _grade_trigger(submission)
        specs = self._plan.graders_of(submission.case)
        marks = [_negated(await self._graders[spec].grade(submission), spec) for spec in specs]
        return marks[0] if len(marks) == 1 else _combined(specs, marks)


def make_grader(spec: GraderSpec, functions: Functions) -> Grader:
    if isinstance(spec, PythonGrader):
        return FunctionGrader(spec, functions)
    return _Check(spec)


class _Check:
    def __init__(self, spec: Exact | Contains | Regex | Number | JsonFields) -> None:
        self._spec = spec

    async def grade(self, submission: Submission) -> Mark:
        output, expected = submission.reply.output, submission.case.expected
        if isinstance(self._spec, JsonFields):
            return grade_fields(self._spec, output, expected)
        return grade_text(self._spec, output, expected)


def _specs_in(plan: Plan) -> Iterable[GraderSpec]:
    yield from plan.graders
    for cases in (plan.cases, *(arm.cases for arm in plan.arms)):
        for case in cases:
            yield from case.checks


def _grade_trigger(submission: Submission) -> Mark:
    used = submission.reply.skills
    if used is None:
        return Mark(error="the subject did not say which skills it used; report an empty list for none")
    return Mark(score=float(submission.case.triggered_by(used) == submission.case.should_trigger))


def _negated(mark: Mark, spec: GraderSpec) -> Mark:
    if not spec.negate or mark.score is None:
        return mark
    fields = {name: 1 - score for name, score in mark.fields.items()}
    return msgspec.structs.replace(mark, score=1 - mark.score, fields=fields)


def _combined(specs: tuple[GraderSpec, ...], marks: list[Mark]) -> Mark:
    scores = [mark.score for mark in marks if mark.score is not None]
    if len(scores) < len(marks):
        return Mark(error="; ".join(mark.error for mark in marks if mark.error))
    fields: dict[str, float] = {}
    for number, (spec, mark, score) in enumerate(zip(specs, marks, scores, strict=True), 1):
        fields |= mark.fields or {f"check {number} ({spec.__struct_config__.tag})": score}
    note = "; ".join(mark.note for mark in marks if mark.note)
    return Mark(score=sum(scores) / len(scores), fields=fields, note=note or None)
