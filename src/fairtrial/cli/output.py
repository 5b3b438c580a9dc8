"""Printing a result, and the exit status that follows from it."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import typer

from fairtrial.model.report import Report
from fairtrial.render import Printable, for_terminal, format_report
from fairtrial.render.text import encoded, printable

_WIDEST = 120


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(
    result: Printable, format: str = "terminal", *, details: bool = False, stream: TextIO | None = None
) -> None:
    stream = stream or sys.stdout
    if format == "terminal":
        live = stream.isatty()
        color = live and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        width = min(shutil.get_terminal_size().columns, _WIDEST) if live else 80
        text = for_terminal(result, details=details, width=width, color=color)
        if live and text.count("\n") >= shutil.get_terminal_size().lines:
            # The answer comes first, so on a short screen it has scrolled away by now.
            text += "\n" + text.partition("\n\n")[0] + "\n" if "\n\n" in text else ""
        if live and (folder := getattr(result, "folder", None)) and Path(folder, "report.html").is_file():
            # Left for the terminal to wrap, so that it can be clicked or copied.
            text += f"\nTo explore or share: {printable(str(Path(folder, 'report.html')))}\n"
        data = encoded(text, stream.encoding or "utf-8")
    else:
        data = format_report(result, format, details=details).encode()
    stream.flush()
    stream.buffer.write(data)
    stream.flush()


def finish(
    result: Printable, format: str, details: bool = False, required: Sequence[str] | None = None
) -> None:
    """Print the result and exit with its status."""
    show(result, format, details=details)
    if blocking := [finding for finding in result.findings if finding.blocking]:
        if format != "terminal":
            say(f"fairtrial: {blocking[0].message}")
        raise typer.Exit(3)
    gate = result.timing.gate if isinstance(result, Report) and result.timing else None
    if gate and not gate.met:
        if format != "terminal":
            say(f"fairtrial: --fail-if-slower: {gate.text}.")
        raise typer.Exit(1)
    decision = result.decision if isinstance(result, Report) else None
    harmed = decision is not None and decision.outcome in ("block", "retire")
    # Harm may lie in the calls that were not made, so a job must not pass on part of a run.
    if isinstance(result, Report) and not result.finished and not harmed:
        say("fairtrial: the run has not finished. Run it again to resume.")
        raise typer.Exit(3)
    if decision is None:
        if required:
            say(
                "fairtrial: --require asks for an outcome, and this report has no decision. For timings, use --fail-if-slower."
            )
            raise typer.Exit(1)
        return
    if required and (decision.outcome not in required or decision.provisional):
        found = f"{decision.outcome}{' (provisional)' if decision.provisional else ''}"
        say(f"fairtrial: the outcome is {found}, and --require asks for {' or '.join(required)}.")
        raise typer.Exit(1)
    if harmed:
        raise typer.Exit(1)
