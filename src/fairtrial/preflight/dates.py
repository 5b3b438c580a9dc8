"""Finding a date in a text, however it is spelt."""

import re
from collections.abc import Iterator
from functools import lru_cache

from fairtrial.generators.lookalikes import DIGIT_LIKE
from fairtrial.generators.transforms import Span

# Year, month and day. A year keeps the digits that it was written with: two or four.
Day = tuple[str, int, int]

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?", r"['’]?(?P<year>\d{4}|\d\d)"
_NAME, _GAP = r"(?P<name>[^\W\d_]{3,10})", r"(?:\s(?:day\sof|of|the|del?)\s|[-\s,./]{0,3})"
_FORMS = tuple(
    # The 25-07-25 in a misread 2O25-07-25 is no date.
    re.compile(rf"(?<!\d)(?<!\d[{DIGIT_LIKE}]){form}(?!\d)", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})\s?[-/.年년]\s?(?P<month>\d\d?)\s?[-/.月월]\s?(?P<day>\d\d?)[日일]?",
        rf"(?P<day>\d\d?)\s?(?P<mark>[-/.])\s?(?P<either>\d\d?)\s?(?P=mark)\s?{_YEAR}",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}",
        rf"\b{_NAME}{_GAP}{_DAY}[-\s,./]{{1,3}}{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_NAME}{_GAP}{_DAY}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d)(?P<either>\d\d)(?P<year>(?:19|20)\d\d)",
    )
)
_LONGEST = 32
# Spreadsheets and data frames write a date with this time.
_MIDNIGHT = re.compile(r"[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00:00)?$")
_MAY_BE_DATE = re.compile(r"\d\d?\D{1,16}\d|\d{8}$")


@lru_cache(4096)
def days_of(key: str) -> frozenset[Day]:
    """The days that a key can mean: none if it is not a date, and two for 03/04/2024."""
    key = _MIDNIGHT.sub("", key)
    if not 6 <= len(key) <= _LONGEST or not _MAY_BE_DATE.search(key):
        return frozenset()
    return frozenset(day for form in _FORMS if (match := form.fullmatch(key)) for day in _days(match))


def find_date(text: str, wanted: frozenset[Day]) -> Iterator[Span]:
    # Every spelling has the last two digits of the year, so only the text around those is parsed.
    for ending in {year[-2:] for year, _, _ in wanted}:
        for anchor in _year_pattern(ending).finditer(text):
            start, end = max(anchor.start() - _LONGEST, 0), anchor.end() + _LONGEST
            for form in _FORMS:
                for match in form.finditer(text, start, end):
                    if match.end("year") == anchor.end() and _any_same(_days(match), wanted):
                        yield match.span()


@lru_cache(100)
def _year_pattern(ending: str) -> re.Pattern[str]:
    in_full = rf"(?<=[12]\d{ending})(?:(?![.,]\d\d\s)|(?<=[-/.]\d{{4}}))"
    after_month = rf"(?<=[-/.]\d[-/.]{ending})|(?<=[-/.]\d\d[-/.]{ending})|(?<=[^\W\d]{ending})|(?<=[^\W\d][-/. ]{ending})|(?<=\d, {ending})|(?<=['’]{ending})"
    return re.compile(rf"{ending}(?:{in_full}|(?!\d)(?:{after_month}))")


def _days(match: re.Match[str]) -> Iterator[Day]:
    parts = match.groupdict()
    day = int(parts["day"])
    if "either" in parts:
        orders = [(int(parts["either"]), day), (day, int(parts["either"]))]
    else:
        orders = [(int(parts["month"]) if "month" in parts else _MONTHS.get(parts["name"].lower(), 0), day)]
    return ((parts["year"], month, day) for month, day in orders if 1 <= month <= 12 and 1 <= day <= 31)


def _any_same(found: Iterator[Day], wanted: frozenset[Day]) -> bool:
    return any(
        (month, day) == other[1:] and (year.endswith(other[0]) or other[0].endswith(year))
        for year, month, day in found
        for other in wanted
    )
