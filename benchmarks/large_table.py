"""A table of 1,000,000 attempts: `compare` against csv.DictReader, and its peak memory.

Run: python benchmarks/large_table.py [ROUNDS]
"""

import csv
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ATTEMPTS, REPEATS = 1_000_000, 5
# Arms, and whether each row also has seconds and tokens.
SHAPES = ((2, False), (2, True), (20, False))


def write_table(path: Path, arms: int, timed: bool) -> None:
    import numpy as np

    rng = np.random.default_rng(1)
    rates = rng.beta(0.4, 0.15, ATTEMPTS // arms // REPEATS)
    with path.open("w") as file:
        file.write("case,arm,repeat,passed" + ",seconds,tokens" * timed + "\n")
        for arm in range(arms):
            for repeat in range(1, REPEATS + 1):
                votes = (rng.random(len(rates)) < rates * (1 - 0.01 * arm)).astype(int).tolist()
                seconds, tokens = rng.lognormal(3, 1, len(rates)), rng.integers(500, 50_000, len(rates))
                for case, (vote, spent, used) in enumerate(
                    zip(votes, seconds.tolist(), tokens.tolist(), strict=True)
                ):
                    file.write(
                        f"case-{case},arm-{arm},{repeat},{vote}" + f",{spent:.3f},{used}" * timed + "\n"
                    )


def measure(reader: str, path: str) -> None:
    """In a process of its own. The time of `compare` includes importing it."""
    start = time.process_time()
    if reader == "csv":
        with Path(path).open(newline="") as file:
            rows = sum(1 for _ in csv.DictReader(file))
    else:
        import fairtrial

        rows = len(fairtrial.compare(path).attempts)
    assert rows == ATTEMPTS
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([time.process_time() - start, peak]))


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "attempts.csv")
        for arms, timed in SHAPES:
            write_table(path, arms, timed)
            runs: dict[str, list[list[float]]] = {"csv": [], "compare": []}
            for turn in range(rounds):
                for reader in sorted(runs, reverse=turn % 2 == 1):
                    done = subprocess.run(
                        [sys.executable, __file__, reader, path], capture_output=True, check=True
                    )
                    runs[reader].append(json.loads(done.stdout))
            reading, comparing = (statistics.median(run[0] for run in runs[name]) for name in runs)
            print(
                f"{arms} arms{', with seconds and tokens' * timed}: {comparing:.2f} s against {reading:.2f} s of CPU, "
                f"{comparing / reading:.1f} times (target 5); "
                f"peak {max(run[1] for run in runs['compare']) / 1e9:.2f} GB (target 1.5)"
            )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(*sys.argv[1:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 3)
