"""What a judge is shown of one attempt."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from fairtrial.graders.blinding import SKILL_PATH
from fairtrial.graders.office import office_text
from fairtrial.graders.workspace import DIFF, WORKSPACE, text_of, tool_calls
from fairtrial.model.calls import Submission
from fairtrial.model.graders import Judge

# About 25,000 tokens for each part, so that two attempts fit in a usual context window.
LONGEST_PART = 100_000
_SKILL_TOOLS = frozenset({"skill", "use_skill", "activate_skill"})
_NEXT_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_BINARY = re.compile(r"^Binary files .+? and b/(.+) differ$", re.MULTILINE)
_UNSHOWN = "(a binary file, whose contents cannot be shown)"


def exhibit(spec: Judge, submission: Submission) -> tuple[str, bool]:
    """The text, and whether it lacks any of the work. Raises OSError if an artifact is gone."""
    parts = list(_parts(spec, submission))
    text = "\n\n".join(f"{title}:\n{bounded(text) or '(none)'}" for title, text in parts)
    return text, _UNSHOWN in text or any(len(text) > LONGEST_PART for _, text in parts)


def bounded(text: str) -> str:
    if len(text) <= LONGEST_PART:
        return text
    half = LONGEST_PART // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out here]\n{text[-half:]}"


def _parts(spec: Judge, submission: Submission) -> Iterator[tuple[str, str]]:
    folder = submission.artifacts
    if "answer" in spec.show:
        yield "Reply", submission.reply.output
    if folder and "files" in spec.show:
        changes = _NEXT_FILE.split(text_of((folder / DIFF).read_bytes()))
        own = (change for change in changes if not SKILL_PATH.search(change.partition("\n")[0]))
        yield "Changes to files", "".join(_with_contents(change, folder / WORKSPACE) for change in own)
    if folder and "tools" in spec.show:
        calls = tool_calls(folder)
        if calls is None:
            raise OSError("its tool calls cannot be read")
        lines = [
            f"{call.name} {json.dumps(call.input, ensure_ascii=False)}{' (failed)' if call.ok is False else ''}"
            for call in calls
            if call.name.lower() not in _SKILL_TOOLS
        ]
        # Loading a skill is what tells the arms apart, and is no part of the work.
        yield "Tool calls", "\n".join(line for line in lines if "SKILL.md" not in line)


def _with_contents(change: str, workspace: Path) -> str:
    def contents(match: re.Match[str]) -> str:
        path = (workspace / match[1]).resolve()
        text = office_text(path) if path.is_relative_to(workspace.resolve()) else None
        return _UNSHOWN if text is None else f"The text of {match[1]}:\n{text}"

    return _BINARY.sub(contents, change)
