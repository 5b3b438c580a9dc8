"""Records into raw rows: each attempt joined with its grade."""

import hashlib
from collections.abc import Iterable

from fairtrial.model.calls import Mark
from fairtrial.model.records import Attempt, Grade, Observation, Record, Slot
from fairtrial.model.report import Row

# Rows stay small so that a large report still opens; the records keep the whole answer.
OUTPUT_SHOWN = 4000
_UNGRADED = Mark()


def split_records(records: Iterable[Record]) -> tuple[list[Row], list[Observation]]:
    attempts: list[tuple[Slot, Attempt]] = []
    last: dict[Slot, int] = {}
    marks: dict[Slot, list[Mark]] = {}
    observations: list[Observation] = []
    for record in records:
        if isinstance(record, Attempt):
            slot = record.slot
            last[slot] = len(attempts)
            attempts.append((slot, record))
        elif isinstance(record, Grade):
            marks.setdefault(record.slot, []).append(record.mark)
        else:
            observations.append(record)
    rows = []
    for index, (slot, attempt) in enumerate(attempts):
        counts = last[slot] == index
        rows.append(_row(attempt, marks.get(slot, []) if counts else [], counts))
    return rows, observations


def _row(attempt: Attempt, marks: list[Mark], counts: bool) -> Row:
    reply, mark = attempt.reply, marks[-1] if marks else _UNGRADED
    paid = [earlier.cost_usd for earlier in marks if earlier.paid]
    answered = reply.status == "ok"
    return Row(
        case=attempt.case,
        arm=attempt.arm,
        repeat=attempt.repeat,
        block=attempt.block,
        phase=attempt.phase if counts else "retried",
        status=reply.status,
        # A crash is a fail whatever the case asks for, and an outage is no result at all.
        score=mark.score if answered else 0.0 if reply.status == "failed" else None,
        seconds=attempt.seconds,
        tokens=reply.usage.total if reply.usage else None,
        cost_usd=reply.cost_usd,
        usage=reply.usage,
        cpu_seconds=reply.cpu_seconds,
        peak_bytes=reply.peak_bytes,
        interventions=reply.interventions,
        skills=reply.skills,
        model=reply.model,
        agent_version=reply.agent_version,
        truncated=reply.truncated,
        output=reply.output[:OUTPUT_SHOWN],
        output_digest=hashlib.sha256(reply.output.encode()).hexdigest()[:16] if answered else None,
        error=reply.error or mark.error,
        fields=mark.fields or None,
        note=mark.note,
        judging=mark.judging,
        grading_calls=len(paid),
        grading_cost_usd=sum(cost or 0 for cost in paid) if paid and None not in paid else None,
        artifacts=attempt.artifacts,
    )
