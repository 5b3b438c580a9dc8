"""Taking out of a judge's material whatever could tell it which arm it is looking at."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fairtrial.model.plan import Plan

_SEGMENT = r"""[^\s/\\"'`<>()\[\]:,;]+"""
_USUAL_ROOTS = ("/tmp", "/home", "/Users", "/root", "/private", "/var/folders", "/var/tmp", "~")
# An agent's folder of skills, with the skill's name and any file in it.
SKILL_PATH = re.compile(r"\.(?:claude|codex|agents|gemini|opencode)[/\\]skills?\b[\w./\\-]*|\bSKILL\.md\b")
_ORDINARY_WORD = re.compile(r"[^\W_]+")


class Blindfold:
    """Every arm's names are removed from every arm's work, so that the removal itself favours none."""

    def __init__(self, plan: Plan) -> None:
        names = {skill.name for arm in plan.arms for skill in arm.skills}
        names |= {arm.name for arm in plan.arms if arm.role != "twin"}
        # Longest first, so that "pdf-tools" goes before "pdf".
        self._names = sorted(filter(None, names), key=lambda name: (-len(name), name))
        roots = {*_USUAL_ROOTS, tempfile.gettempdir(), str(Path.home()), plan.root} - {"/", "."}
        start = "|".join([*map(re.escape, sorted(roots, key=len, reverse=True)), "[A-Z]:"])
        self._path = re.compile(rf"(?<![\w.~-])(?:{start})(?:[/\\]{_SEGMENT})*[/\\]({_SEGMENT})")

    def hide(self, texts: Iterable[str], topic: str) -> list[str]:
        """`topic` is the task and rubric. A plain word or a path that they use is the subject matter."""
        hidden = [self._without_paths(text, topic) for text in texts]
        for number, name in enumerate(self._names, 1):
            pattern = _mention(name, topic)
            hidden = [pattern.sub(f"[name-{number}]", text) for text in hidden]
        return hidden

    def _without_paths(self, text: str, topic: str) -> str:
        def shortened(match: re.Match[str]) -> str:
            if match[0].rstrip(".") in topic:
                return match[0]
            # A file's name is part of the work; a folder's may be the arm's or the attempt's.
            return f"[path]/{match[1]}" if "." in match[1].rstrip(".") else "[path]"

        return self._path.sub(shortened, SKILL_PATH.sub("[path]", text))


def _mention(name: str, topic: str) -> re.Pattern[str]:
    words = "[-_ ]".join(map(re.escape, re.split("[-_ ]", name)))
    # Only Latin letters and digits end a name, since some scripts put no space around a word.
    whole = rf"(?<![a-z0-9]){words}(?![a-z0-9])"
    if _ORDINARY_WORD.fullmatch(name) and (len(name) < 3 or re.search(whole, topic, re.IGNORECASE)):
        kinds = ("skill", "arm")
        before = "|".join(rf"(?<=\b{kind}{gap})" for kind in kinds for gap in (" ", ": ", " [`\"']"))
        whole = rf"(?:{before}){whole}|{whole}(?=[`\"'*]* (?:{'|'.join(kinds)})\b)"
    return re.compile(whole, re.IGNORECASE)
