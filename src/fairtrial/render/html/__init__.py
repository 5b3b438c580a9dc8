"""A report as one HTML file that works offline.

The words and pictures are drawn here, so they show without scripts. A script adds the grid of votes.
"""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from fairtrial.model.report import Report
from fairtrial.model.version import VERSION
from fairtrial.model.wording import count, dollars
from fairtrial.render.document import Headline, Section
from fairtrial.render.html.data import embedded_data
from fairtrial.render.html.pictures import pictures_of
from fairtrial.render.text import printable

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("text.js", "case.js", "grid.js", "page.js")
_EVIDENCE = {"smoke": "smoke trial", "single-run": "single run", "repeated": "repeated runs"}
# These pictures of the result come before its tables.
_FIRST = ("sweep", "ranking", "differences")
# These come after the grid of votes, whose first rows are the cases that moved.
_AFTER_THE_GRID = ("noise", "skills", "moved", "closing")


def page(result: object, sections: Sequence[Section]) -> str:
    report = result if isinstance(result, Report) else None
    shown = [section for section in sections if section.parts]
    lead = shown.pop(0) if shown and isinstance(shown[0].parts[0], Headline) else None
    if report and report.cases:
        # The grid takes the place of these two tables; one stays, folded, for readers without scripts.
        shown = [replace(s, detail=s.detail or s.key == "moved") for s in shown if s.key != "cases"]
    findings = [section for section in shown if section.key == "findings"]
    rest = [section for section in shown if section.detail or section.key in _AFTER_THE_GRID]
    results = [section for section in shown if section not in findings and section not in rest]
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    return _template().render(
        claim="" if report and report.timing else getattr(result, "claim", ""),
        lead=lead,
        badges=_badges(report) if report else [],
        findings=findings,
        results=sorted(results, key=lambda section: section.key not in _FIRST),
        rest=sorted(
            rest, key=lambda section: (section.key == "closing", section.detail and section.key != "noise")
        ),
        pictures=pictures_of(result, [section.key for section in shown]),
        has_cases=bool(report and report.cases),
        data=Markup(embedded_data(report)) if report and (report.cases or report.attempts) else None,
        style=Markup((_ASSETS / "page.css").read_text("utf-8")),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )


def _badges(report: Report) -> list[str]:
    badges = [count(len(report.cases), "case"), _EVIDENCE[report.evidence]] if report.cases else []
    if report.cost and report.cost.calls:
        badges.append(count(report.cost.calls, "run" if report.timing else "call"))
        if report.cost.total_usd:
            badges.append(dollars(report.cost.total_usd))
    if report.registered:
        badges.append("pre-registered")
    return badges if report.finished else [*badges, "unfinished"]


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["kind"] = lambda value: type(value).__name__
    return environment.get_template("page.html")
