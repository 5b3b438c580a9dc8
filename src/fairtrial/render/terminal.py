"""A document as terminal text."""

import io
import re
from collections.abc import Iterable, Iterator

from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fairtrial.render.document import Facts, Headline, Paragraph, Part, Section, Table

_STYLES = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow", "plain": "bold"}
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text whose control codes are shown instead of obeyed."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def terminal(
    sections: Iterable[Section], *, details: bool = False, width: int = 80, color: bool = False
) -> str:
    page = io.StringIO()
    console = Console(
        file=page,
        width=width,
        force_terminal=color,
        color_system="standard" if color else None,
        force_jupyter=False,
    )
    for section in sections:
        if section.parts and (details or not section.detail):
            if section.title and details:
                console.print(_text(section.title, "bold underline"))
            for part in section.parts:
                for drawn in _draw(part, details):
                    console.print(drawn)
            console.print()
    return "\n".join(line.rstrip() for line in page.getvalue().rstrip().split("\n")) + "\n"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style, overflow="fold")


def _draw(part: Part, details: bool) -> Iterator[RenderableType]:
    if isinstance(part, Paragraph):
        yield _text(part.text, "dim" if part.quiet else "")
    elif isinstance(part, Headline | Facts):
        grid = Grid.grid(padding=(0, 2))
        for label, text in [(part.word, part.text)] if isinstance(part, Headline) else part.items:
            grid.add_row(_text(label, _STYLES[part.tone]), _text(text))
        yield grid
    elif isinstance(part, Table):
        table = Grid(box=None, pad_edge=False, header_style="dim")
        for header, side in zip(part.headers, part.align, strict=True):
            table.add_column(_text(header), justify="left" if side == "l" else "right")
        shown = part.rows if details else part.rows[: part.brief]
        for row in shown:
            table.add_row(*map(_text, row))
        yield table
        if len(shown) < len(part.rows):
            yield _text(f"... and {len(part.rows) - len(shown):,} more; --details shows all.", "dim")
    else:
        yield from map(_text, part.lines)
