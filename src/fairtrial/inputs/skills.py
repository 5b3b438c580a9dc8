"""A skill folder, a folder of skills, a git revision or a list of descriptions into skills."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from fairtrial.inputs.convert import Place, build
from fairtrial.inputs.documents import parse_yaml
from fairtrial.inputs.sources import Sources, files_below
from fairtrial.inputs.tables import read_rows
from fairtrial.inputs.text import decode, read_bytes
from fairtrial.model.cases import Skill
from fairtrial.system.git import files_at

_SKILL_FILE = "SKILL.md"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)", re.DOTALL)


def read_skills(reference: str, sources: Sources, place: Place) -> tuple[Skill, ...]:
    """The skills in name order, so that the order of a listing is never a difference between arms."""
    if reference.startswith("git:"):
        found = _from_git(reference, sources, place)
    else:
        path = sources.path(reference)
        if path.name == _SKILL_FILE:
            path = path.parent
        if not path.exists():
            fix = "Name a skill folder, a folder of skills, git:REF:PATH, or a JSONL file of descriptions."
            raise place.error(f"{path} does not exist", fix)
        if path.is_dir():
            found = _from_files(_skill_files(path, sources), "", sources)
        else:
            found = _from_list(sources.read(path, keep=False), path)
    if not found:
        raise place.error(f"{reference} holds no skills", f"A skill is a folder with a {_SKILL_FILE} in it.")
    by_name: dict[str, Skill] = {}
    for where, skill in found:
        if by_name.setdefault(skill.name, skill) is not skill:
            raise where.error(f'another skill is also named "{skill.name}"', "Rename or remove one.")
    return tuple(by_name[name] for name in sorted(by_name))


def _skill_files(library: Path, sources: Sources) -> dict[str, bytes]:
    # Libraries are often made of links to skills kept elsewhere.
    linked = [child for child in sorted(library.iterdir()) if child.is_symlink() and child.is_dir()]
    paths = [path for folder in (library, *linked) for path in files_below(folder)]
    folders = {path.parent for path in paths if path.name == _SKILL_FILE}
    return {sources.name_of(p): read_bytes(p) for p in paths if not folders.isdisjoint(p.parents)}


def _from_git(reference: str, sources: Sources, place: Place) -> list[tuple[Place, Skill]]:
    _, revision, path = (*reference.split(":", 2), "")[:3]
    if not revision or not path:
        raise place.error(f'"{reference}" is incomplete', "Write git:REF:PATH, such as git:HEAD:skills.")
    files = files_at(sources.root, revision, path)
    prefix = f"git:{revision}:"
    if list(files) == [PurePosixPath(path).as_posix()] and not path.endswith(_SKILL_FILE):
        (data,) = files.values()
        sources.add(prefix + path, data, keep=False)
        return _from_list(data, Path(reference))
    return _from_files(files, prefix, sources)


def _from_files(files: Mapping[str, bytes], prefix: str, sources: Sources) -> list[tuple[Place, Skill]]:
    folders = {PurePosixPath(name).parent for name in files if PurePosixPath(name).name == _SKILL_FILE}
    members: dict[PurePosixPath, dict[str, str]] = {}
    for name, data in files.items():
        # The outermost folder: a SKILL.md among a skill's own examples is not another skill.
        folder = next((f for f in reversed(PurePosixPath(name).parents) if f in folders), None)
        if folder is not None and (inner := PurePosixPath(name).relative_to(folder)).parts[0] != "evals":
            members.setdefault(folder, {})[inner.as_posix()] = sources.add(prefix + name, data)
    found = []
    for folder, own in members.items():
        place = Place(prefix + str(folder / _SKILL_FILE) if prefix else sources.root / folder / _SKILL_FILE)
        text = decode(sources.contents[own[_SKILL_FILE]], place.file)
        found.append((place, _parse(text, (sources.root / folder).resolve().name, own, place)))
    return found


def _parse(text: str, folder_name: str, files: dict[str, str], place: Place) -> Skill:
    text = text.replace("\r\n", "\n")
    header = _FRONT_MATTER.match(text)
    if header is None:
        raise place.error("it has no front matter", "Start it with name: and description: between --- lines.")
    fields = parse_yaml(header[1] or "", place.file, first_line=2)
    if not isinstance(fields, Mapping) or not fields.get("description"):
        raise place.error("its front matter has no description", "Add a description: line.")
    name = build(str, fields.get("name") or folder_name, place.at(fields, "name"))
    description = build(str, fields["description"], place.at(fields, "description"))
    return Skill(name=name, description=description.strip(), body=text[header.end() :].strip(), files=files)


def _from_list(data: bytes, path: Path) -> list[tuple[Place, Skill]]:
    found = []
    for place, row in read_rows(data, path):
        if isinstance(row, Mapping):
            row = {key: row.get(key) for key in ("name", "description", "body")}
        found.append((place, build(Skill, row, place)))
    return found
