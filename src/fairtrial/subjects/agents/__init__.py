"""Coding agents as subjects, each driven through its own headless CLI."""

from fairtrial.model.calls import Subject
from fairtrial.model.cases import Skill
from fairtrial.model.errors import bad_input
from fairtrial.model.subjects import AgentSpec
from fairtrial.subjects import Materials


def make_agent(spec: AgentSpec, skills: tuple[Skill, ...], materials: Materials) -> Subject:
    raise bad_input(spec.type, "this agent cannot be run yet", "Use another subject.")
