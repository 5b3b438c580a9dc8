"""Wide tables, with a column of scores for each arm."""

import re
from collections import Counter

from fairtrial.inputs.grids import Table, heading
from fairtrial.inputs.results.columns import ERROR_WORDS, is_empty, vote
from fairtrial.inputs.results.found import Results
from fairtrial.model.wording import listing

_NUMERIC = re.compile(r"[\d.,]*\d([eE][+-]?\d+)?\s*%?")
_REPEATED = re.compile(
    r"(.*?)[\s_.:/#-]*(?:(?<![a-z])(?:run|repeat|rep|trial|epoch)[\s_#-]*)(\d+)", re.IGNORECASE
)
# Columns that people work out from the arms' own, and the keys of a file of cases.
_NOT_ARMS = frozenset(
    {
        "",
        "diff",
        "difference",
        "delta",
        "change",
        "mean",
        "average",
        "avg",
        "total",
        "index",
        "row",
        "no",
        "n",
        "weight",
        "shouldtrigger",
        "critical",
        "answer",
        "difficulty",
        "level",
        "year",
    }
)


def stacked(table: Table, columns: dict[str, str], found: Results) -> tuple[Table, dict[str, str]] | None:
    """The same results with one row for each attempt, or None if no column holds scores."""
    case = columns.get("case", next(iter(table.columns)))
    kept = {
        meaning: name
        for meaning, name in columns.items()
        if meaning in ("repeat", "kind", "group", "input", "expected")
    }
    others = [name for name in table.columns if name != case and name not in columns.values()]
    arms = [name for name in others if heading(name) not in _NOT_ARMS and _holds_scores(table.columns[name])]
    if len(arms) < 2 or (case not in columns.values() and _holds_scores(table.columns[case])):
        return None
    if unread := [name for name in others if name and name not in arms]:
        found.note(f"In {found.path.name}, {listing(unread, 5)} did not count as arms.")
    # Columns such as "old run 2" are repeats of one arm.
    parts = [_REPEATED.fullmatch(name) for name in arms]
    names = [part[1] or "baseline" for part in parts if part] if all(parts) and "repeat" not in kept else arms
    size = len(table.lines)
    long = {name: table.columns[name] * len(arms) for name in (case, *kept.values())}
    added = {"arm": "column", "score": f"one of {listing(arms)}"}
    long["column"] = [name for name in names for _ in range(size)]
    long[added["score"]] = [cell for arm in arms for cell in table.columns[arm]]
    if names is not arms:
        added["repeat"], long["repeat"] = "repeat", [part[2] for part in parts if part for _ in range(size)]
    return table._replace(columns=long, lines=list(table.lines) * len(arms)), {"case": case, **kept, **added}


def _holds_scores(cells: list[str]) -> bool:
    """Mostly, so that a stray word is reported with its line instead of losing the arm."""
    filled = {cell: times for cell, times in Counter(map(str.strip, cells)).items() if not is_empty(cell)}
    scores = sum(
        times
        for cell, times in filled.items()
        if _NUMERIC.fullmatch(cell) or vote(cell) is not None or cell.lower() in ERROR_WORDS
    )
    return 2 * scores > sum(filled.values())
