"""Grader settings, as a plan or a case's `checks` states them."""

from fairtrial.model.value import NonNegative, Setting


class GraderSettings(Setting, frozen=True, kw_only=True, tag_field="type"):
    negate: bool = False


class Exact(GraderSettings, frozen=True, kw_only=True, tag="exact"):
    """The answer is the key, apart from surrounding whitespace."""

    value: str | None = None
    ignore_case: bool = False


class Contains(GraderSettings, frozen=True, kw_only=True, tag="contains"):
    """The answer contains the key."""

    value: str | None = None
    ignore_case: bool = False


class Regex(GraderSettings, frozen=True, kw_only=True, tag="regex"):
    """The pattern (by default the key) matches somewhere in the answer."""

    pattern: str | None = None
    ignore_case: bool = False


class Number(GraderSettings, frozen=True, kw_only=True, tag="number"):
    """The last number in the answer is within the tolerance of the key."""

    value: str | None = None
    tolerance: NonNegative = 0.0
    relative_tolerance: NonNegative = 0.0


class JsonFields(GraderSettings, frozen=True, kw_only=True, tag="json"):
    """The answer holds a JSON object; the score is the share of the key's fields that it gets right."""

    fields: tuple[str, ...] = ()
    ignore_case: bool = False
    tolerance: NonNegative = 0.0


class PythonGrader(GraderSettings, frozen=True, kw_only=True, tag="python"):
    """A function, named `file.py:name`, that returns a bool, a score in 0-1 or a mapping of them."""

    function: str


GraderSpec = Exact | Contains | Regex | Number | JsonFields | PythonGrader
