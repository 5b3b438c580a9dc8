"""Free checks before a run. What they observe becomes records."""

from collections.abc import Mapping

from fairtrial.model.calls import Grader, Subject
from fairtrial.model.plan import Plan
from fairtrial.model.records import Observation
from fairtrial.model.subjects import Agent
from fairtrial.preflight.arms import check_arms, check_skill_names
from fairtrial.preflight.cases import audit_plan
from fairtrial.preflight.dials import several_dials
from fairtrial.preflight.skills import check_skills
from fairtrial.preflight.timing import timing_limits
from fairtrial.preflight.verifiers import verifier_limits
from fairtrial.system.functions import Functions


async def preflight(
    plan: Plan, subjects: Mapping[str, Subject], grader: Grader, functions: Functions
) -> list[Observation]:
    if plan.measure == "timing":
        return [*timing_limits(plan)]
    return [
        *check_arms(plan),
        *check_skill_names(plan),
        *verifier_limits(plan),
        *check_skills(plan),
        *several_dials(plan),
        *await audit_plan(plan, functions),
        *await _probe(plan, subjects),
    ]


async def _probe(plan: Plan, subjects: Mapping[str, Subject]) -> list[Observation]:
    if not any(isinstance(arm.subject, Agent) for arm in plan.arms):
        return []
    # Imported here, since it brings in an HTTP server.
    from fairtrial.preflight.agents import probe_agents

    return await probe_agents(plan, subjects)
