"""Characters that a scan mistakes for one another."""

_LATIN = "0O 1l 1I 2Z 3E 5S 6G 8B 9g 4A 7T o0 ec il nh uv s5"
_OTHER_SCRIPTS = "日曰 人入 土士 未末 己已 大太 千干 天夭 力刀 ロ口 シツ ソン ин пл ес шщ νυ θδ بت جح دذ رز"
_PAIRS = f"{_LATIN} {_OTHER_SCRIPTS}".split()
# Characters that pass for Latin ones. They are recognised, but never written.
_DISGUISES = ("aа", "cс", "eе", "oо", "oο", "0о", "3з", "pр", "xх", "yу", "1|", "Il", "0D", "0Q")


def _swaps() -> dict[str, str]:
    swaps: dict[str, str] = {}
    for first, second in map(tuple, _PAIRS):
        swaps[first] = swaps.get(first, "") + second
        swaps[second] = swaps.get(second, "") + first
    return swaps


# What each character may be misread as.
SWAPS = _swaps()
_CONFUSED = {pair.lower()[::way] for pair in (*_PAIRS, *_DISGUISES) for way in (1, -1)}
# Letters that stand for a digit when they touch a number.
DIGIT_LIKE = "OoIlZESsGBgAT█"


def is_misreading(original: str, shown: str) -> bool:
    """Whether `shown` is `original` but for look-alike characters."""
    original, shown = original.lower(), shown.lower()
    if len(original) != len(shown) or original == shown:
        return False
    return all(a == b or a + b in _CONFUSED for a, b in zip(original, shown, strict=True))
