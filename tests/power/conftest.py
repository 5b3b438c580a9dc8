import pytest
from support import write_plan

SUBJECT = '''
from pathlib import Path

import fairtrial


def answer(text, fails=(), flaky=(), label=""):
    """Fails the cases in `fails`, and those in `flaky` on every second call."""
    log = Path(__file__).with_name("calls.log")
    line = f"{label} {text}\\n"
    before = log.read_text().count(line) if int(text) in flaky and log.exists() else 0
    with log.open("a") as file:
        file.write(line)
    wrong = int(text) in fails or before % 2
    return fairtrial.Answer(output=f"{'no' if wrong else 'yes'} {log.stat().st_size}", cost_usd=0.01)
'''


@pytest.fixture
def planned(tmp_path):
    """Write a plan whose arms fail the given cases."""
    (tmp_path / "subject.py").write_text(SUBJECT)

    def write(cases=12, baseline=(), candidate=(), flaky=(), case=lambda index: {}, **settings):
        bank = [{"id": f"c{i}", "input": str(i), "expected": "yes", **case(i)} for i in range(cases)]
        arms = {
            name: {"params": {"fails": list(fails), "flaky": list(flaky), "label": name}}
            for name, fails in (("baseline", baseline), ("candidate", candidate))
        }
        subject = {"type": "python", "function": "subject.py:answer"}
        settings = {"graders": [{"type": "contains"}], "seed": 1, "concurrency": 1, **settings}
        return write_plan(tmp_path, bank, subject=subject, arms=arms, **settings)

    return write


@pytest.fixture
def calls(tmp_path):
    return lambda: len((tmp_path / "calls.log").read_text().splitlines())
