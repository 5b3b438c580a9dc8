"""Checking a JSON answer field by field."""

import json
import re
from itertools import islice
from typing import Any

from fairtrial.graders.numbers import only_number, within
from fairtrial.graders.text import comparable
from fairtrial.model.calls import Mark
from fairtrial.model.graders import JsonFields

# Numbers stay text, as they do in keys, so that nothing is lost to floating point.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_OBJECTS_TRIED = 200


def grade_fields(spec: JsonFields, output: str, expected: object) -> Mark:
    if not isinstance(expected, dict):
        return Mark(error="the case's key is not a mapping of fields")
    wanted = {name: value for name, value in expected.items() if not spec.fields or name in spec.fields}
    if not wanted:
        return Mark(error="the case's key has none of the graded fields")
    answer = last_object(output)
    if answer is None:
        return Mark(score=0.0, fields=dict.fromkeys(wanted, 0.0), note="the answer holds no JSON object")
    fields = {name: float(_same(answer.get(name), value, spec)) for name, value in wanted.items()}
    return Mark(score=sum(fields.values()) / len(fields), fields=fields)


def last_object(text: str) -> dict[str, Any] | None:
    """The last outermost JSON object, since models wrap theirs in prose and code fences."""
    found, end = None, 0
    starts = (match.start() for match in _OBJECT_START.finditer(text) if match.start() >= end)
    for start in islice(starts, _MOST_OBJECTS_TRIED):
        try:
            found, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
    return found


def _same(found: object, wanted: object, spec: JsonFields) -> bool:
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(_same(found.get(k), v, spec) for k, v in wanted.items())
    if isinstance(wanted, list):
        if not isinstance(found, list) or len(found) != len(wanted):
            return False
        return all(_same(a, b, spec) for a, b in zip(found, wanted, strict=True))
    if wanted is None or found is None:
        return (found or "") == (wanted or "") and found is not False
    if isinstance(found, bool):
        return str(found).lower() == str(wanted).lower()
    if not isinstance(found, str):
        return False
    if comparable(found, spec.ignore_case) == comparable(str(wanted), spec.ignore_case):
        return True
    if re.match(r"\s*0\d", str(wanted)):  # 007 is a code, not seven
        return False
    number, wanted_number = only_number(found), only_number(str(wanted))
    return number is not None and wanted_number is not None and within(number, wanted_number, spec.tolerance)
