"""Reading numbers as people and models write them."""

import re
from decimal import Decimal

_NUMBER = re.compile(
    r"""(?P<sign>(?<![\w)])[-−][$€£¥]?)?
        (?P<digits>\d{1,3}(?:[\u00a0\u202f']\d{3})+(?:[.,]\d+)? | \d+(?:[.,]\d+)* | (?<![\w.])\.\d+)
        (?P<exponent>[eE][-+]?\d{1,3}\b)?""",
    re.VERBOSE | re.ASCII,
)
# Models write sums in LaTeX, and more so under a prompt that asks for working.
_UNMARKED = {"{,}": ",", ",\\!": ",", "\\,": "\u202f", "\u2009": "\u202f", "\\$": "$"}
_LATEX = re.compile("|".join(map(re.escape, _UNMARKED)))
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}")


def last_number(text: str) -> Decimal | None:
    """Working comes before the result, so the last number is taken as the answer."""
    matches = list(_NUMBER.finditer(_LATEX.sub(lambda mark: _UNMARKED[mark[0]], text)))
    return _value(matches[-1]) if matches else None


def only_number(text: str) -> Decimal | None:
    """The number, if the text is nothing else but for a currency sign."""
    match = _NUMBER.fullmatch(text.strip().strip("$€£¥ "))
    return _value(match) if match else None


def _value(match: re.Match[str]) -> Decimal | None:
    digits = re.sub(r"[\u00a0\u202f']", "", match["digits"])
    if "," in digits and "." in digits:
        grouping = "," if digits.rindex(".") > digits.rindex(",") else "."
        digits = digits.replace(grouping, "")
    elif _THOUSANDS.fullmatch(digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"\d{1,3}(\.\d{3}){2,}", digits):
        digits = digits.replace(".", "")
    digits = digits.replace(",", ".")
    if digits.count(".") > 1:  # a date, a version or a list
        return None
    return Decimal(("-" if match["sign"] else "") + digits + (match["exponent"] or ""))


def within(found: Decimal, wanted: Decimal, tolerance: float, relative: float = 0.0) -> bool:
    """Compared in decimal, so that 0.3 is within 0.1 of 0.4."""
    return abs(found - wanted) <= max(Decimal(str(tolerance)), Decimal(str(relative)) * abs(wanted))
