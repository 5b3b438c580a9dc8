"""The figures in which a stored report differs from the one that its rows give."""

import math
from typing import Any

import msgspec

from fairtrial.model.report import Report
from fairtrial.model.verification import Mismatch

# Fields by which an item of a list is known, in order of preference.
_NAMES = (
    ("id",),
    ("name",),
    ("code",),
    ("baseline", "candidate", "metric"),
    ("case", "arm", "phase", "repeat"),
    ("arm",),
)


def mismatches(stored: Report, recomputed: Report) -> tuple[list[Mismatch], int]:
    """What differs, and how many values were compared."""
    walk = _Walk()
    for field in Report.__struct_fields__:
        old, new = getattr(stored, field), getattr(recomputed, field)
        # The folder may have moved, and equal raw material is not a figure.
        if field != "folder" and not (field in ("plan", "observations", "attempts") and old == new):
            walk.compare(field, msgspec.to_builtins(old), msgspec.to_builtins(new))
    return walk.found, walk.figures


class _Walk:
    def __init__(self) -> None:
        self.found: list[Mismatch] = []
        self.figures = 0

    def compare(self, path: str, stored: Any, recomputed: Any) -> None:
        if isinstance(stored, dict) and isinstance(recomputed, dict):
            for key in stored | recomputed:
                self.compare(f"{path}.{key}", stored.get(key), recomputed.get(key))
        elif isinstance(stored, list | tuple) and isinstance(recomputed, list | tuple):
            old, new = _by_name(stored), _by_name(recomputed)
            for name in old | new:
                self.compare(f"{path}[{name}]", old.get(name), new.get(name))
            if old.keys() == new.keys() and list(old) != list(new):
                self.found.append(Mismatch(figure=f"{path} (order)", stored=list(old), recomputed=list(new)))
            elif len(old) != len(new) and all(item is None for item in (*old.values(), *new.values())):
                self.found.append(Mismatch(figure=f"{path} (length)", stored=len(old), recomputed=len(new)))
        else:
            self.figures += 1
            if not _same(stored, recomputed):
                self.found.append(Mismatch(figure=path, stored=stored, recomputed=recomputed))


def _by_name(items: list[Any] | tuple[Any, ...]) -> dict[str, Any]:
    """Named items are matched by name, so that one missing item does not shift all the others."""
    named: dict[str, Any] = {}
    for index, item in enumerate(items):
        keys = next((keys for keys in _NAMES if isinstance(item, dict) and all(k in item for k in keys)), ())
        name = " ".join(str(item[key]) for key in keys) or str(index)
        named[f"{name} #{index}" if name in named else name] = item
    return named


def _same(stored: object, recomputed: object) -> bool:
    if isinstance(recomputed, float) and not math.isfinite(recomputed):
        return stored is None  # JSON has no infinity
    if isinstance(stored, float) and isinstance(recomputed, float):
        # Sums differ in their last digits between processors, and intervals are found by bisection.
        return math.isclose(stored, recomputed, rel_tol=1e-7, abs_tol=1e-12)
    return stored == recomputed
