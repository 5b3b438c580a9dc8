"""A trial in files: a reader that gets half of the order numbers wrong, held to a band that it misses."""

import json

from support import write_plan

READER = """\
import json, pathlib

def read(text, seed):
    with (pathlib.Path(__file__).parent / "calls.log").open("a") as log:
        log.write(".")
    total, order = text.split()
    return json.dumps({"total": total, "order": order if int(total) % 2 else "?"}) + f" {seed}"
"""


def receipts(folder, **settings):
    (folder / "reader.py").write_text(READER)
    cases = [
        {"id": f"r{n}", "input": f"{n} PO{n}", "expected": {"total": n, "order": f"PO{n}"}} for n in range(8)
    ]
    usual = {
        "subject": {"type": "python", "function": "reader.py:read"},
        "graders": [{"type": "json"}],
        "gates": [{"min": 0.6}],
        "repeats": 2,
        "twin": False,
    }
    return write_plan(folder, cases, **usual | settings)


def edit(plan, **settings):
    plan.write_text(json.dumps(json.loads(plan.read_text()) | settings))


def calls(folder):
    log = folder / "calls.log"
    return len(log.read_text()) if log.exists() else 0
