"""A report as one HTML file that works offline."""

from collections.abc import Sequence
from html import escape

from fairtrial.render.document import Section
from fairtrial.render.terminal import terminal


def page(report: object, sections: Sequence[Section]) -> str:
    return f'<!doctype html><meta charset="utf-8"><pre>{escape(terminal(sections, details=True))}</pre>\n'
