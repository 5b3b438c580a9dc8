"""Reports as text. Nothing here calculates."""

import msgspec

from fairtrial.model.curve import Curve
from fairtrial.model.errors import bad_input
from fairtrial.model.preview import Preview
from fairtrial.model.report import Report
from fairtrial.model.verification import Verification
from fairtrial.render.sections import sections_of

Printable = Report | Preview | Verification | Curve


def format_report(report: Printable, format: str = "terminal", *, details: bool = False) -> str:
    """A report in one of the formats of `--format`. `details` lifts the limits on length."""
    if format == "json":
        return msgspec.json.encode(report).decode() + "\n"
    if format == "terminal":
        return for_terminal(report, details=details)
    if format == "markdown":
        from fairtrial.render.markdown import MOST_BYTES, markdown

        sections = sections_of(report)
        # Raw times travel with their summary, as long as a comment can hold them.
        if not details and isinstance(report, Report) and report.timing:
            whole = markdown(sections, details=True)
            if len(whole.encode()) <= MOST_BYTES:
                return whole
        return markdown(sections, details=details)
    if format == "html":
        from fairtrial.render.html import page

        return page(report, sections_of(report))
    if format == "junit":
        from fairtrial.render.junit import junit

        return junit(report, sections_of(report), report.findings)
    if format == "csv":
        from fairtrial.render.spreadsheet import attempts_csv, sections_csv

        if isinstance(report, Report) and report.attempts:
            return attempts_csv(report.attempts)
        return sections_csv(sections_of(report))
    raise bad_input(format, "this is not a format", "Use terminal, json, markdown, html, junit or csv.")


def for_terminal(report: Printable, *, details: bool, width: int = 80, color: bool = False) -> str:
    from fairtrial.render.terminal import terminal

    return terminal(sections_of(report), details=details, width=width, color=color)
