"""`report`: the report of a run folder, computed afresh from its records."""

from pathlib import Path

from msgspec.structs import replace

from fairtrial.analysis import analyse
from fairtrial.model.errors import bad_input
from fairtrial.model.records import Attempt
from fairtrial.model.report import Report
from fairtrial.model.variants import all_arms
from fairtrial.store.reading import RECORDS_FILE, read_records, read_stored_plan
from fairtrial.workflows.loading import PathName


def report(folder: PathName) -> Report:
    """Recompute a run's report. It makes no calls, and works on a run that is unfinished or was moved."""
    folder = Path(folder)
    plan, records = read_stored_plan(folder), list(read_records(folder))
    cases, arms = {case.id for case in plan.cases}, {arm.name for arm in all_arms(plan, records)}
    for record in records:
        if isinstance(record, Attempt) and (record.case not in cases or record.arm not in arms):
            problem = f'the attempt of "{record.arm}" at "{record.case}" is not in the plan'
            raise bad_input(folder / RECORDS_FILE, problem, "Restore the folder's own plan.json and records.")
    return replace(analyse(plan, records), folder=str(folder))
