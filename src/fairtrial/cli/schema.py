"""The command that prints a JSON Schema."""

from typing import Annotated, Literal

import typer


def schema(name: Annotated[Literal["plan", "report"], typer.Argument(help="plan or report.")]) -> None:
    """Print the JSON Schema of a plan file or of a report.

    Example: fairtrial schema plan > plan.schema.json
    """
    from fairtrial.workflows import schemas

    print(schemas.schema(name), end="")
