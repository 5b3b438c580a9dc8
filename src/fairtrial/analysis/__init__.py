"""(plan, records) -> Report, with no clock, file, network or unseeded randomness."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from fairtrial.analysis import checks
from fairtrial.analysis.agents import agent_findings, agent_limits, agent_results
from fairtrial.analysis.arms import arm_result, gate_results, slices, trial_cost
from fairtrial.analysis.audit import audit_report, with_audit
from fairtrial.analysis.breakdown import with_breakdown
from fairtrial.analysis.cases import case_results
from fairtrial.analysis.decision import Contest, decide
from fairtrial.analysis.economy import economy
from fairtrial.analysis.headroom import saturated
from fairtrial.analysis.judging import judge_findings, judge_result
from fairtrial.analysis.ledger import Ledger
from fairtrial.analysis.limits import plan_limits, score_limits
from fairtrial.analysis.noise import noise_floor
from fairtrial.analysis.ranking import ranking
from fairtrial.analysis.resources import compare_resources
from fairtrial.analysis.retests import Retests
from fairtrial.analysis.rows import split_records
from fairtrial.analysis.scores import compare_scores, side_comparisons
from fairtrial.analysis.standing import current_findings, with_standing
from fairtrial.analysis.stopping import course_limits, extension_findings, looks_of
from fairtrial.analysis.sweep import with_sweep
from fairtrial.analysis.timing import with_timings
from fairtrial.analysis.triggers import cut_short, dead_instrument, skill_results
from fairtrial.analysis.trim import with_trim
from fairtrial.model.plan import Plan
from fairtrial.model.records import Limit, Observation, Record, Started, Stopped
from fairtrial.model.report import Decision, Evidence, Report, Row
from fairtrial.stats.normal import FEWEST_UNITS


def analyse(plan: Plan, records: Iterable[Record]) -> Report:
    return analyse_rows(plan, *split_records(records))


def analyse_rows(plan: Plan, rows: Sequence[Row], observations: Sequence[Observation]) -> Report:
    """A report holds all three arguments, so it can be recomputed from itself."""
    if not plan.arms:
        return audit_report(plan, observations)
    return with_standing(assess(Ledger(plan, rows), observations)[0], analyse_rows)


def assess(ledger: Ledger, observations: Sequence[Observation]) -> tuple[Report, Contest | None]:
    """The report, and the facts behind its decision, which the runner needs to choose further attempts."""
    plan = ledger.plan
    last = next((seen for seen in reversed(observations) if isinstance(seen, Started | Stopped)), None)
    stop = last if isinstance(last, Stopped) else None
    noted = current_findings(observations)
    report = Report(
        claim=plan.claim,
        evidence=_evidence(ledger),
        finished=last is None or (stop is not None and stop.reason == "finished"),
        findings=tuple(dict.fromkeys([*noted, *agent_findings(ledger.all_rows, observations)])),
        agents=agent_results(ledger.all_rows, observations),
        limits=tuple(
            dict.fromkeys(
                [
                    *plan_limits(plan),
                    *agent_limits(observations),
                    *course_limits(plan),
                    *(o.text for o in observations if isinstance(o, Limit)),
                ]
            )
        ),
        cost=trial_cost(ledger.all_rows),
        plan=plan,
        observations=tuple(observations),
        attempts=tuple(ledger.all_rows),
    )
    if plan.measure == "timing":
        return with_timings(report, ledger, stop), None
    contest = None
    # A trial that was stopped before its first call has nothing to score.
    if not (stop and stop.reason == "blocked" and not ledger.all_rows):
        report, contest = _with_scores(report, ledger, stop)
        report = replace(report, findings=(*report.findings, *saturated(report)))
    report = with_audit(report, ledger)
    report = replace(
        report, findings=tuple(sorted(report.findings, key=lambda finding: not finding.blocking))
    )
    outcome, reason = decide(report, contest)
    if outcome in ("keep", "delete"):  # however wide the interval is, it was narrow enough
        report = replace(report, findings=tuple(f for f in report.findings if f.code != "underpowered"))
    provisional = report.evidence != "repeated" and outcome != "invalid"
    report = replace(report, decision=Decision(outcome=outcome, reason=reason, provisional=provisional))
    return with_sweep(with_trim(with_breakdown(report, ledger), ledger), ledger), contest


def _with_scores(report: Report, ledger: Ledger, stop: Stopped | None) -> tuple[Report, Contest | None]:
    baseline, candidate = ledger.baseline, ledger.candidate
    arms, noise = tuple(map(arm_result, ledger.arms)), noise_floor(ledger)
    findings = [*report.findings, *checks.missing_attempts(ledger, stop), *checks.all_failed(ledger)]
    findings += [*dead_instrument(ledger), *checks.repeat_checks(ledger), *checks.answer_checks(ledger)]
    findings += [*cut_short(ledger), *extension_findings(ledger)]
    judge = judge_result(ledger)
    findings += judge_findings(judge)
    if report.cost:
        findings += checks.unpriced_budget(ledger, report.cost)
    comparisons, contest = side_comparisons(ledger), None
    if candidate and (main := compare_scores(ledger, baseline, candidate)):
        uses = compare_resources(ledger, baseline, candidate)
        spending = economy(ledger.plan, baseline.arm, candidate.arm, uses, arms)
        contest = Contest(main, Retests(ledger, candidate), spending, ledger)
        comparisons = [main, *comparisons, *uses]
        findings += [
            *checks.hidden_flips(ledger, main, noise, contest.retests),
            *checks.underpowered(ledger, main),
        ]
    report = replace(
        report,
        findings=tuple(findings),
        limits=(*report.limits, *score_limits(ledger, arms, contest.comparison if contest else None)),
        arms=arms,
        comparisons=tuple(comparisons),
        looks=looks_of(ledger, contest.comparison if contest else None, report.finished),
        ranking=ranking(ledger),
        noise=noise,
        judge=judge,
        kinds=slices(ledger, ledger.kinds),
        skills=skill_results(ledger),
        gates=gate_results(ledger, arms),
        cases=case_results(ledger, contest.retests if contest else None),
    )
    return report, contest


def _evidence(ledger: Ledger) -> Evidence:
    compared = (arm.votes + arm.gaps for arm in (ledger.baseline, ledger.candidate or ledger.baseline))
    repeats = np.minimum(*compared)
    if np.count_nonzero(repeats) < FEWEST_UNITS:
        return "smoke"
    # A planned look answers for the trial that was planned, however early it came.
    if ledger.course.is_interim and ledger.plan.repeats > 1:
        return "repeated"
    return "single-run" if np.median(repeats[repeats > 0]) < 2 else "repeated"
