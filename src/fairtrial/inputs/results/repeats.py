"""Numbering a table's repeats, and telling them from rows that were pasted twice."""

import re
from collections import Counter

import numpy as np

from fairtrial.inputs.grids import Table
from fairtrial.inputs.results.columns import read_column


def repeat_numbers(table: Table, columns: dict[str, str], cases: list[str], arms: list[str]) -> list[int]:
    if "repeat" not in columns:
        return _counted(table, cases, arms, timed="seconds" in columns and "case" not in columns)
    labels = [*dict.fromkeys(cell.strip() for cell in dict.fromkeys(table.columns[columns["repeat"]]))]
    whole = all(re.fullmatch(r"[0-9]{1,9}(\.0+)?", label) for label in labels)
    order = sorted(labels, key=lambda label: (len(label), label))
    numbers = {label: int(float(label)) if whole else number for number, label in enumerate(order, 1)}
    repeats = read_column(table, columns["repeat"], numbers.__getitem__)
    hashes = np.sort(np.fromiter(map(hash, zip(cases, arms, repeats, strict=True)), np.int64, len(cases)))
    if (hashes[1:] == hashes[:-1]).any():
        first: dict[tuple[str, str, int], int] = {}
        for row, key in enumerate(zip(cases, arms, repeats, strict=True)):
            if first.setdefault(key, row) != row:
                problem = f'this repeat of "{key[0]}"{f" by {key[1]}" if key[1] else ""} is already on {table.unit} {table.lines[first[key]]}'
                raise table.place(row).error(
                    problem, "Remove one, or name the column that tells them apart with --column arm=NAME."
                )
    return repeats


def _counted(table: Table, cases: list[str], arms: list[str], *, timed: bool) -> list[int]:
    """Without a column of repeats, rows that recur are repeats only if that is the table's habit."""
    counts: Counter[tuple[str, str]] = Counter()
    repeats = []
    for key in zip(cases, arms, strict=True):
        counts[key] += 1
        repeats.append(counts[key])
    recurring = sum(times > 1 for times in counts.values())
    if recurring and not timed and 2 * recurring < len(counts):
        row = repeats.index(2)
        first = list(zip(cases, arms, strict=True)).index((cases[row], arms[row]))
        problem = (
            f'"{cases[row]}" is already on {table.unit} {table.lines[first]}, and most cases have one row'
        )
        raise table.place(row).error(
            problem, 'Remove one, or number the attempts in a column named "repeat".'
        )
    return repeats
