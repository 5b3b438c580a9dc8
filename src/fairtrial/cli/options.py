"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    terminal = "terminal"
    json = "json"
    markdown = "markdown"
    html = "html"
    junit = "junit"
    csv = "csv"


class Required(StrEnum):
    keep = "keep"
    trim = "trim"
    delete = "delete"
    measured = "measured"
    inconclusive = "inconclusive"
    block = "block"
    retire = "retire"


FormatOption = Annotated[
    Format,
    typer.Option(
        "--format", "-f", metavar="FORMAT", help="terminal, json, markdown, html, junit or csv, on stdout."
    ),
]
DetailsOption = Annotated[bool, typer.Option("--details", help="Show every case, skill and figure.")]
OutOption = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="The run folder. By default a new one in fairtrial-runs."),
]
RequireOption = Annotated[
    list[Required] | None,
    typer.Option(
        "--require",
        metavar="OUTCOME",
        help="Exit 1 unless this is the outcome, such as keep, and it is not provisional. Repeatable.",
    ),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before a paid run.")]
