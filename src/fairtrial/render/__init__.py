"""Reports as text. Nothing here calculates."""

import msgspec

from fairtrial.model.errors import bad_input
from fairtrial.model.preview import Preview
from fairtrial.model.report import Report
from fairtrial.render.sections import sections_of

Printable = Report | Preview


def format_report(report: Printable, format: str = "terminal", *, details: bool = False) -> str:
    """A report in one of the formats of `--format`. `details` makes the terminal's form complete."""
    if format == "json":
        return msgspec.json.encode(report).decode() + "\n"
    if format == "terminal":
        return for_terminal(report, details=details)
    raise bad_input(format, "this is not a format", "Use terminal or json.")


def for_terminal(report: Printable, *, details: bool, width: int = 80, color: bool = False) -> str:
    from fairtrial.render.terminal import terminal

    return terminal(sections_of(report), details=details, width=width, color=color)
