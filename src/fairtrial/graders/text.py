"""Checks on the answer as one piece of text."""

import re
import unicodedata

from fairtrial.graders.numbers import last_number, within
from fairtrial.model.calls import Mark
from fairtrial.model.graders import Contains, Exact, Number, Regex


def comparable(text: str, ignore_case: bool) -> str:
    """Text without the differences that nobody can see: outer spaces, line endings, composed accents."""
    text = unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n"))
    return text.casefold() if ignore_case else text


def grade_text(spec: Exact | Contains | Regex | Number, output: str, expected: object) -> Mark:
    own = spec.pattern if isinstance(spec, Regex) else spec.value
    key = expected if own is None else own
    if not isinstance(key, str):
        return Mark(error="the case has no text to compare the answer with")
    if isinstance(spec, Regex):
        return Mark(score=float(bool(re.search(key, output, re.IGNORECASE if spec.ignore_case else 0))))
    if isinstance(spec, Number):
        return _grade_number(spec, output, key)
    answer, key = comparable(output, spec.ignore_case), comparable(key, spec.ignore_case)
    return Mark(score=float(answer == key if isinstance(spec, Exact) else key in answer))


def _grade_number(spec: Number, output: str, key: str) -> Mark:
    wanted, found = last_number(key), last_number(output)
    if wanted is None:
        return Mark(error=f'the key "{key}" is not a number')
    if found is None:
        return Mark(score=0.0, note="the answer holds no number")
    return Mark(
        score=float(within(found, wanted, spec.tolerance, spec.relative_tolerance)), note=f"read {found}"
    )
