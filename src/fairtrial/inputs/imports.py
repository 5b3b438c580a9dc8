"""The user's own modules that a Python file imports, since an edit to one of them changes it too."""

import ast
from collections.abc import Iterator
from pathlib import Path

from fairtrial.inputs.sources import Sources


def pin_with_imports(file: Path, folder: Path, sources: Sources) -> None:
    """Read a file and every module below `folder` that it imports, however indirectly."""
    waiting, seen = [file], {file.resolve()}
    while waiting:
        path = waiting.pop()
        for module in _imported(sources.read(path), path, folder):
            if module.resolve() not in seen:
                seen.add(module.resolve())
                waiting.append(module)


def module_files(folder: Path, dotted: str) -> Iterator[Path]:
    """The files below a folder that importing this name runs."""
    for part in filter(None, dotted.split(".")):
        folder = folder / part
        yield from (path for path in (folder / "__init__.py", folder.with_suffix(".py")) if path.is_file())


def _imported(source: bytes, path: Path, folder: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # loading the file will say what is wrong with it
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from module_files(folder, alias.name)
        elif isinstance(node, ast.ImportFrom):
            start = Path(path.parent, *[".."] * (node.level - 1)) if node.level else folder
            for alias in node.names:
                yield from module_files(start, f"{node.module or ''}.{alias.name}")
