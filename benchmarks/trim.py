"""How often --ablate trims rightly and wrongly, over whole simulated trials.

Usage: python benchmarks/trim.py [TRIALS]
"""

import random
import sys
import tempfile
from pathlib import Path
from statistics import mean

import fairtrial

CASES = 24
SKILL = f"---\ndescription: Adds up invoices.\n---\n## Method\nMETHOD\n## Hint\nHINT {'text ' * 40}\n## History\nOld.\n"
# The pass rate with the whole skill, what leaving out the hint takes from it, and the margin.
SCENARIOS = ((0.99, 0, 0.05), (0.99, 0.05, 0.05), (0.9, 0, 0.05), (0.9, 0, 0.1), (0.9, 0.1, 0.1))


async def subject(text: str, skills: list[dict[str, str]], seed: int, rate: float, worth: float) -> str:
    body = "".join(skill["body"] for skill in skills)
    chance = (rate if "METHOD" in body else 0.3) - worth * ("HINT" not in body)
    return "yes" if random.Random(seed).random() < chance else "no"


def trial(seed: int, rate: float, worth: float, margin: float) -> fairtrial.Report:
    with tempfile.TemporaryDirectory() as folder:
        skill = Path(folder, "totals")
        skill.mkdir()
        (skill / "SKILL.md").write_text(SKILL)
        plan = {
            "claim": "The skill gets invoice totals right.",
            "cases": [{"input": f"invoice {n}", "expected": "yes"} for n in range(CASES)],
            "graders": [{"type": "exact"}],
            "subject": {"type": "python", "function": subject, "params": {"rate": rate, "worth": worth}},
            "arms": {"baseline": {}, "candidate": {"skills": str(skill)}},
            "ablate": True,
            "margin": margin,
            "seed": seed,
        }
        return fairtrial.run(plan, Path(folder, "run"))


def main(trials: int) -> None:
    print(f"{'':34}{'trim':>6}{'hint cut':>10}{'method cut':>12}{'fresh calls':>13}")
    for rate, worth, margin in SCENARIOS:
        name = f"rate {rate}, hint {worth}, margin {margin}"
        cuts, calls = [], []
        for seed in range(trials):
            report = trial(seed, rate, worth, margin)
            calls.append(sum(row.phase == "trim" for row in report.attempts))
            if report.satisfies("trim") and report.trim and report.trim.suggestion:
                cuts.append(report.trim.suggestion.left_out)
        hint, method = (sum(title in cut for cut in cuts) / trials for title in ("Hint", "Method"))
        print(f"{name:34}{len(cuts) / trials:6.0%}{hint:10.1%}{method:12.1%}{mean(calls):13.0f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 150)
