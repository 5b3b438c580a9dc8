"""Checks on what an agent left behind: its files and its tool calls."""

import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from fairtrial.graders.text import comparable
from fairtrial.model.calls import Mark, Submission
from fairtrial.model.graders import FileCheck, ToolCheck

WORKSPACE, DIFF, TOOLS = "workspace", "diff.patch", "tools.jsonl"
_LARGEST_FILE = 64 * 2**20


class ToolCall(msgspec.Struct):
    name: str
    input: Any = None
    ok: bool | None = None


class FileGrader:
    def __init__(self, spec: FileCheck) -> None:
        self._spec, self._path = spec, _glob(spec.path)

    async def grade(self, submission: Submission) -> Mark:
        workspace = submission.artifacts and submission.artifacts / WORKSPACE
        if not workspace or not workspace.is_dir():
            return Mark(error="the attempt's workspace is not in the run folder")
        try:
            found = [path for name, path in files_in(workspace) if self._path.fullmatch(name)]
            met = any(map(self._meets_conditions, found))
        except OSError as error:
            return Mark(error=f"the workspace cannot be read ({error})")
        if met:
            return Mark(score=1.0)
        what = "lacks the expected text" if found else "does not exist"
        return Mark(score=0.0, note=f"{self._spec.path} {what}")

    def _meets_conditions(self, path: Path) -> bool:
        spec = self._spec
        if (spec.contains, spec.equals, spec.pattern) == (None, None, None):
            return True
        if path.stat().st_size > _LARGEST_FILE:
            raise OSError(f"{path.name} is over {_LARGEST_FILE >> 20} MB; check it with a command grader")
        text = text_of(path.read_bytes())
        plain, flags = comparable(text, spec.ignore_case), re.IGNORECASE if spec.ignore_case else 0
        return (
            (spec.contains is None or comparable(spec.contains, spec.ignore_case) in plain)
            and (spec.equals is None or comparable(spec.equals, spec.ignore_case) == plain)
            and (spec.pattern is None or bool(re.search(spec.pattern, text, flags | re.MULTILINE)))
        )


class ToolGrader:
    def __init__(self, spec: ToolCheck) -> None:
        self._spec = spec

    async def grade(self, submission: Submission) -> Mark:
        spec, calls = self._spec, tool_calls(submission.artifacts)
        if calls is None:
            return Mark(error="the attempt's tool calls are not in the run folder")
        places = [place for place, call in enumerate(calls) if self._counts(call)]
        fewest = int(spec.max != 0) if spec.min is None else spec.min
        if len(places) < fewest or (spec.max is not None and len(places) > spec.max):
            return Mark(score=0.0, note=f"calls of {spec.name}: {len(places):,}")
        earlier = calls[: places[0]] if places else calls
        if spec.before and any(_is_named(call, spec.before) for call in earlier):
            return Mark(score=0.0, note=f"{spec.before} was called before {spec.name}")
        return Mark(score=1.0)

    def _counts(self, call: ToolCall) -> bool:
        spec = self._spec
        if not _is_named(call, spec.name) or spec.ok not in (None, bool(call.ok)):
            return False
        texts = (json.dumps(call.input, ensure_ascii=False), *_texts_in(call.input))
        return spec.pattern is None or any(re.search(spec.pattern, text) for text in texts)


def tool_calls(artifacts: Path | None) -> list[ToolCall] | None:
    if artifacts is None:
        return None
    try:
        return msgspec.json.Decoder(ToolCall).decode_lines((artifacts / TOOLS).read_bytes())
    except (OSError, ValueError):
        return None


def files_in(workspace: Path) -> Iterator[tuple[str, Path]]:
    """Its files by name. A link that leads out of it is not the agent's work, and could reach the key."""
    inside = workspace.resolve()
    for parent, folders, names in os.walk(workspace):
        folders.sort()
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and path.resolve().is_relative_to(inside):
                yield path.relative_to(workspace).as_posix(), path


def text_of(data: bytes) -> str:
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n")


def _glob(pattern: str) -> re.Pattern[str]:
    """Brackets stay literal, since web frameworks put them in file names."""
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./"))
    folder = ".*" if pattern.endswith("/") else ""
    return re.compile("".join(wildcards.get(part) or re.escape(part) for part in parts) + folder)


def _is_named(call: ToolCall, names: str) -> bool:
    return any(fnmatchcase(call.name.lower(), name.strip().lower()) for name in names.split("|"))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
