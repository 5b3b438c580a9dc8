"""The audit of 100,000 two-kilobyte invoices, 43% of them damaged, against `json.loads` on the same lines.

    python benchmarks/audit.py [DOCUMENTS]

The audit is timed from the file's name to the finished report: reading, matching six fields a document, and the
nearest text for every lost value. `json.loads` is given the lines already in memory, and its results are dropped.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import fairtrial
from fairtrial.generators.invoices import QUOTED
from fairtrial.generators.lookalikes import SWAPS

DAMAGED, ROUNDS, DISTINCT_BODIES = 0.43, 5, 2_000
MOST_RATIO, MOST_GROWTH = 10, 12


def documents(count: int) -> list[str]:
    """Generated invoices, each with numbers of its own. In 43%, one field, taken in turn, has a look-alike."""
    bodies, random, lines = fairtrial.generate(count=DISTINCT_BODIES, lines=35), Random(0), []
    for index in range(count):
        body = bodies[index % len(bodies)]
        page, key = body["input"], dict(body["expected"])
        fresh = {
            "invoice_number": f"INV-{random.randrange(10**5, 10**6)}",
            "po_number": f"PO-{random.randrange(10**5, 10**6)}",
            "total": f"{random.randrange(10**4, 10**5)}.{random.randrange(100):02}",
        }
        for field, value in fresh.items():
            page, key[field] = page.replace(key[field], value), value
        if index % 100 < DAMAGED * 100:
            value = key[QUOTED[index % len(QUOTED)]]
            at = random.choice([place for place, character in enumerate(value) if character in SWAPS])
            page = page.replace(value, value[:at] + SWAPS[value[at]][0] + value[at + 1 :])
        lines.append(json.dumps({"id": f"invoice-{index}", "input": page, "expected": key}))
    return lines


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(count: int) -> int:
    lines = documents(count)

    def parse() -> None:
        for line in lines:
            json.loads(line)

    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.jsonl"), Path(folder, "small.jsonl")
        for path, part in ((large, lines), (small, lines[: count // 10])):
            with path.open("w") as file:
                file.writelines(line + "\n" for line in part)
        audit = fairtrial.audit(large).audit
        assert audit and audit.share == DAMAGED and all(flag.nearest for flag in audit.flags)
        del audit
        rounds = [
            (seconds(parse), seconds(lambda: fairtrial.audit(large)), seconds(lambda: fairtrial.audit(small)))
            for _ in range(ROUNDS)
        ]
    ratios = [whole / parsed for parsed, whole, _ in rounds]
    growths = [whole / tenth for _, whole, tenth in rounds]
    size = statistics.mean(len(json.loads(line)["input"]) for line in lines[:DISTINCT_BODIES])
    parsed, whole, _ = map(statistics.median, zip(*rounds, strict=True))
    print(f"{count:,} documents of {size:,.0f} bytes: json.loads {parsed:.2f} s, audit {whole:.2f} s of CPU")
    for name, values, target in (
        ("audit / json.loads", ratios, MOST_RATIO),
        ("ten times the input", growths, MOST_GROWTH),
    ):
        print(
            f"{name}: {statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f}); target {target}"
        )
    return int(statistics.median(ratios) > MOST_RATIO or statistics.median(growths) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000))
