"""Turning an answer into a score, or into the reason why there is none."""

from fairtrial.graders.plan import PlanGrader, make_grader

__all__ = ["PlanGrader", "make_grader"]
