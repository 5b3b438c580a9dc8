"""Tables of results: one row an attempt, or one row a case with a column for each arm."""

import unicodedata
from collections.abc import Sequence
from itertools import compress, repeat
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fairtrial.inputs.grids import Table, heading
from fairtrial.inputs.results.columns import (
    CRASH_WORDS,
    ERROR_WORDS,
    is_empty,
    meanings,
    read_column,
    vote,
)
from fairtrial.inputs.results.found import Choices, Results, scale_of, text
from fairtrial.inputs.results.numbers import Numbers, read_amounts
from fairtrial.inputs.results.repeats import repeat_numbers
from fairtrial.inputs.results.wide import stacked
from fairtrial.model.cases import Case
from fairtrial.model.report import Row
from fairtrial.model.wording import listing

_TOTALS = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "overall", "passrate"})
_OWN_PHASES = frozenset({"screen", "confirm", "trim", "warmup", "retried"})


def read_results_table(table: Table, path: Path, choices: Choices) -> Results:
    found = Results(path, "a table")
    if not table.lines or not table.columns:
        raise found.empty("it has no rows", "Add a header, and one row for each attempt.")
    columns = meanings(table, {**choices.columns, **({"score": choices.metric} if choices.metric else {})})
    benched = _is_own_timing(table)
    table = _attempts_only(table, columns, found)
    scores = None if benched else _score_column(table, columns, choices, found)
    if scores is None and "arm" not in columns and (long := stacked(table, columns, found)):
        (table, columns), scores = long, long[1]["score"]
    if scores is None and "seconds" in columns:
        found.measure = "timing"
    elif scores is None or "case" not in columns:
        raise found.empty(*_what_is_lacking(table, columns))
    found.rows = _rows(table, columns, scores, choices, found)
    return found


def _is_own_timing(table: Table) -> bool:
    """In the CSV that `bench` writes, a score says only that the command ran."""
    if not {"case", "phase", "cpu_seconds", "output_digest"} <= table.columns.keys():
        return False
    return "warmup" in table.columns["phase"] or set(table.columns["case"]) == {"all"}


def _what_is_lacking(table: Table, columns: dict[str, str]) -> tuple[str, str]:
    names = listing([name for name in table.columns if name], 8)
    if (
        "case" not in columns
        and "arm" in columns
        and len(set(table.columns[columns["arm"]])) == len(table.lines)
    ):
        return (
            f"it is a summary, with one row for each arm and no cases ({names})",
            "Export the rows behind it.",
        )
    lacking = "score" if "case" in columns else "case"
    return f"no column is the {lacking} (it has {names})", f"If one is, name it with --column {lacking}=NAME."


def _attempts_only(table: Table, columns: dict[str, str], found: Results) -> Table:
    """Without a spreadsheet's closing totals, or the retests in fairtrial's own CSV."""
    keep = len(table.lines)
    while keep > 1 and _is_footer(table, keep - 1):
        keep -= 1
    if keep < len(table.lines):
        found.note(
            f"{found.path.name} ends with totals or notes, from {table.unit} {table.lines[keep]}; they were left out."
        )
        table = table._replace(
            columns={n: c[:keep] for n, c in table.columns.items()}, lines=table.lines[:keep]
        )
    phases = table.columns.get(columns.get("phase", "\0"), [])
    if "screen" in phases and _OWN_PHASES.issuperset(phases):
        counted = [phase == "screen" for phase in phases]
        kept = {name: list(compress(cells, counted)) for name, cells in table.columns.items()}
        table = table._replace(columns=kept, lines=list(compress(table.lines, counted)))
    return table


def _is_footer(table: Table, row: int) -> bool:
    columns = list(table.columns.values())
    filled = [index for index, cells in enumerate(columns) if cells[row].strip()]
    if not filled:
        return False
    label = columns[filled[0]][row].strip()
    if heading(label[:20]) not in _TOTALS:
        return len(columns) > 2 and filled == [0] and " " in label
    # A case may be named "sum". Then it has rows above, or its cells are like theirs.
    like_others = [cells.index(cells[row]) < row for cells in columns]
    return not like_others[filled[0]] and like_others.count(False) > 1


def _score_column(table: Table, columns: dict[str, str], choices: Choices, found: Results) -> str | None:
    if choices.metric or "score" in choices.columns:
        return columns["score"]
    given = [
        columns[m]
        for m in ("passed", "score")
        if m in columns and any(map(str.strip, table.columns[columns[m]]))
    ]
    if (
        not given
        and "status" in columns
        and {vote(cell.strip()) for cell in set(table.columns[columns["status"]])} >= {0, 1}
    ):
        # Beside times and empty scores, a status is how a timed run ended.
        given = [] if "seconds" in columns and "score" in columns else [columns["status"]]
    if not given and "seconds" not in columns and ("passed" in columns or "score" in columns):
        raise found.empty("every score is empty", "Score the attempts first.")
    return found.choose(given, None) if given else None


def _rows(
    table: Table, columns: dict[str, str], scores: str | None, choices: Choices, found: Results
) -> list[Row]:
    size = len(table.lines)
    numeric = [columns[m] for m in ("seconds", "tokens", "cost") if m in columns]
    numbers = Numbers(table, [*numeric, *([scores] if scores else [])])

    cases = read_column(table, columns["case"], _name) if "case" in columns else ["run"] * size
    arms = read_column(table, columns["arm"], _name) if "arm" in columns else [""] * size
    found.arms = dict.fromkeys(arms)
    _refuse_look_alikes(table, arms, found)
    found.cases = _cases(table, columns, cases)
    values: list[float | None] = _scores(table, scores, numbers, choices, found) if scores else [None] * size
    statuses, errors = _statuses(table, columns, scores, values)
    fields = (cases, arms, repeat_numbers(table, columns, cases, arms), statuses, values, errors)
    uses = [
        read_amounts(table, columns[meaning], meaning, numbers) if meaning in columns else repeat(None)
        for meaning in ("seconds", "tokens", "cost", "interventions")
    ]
    return [
        Row(
            case=c,
            arm=a,
            repeat=r,
            status=status,
            score=score,
            error=error,
            seconds=s,
            tokens=t,
            cost_usd=usd,
            interventions=i,
        )
        for c, a, r, status, score, error, s, t, usd, i in zip(*fields, *uses, strict=False)
    ]


def _name(cell: str) -> str:
    if not cell:
        raise ValueError("is empty, and every row needs a name here", "Fill it in, or remove the row.")
    # macOS stores an accent apart from its letter, and the name is the same.
    cell = unicodedata.normalize("NFC", cell)
    # fairtrial's own CSV puts an apostrophe before what a spreadsheet would run.
    return cell[1:] if cell[0] == "'" and cell[1:2] in ("=", "+", "-", "@") else cell


def _refuse_look_alikes(table: Table, arms: list[str], found: Results) -> None:
    spellings: dict[str, str] = {}
    for arm in found.arms:
        first = spellings.setdefault(unicodedata.normalize("NFKC", arm).casefold().rstrip("."), arm)
        if first != arm:
            problem = f'the arms "{first}" and "{arm}" differ only in how they are typed'
            raise table.place(arms.index(arm)).error(problem, "Spell them alike, or rename one.")


def _cases(table: Table, columns: dict[str, str], ids: list[str]) -> dict[str, Case]:
    details: dict[str, dict[str, str]] = {}
    for meaning in ("kind", "group", "input", "expected"):
        known: dict[str, str] = {}
        cells = table.columns[columns[meaning]] if meaning in columns else []
        for case, cell in dict.fromkeys(zip(ids, cells, strict=False)):
            value = unicodedata.normalize("NFC", cell.strip())
            # Arms may word a case's input differently, but a case has one kind, group and key.
            if value and known.setdefault(case, value) != value and meaning != "input":
                row = list(zip(ids, cells, strict=True)).index((case, cell))
                problem = f'the case "{case}" has the {meaning} "{text(known[case])[:60]}" in an earlier row'
                raise table.place(row, columns[meaning]).error(problem, "Give different cases different ids.")
        if known:
            details[meaning] = known
    cases = {case: Case(id=case) for case in dict.fromkeys(ids)}
    for meaning, known in details.items():
        cases |= {case: replace(cases[case], **{meaning: text(value)}) for case, value in known.items()}
    return cases


def _scores(
    table: Table, column: str, numbers: Numbers, choices: Choices, found: Results
) -> list[float | None]:
    def read(cell: str) -> tuple[float | None, bool]:
        """The value, and whether it is already a share."""
        if cell.lower() in ERROR_WORDS or is_empty(cell):
            return None, True
        if cell not in ("0", "1") and (word := vote(cell)) is not None:
            return word, True
        try:
            value = numbers.read(cell.removesuffix("%"))
        except ValueError as error:
            if "not a number" not in error.args[0]:
                raise
            raise ValueError(
                "is not a score", "Write a number, pass, fail or error, or leave it empty."
            ) from None
        if value is not None and (value < 0 or (cell.endswith("%") and value > 100)):
            raise ValueError("is out of range", "Use scores from 0 to the full mark, where more is better.")
        return (value / 100, True) if value and cell.endswith("%") else (value, False)

    readings = read_column(table, column, read)
    distinct = set(readings)
    scale = scale_of((value for value, share in distinct if not share), choices, found)
    shares = {(value, share): value if share or value is None else value / scale for value, share in distinct}
    return list(map(shares.__getitem__, readings))


def _statuses(
    table: Table, columns: dict[str, str], scores: str | None, values: list[float | None]
) -> tuple[Sequence[Any], Sequence[Any]]:
    """Each row's status and error. It also sets the scores that follow from them."""
    statuses, errors = ["ok"] * len(values), list[str | None]([None]) * len(values)
    for column in dict.fromkeys(filter(None, (columns.get("status"), scores))):
        cells = table.columns[column]
        odd = {c: word for c in set(cells) if (word := c.strip().lower()) in ERROR_WORDS | CRASH_WORDS}
        # In fairtrial's own CSV, and only there, "failed" means a crash.
        if "phase" in columns and column != scores:
            odd["failed"] = "crashed"
        for row in [row for row, cell in enumerate(cells) if cell in odd] if odd else ():
            broke = odd[cells[row]] in ERROR_WORDS
            statuses[row], errors[row] = (
                "error" if broke else "failed",
                f'the table says "{cells[row].strip()}"',
            )
            values[row] = None if broke or not scores else 0.0
    for row, cell in enumerate(table.columns[columns["error"]] if "error" in columns else ()):
        if cell and not is_empty(cell.strip()) and cell.strip().lower() not in ("false", "0", "no"):
            errors[row] = text(cell)
            if scores and values[row] is None and statuses[row] == "ok" and "status" not in columns:
                statuses[row] = "error"
    return statuses, errors
