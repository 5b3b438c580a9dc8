"""The command line. Each command is one workflow and one render.

Commands import their workflow when they run, so that --help stays quick.
"""

import gc
import sys
from typing import Annotated

import typer

from fairtrial.cli import auditing, curve, registering, results, schema, skills, timing, trials
from fairtrial.cli.helptext import PlainHelp
from fairtrial.cli.streams import steady_streams
from fairtrial.model.errors import FairtrialError
from fairtrial.model.version import VERSION

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class _Bench(PlainHelp, timing.BenchCommand):
    pass


for command in (
    trials.demo,
    trials.init,
    trials.check,
    registering.register,
    trials.run,
    skills.skill,
    timing.bench,
    results.compare,
    trials.report,
    registering.regrade,
    results.verify,
    auditing.audit,
    auditing.generate,
    auditing.transform,
    auditing.sweep,
    curve.curve,
    schema.schema,
):
    app.command(cls=_Bench if command is timing.bench else PlainHelp)(command)
# Left to itself, the list of commands cuts a long summary short instead of wrapping it.
for entry in app.registered_commands:
    entry.short_help = (entry.callback.__doc__ or "").partition("\n")[0]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fairtrial {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Tell whether a change to a skill, prompt, model or command helped, hurt or did nothing.

    Example: fairtrial demo
    """


def main() -> None:
    # A run keeps every record and makes few cycles, so frequent collections only walk the same objects again.
    gc.set_threshold(100_000, 20, 100)
    try:
        with steady_streams():
            app(prog_name="fairtrial")
    except FairtrialError as error:
        from fairtrial.cli.output import say

        say(f"fairtrial: {error}")
        sys.exit(error.exit_status)
    finally:
        gc.freeze()  # or the interpreter walks them all again on its way out
