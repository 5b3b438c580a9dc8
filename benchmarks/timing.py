"""`fairtrial bench` beside hyperfine and GNU time, on real commands.

winners: how often each names a winner between a command and itself, with and without a changing load.
accuracy: the time and peak memory measured for the same command.
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from scipy.stats import ttest_ind
from simulation import share

import fairtrial

RUNS = 30
# Busy for a quarter of the time, in spells about as long as one of hyperfine's batches.
LOAD = """
import os, random, time
parent = os.getppid()
while os.getppid() == parent:
    until = time.monotonic() + random.uniform(0.02, 0.1)
    while time.monotonic() < until:
        pass
    time.sleep(random.uniform(0.06, 0.3))
"""


def hyperfine(*commands, runs=RUNS):
    options = ["-N", "--warmup", "2", "--runs", str(runs), "--style", "none", "--export-json", "times.json"]
    subprocess.run(["hyperfine", *options, *commands], check=True, capture_output=True)
    return json.loads(Path("times.json").read_text())["results"]


@contextlib.contextmanager
def changing_load(workers):
    children = [subprocess.Popen([sys.executable, "-S", "-c", LOAD]) for _ in range(workers)]
    try:
        yield
    finally:
        for child in children:
            child.kill()
            child.wait()


def printed_as_winner(first, second):
    """Whether hyperfine's "1.07 ± 0.05 times faster" leaves out 1."""
    ratio = max(first["mean"], second["mean"]) / min(first["mean"], second["mean"])
    return ratio - 1 > ratio * sum((each["stddev"] / each["mean"]) ** 2 for each in (first, second)) ** 0.5


def winners(comparisons):
    Path("sample").write_bytes(random.Random(0).randbytes(100_000))
    command = "cksum sample"
    for name, workers in (("no added load", 0), ("changing load", os.cpu_count())):
        verdict, interval, welch, printed, loads = [], [], [], [], []
        with changing_load(workers):
            for _ in range(comparisons):
                ours = fairtrial.bench(command, command, pairs=RUNS, shell=None).comparisons[0]
                verdict.append(ours.verdict in ("better", "worse"))
                interval.append(not ours.interval[0] <= 1 <= ours.interval[1])
                first, second = hyperfine(command, command)
                welch.append(ttest_ind(first["times"], second["times"], equal_var=False).pvalue < 0.05)
                printed.append(printed_as_winner(first, second))
                loads.append(os.getloadavg()[0])
        print(
            f"{name} (load average {statistics.mean(loads):.1f}), {comparisons} comparisons of {RUNS} runs each"
        )
        print(f"  fairtrial says faster or slower        {share(verdict)}")
        print(f"  fairtrial's interval leaves out 1      {share(interval)}")
        print(f"  hyperfine's times, by Welch's test     {share(welch)}")
        print(f"  hyperfine's ratio ± its spread         {share(printed)}", flush=True)


def gnu_time_peak(command):
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) * 1024


def accuracy(rounds):
    for command in ("/bin/true", "sleep 0.005"):
        ours, theirs = [], []
        for turn in range(rounds):
            for tool in ("fairtrial", "hyperfine")[:: 1 if turn % 2 else -1]:
                if tool == "fairtrial":
                    ours.append(fairtrial.bench(command, pairs=RUNS, shell=None).timing.arms[0].median)
                else:
                    theirs.append(hyperfine(command)[0]["median"])
        ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
        medians = " against ".join(f"{statistics.median(times) * 1e3:.3f} ms" for times in (ours, theirs))
        print(f"{command}: ×{ratio:.3f} of hyperfine -N ({medians}; load average {os.getloadavg()[0]:.1f})")
    ballast = b"x" * 300_000_000  # a large parent is what spoils a child's peak
    for command in (["/bin/true"], [sys.executable, "-S", "-c", "b'x'*50_000_000"]):
        quoted = " ".join(f'"{word}"' for word in command)
        peak = fairtrial.bench(quoted, pairs=5, shell=None).timing.arms[0].peak_bytes
        reference = statistics.median(gnu_time_peak(command) for _ in range(5))
        print(
            f"{Path(command[0]).name}: peak {peak / 1e6:.2f} MB against {reference / 1e6:.2f} MB from GNU time"
        )
    del ballast


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("winners", "accuracy"))
    parser.add_argument("--comparisons", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if options.part != "winners":
            accuracy(options.rounds)
        if options.part != "accuracy":
            winners(options.comparisons)
