"""A stand-in for a model. It copies the page faithfully, and has one real weakness."""

from decimal import Decimal

# It puts a difference of up to a cent a line down to rounding, so on a long invoice it misses small errors.
ROUNDING_PER_LINE = Decimal("0.01")


def read(page: str) -> dict[str, str]:
    # Noise garbles the labels, so values are found by their place.
    head, table, foot = (block.splitlines() for block in page.split("\n\n"))
    amounts = [Decimal(line.split()[-1]) for line in table[1:]]
    total = _value(foot[0])
    difference = Decimal(total) - sum(amounts)
    noticed = abs(difference) > ROUNDING_PER_LINE * len(amounts)
    return {
        "vendor": _value(head[1]),
        "invoice_number": _value(head[3]),
        "po_number": _value(head[4]),
        "date": _value(head[5]),
        "total": total,
        "discrepancy": str(difference) if noticed else "0.00",
    }


def _value(line: str) -> str:
    return line.partition(": ")[2]
