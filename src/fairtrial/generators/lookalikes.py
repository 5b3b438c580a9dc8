"""Characters that a scan mistakes for one another."""

_PAIRS = ("0O", "1l", "1I", "2Z", "5S", "6G", "8B", "9g", "4A", "7T", "o0", "ec", "il", "nh", "uv", "s5")
_OTHER_SCRIPTS = (
    "日曰",
    "人入",
    "土士",
    "未末",
    "己已",
    "大太",
    "千干",
    "天夭",
    "力刀",
    "ロ口",
    "シツ",
    "ソン",
    "о0",
    "з3",
    "ин",
)
# Letters of other alphabets that pass for Latin ones. They are recognised, but never written.
_DISGUISES = ("aа", "cс", "eе", "oο", "pр", "xх", "yу", "1|")


def _swaps() -> dict[str, str]:
    swaps: dict[str, str] = {}
    for first, second in (*_PAIRS, *_OTHER_SCRIPTS):
        swaps[first] = swaps.get(first, "") + second
        swaps[second] = swaps.get(second, "") + first
    return swaps


# What each character may be misread as.
SWAPS = _swaps()
_CONFUSED = {
    pair
    for first, second in (*_PAIRS, *_OTHER_SCRIPTS, *_DISGUISES)
    for pair in ((first.lower(), second.lower()), (second.lower(), first.lower()))
}
# Letters that stand for a digit when they touch a number.
DIGIT_LIKE = "OoIlZSGBgAT█"


def is_misreading(original: str, shown: str) -> bool:
    """Whether `shown` is `original` but for look-alike characters."""
    original, shown = original.lower(), shown.lower()
    if len(original) != len(shown) or original == shown:
        return False
    return all(a == b or (a, b) in _CONFUSED for a, b in zip(original, shown, strict=True))
