"""YAML and JSON into plain values that remember their lines and how their numbers were typed."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML, nodes
from ruamel.yaml.error import YAMLError

from fairtrial.model.errors import bad_input

# Aliases can expand a few lines into billions of values.
MOST_YAML_VALUES = 5_000_000


class Bare(str):
    """An unquoted number or boolean, kept as typed so that an id such as 007 or 1.10 survives."""

    def value(self) -> object:
        if self.lower() in ("true", "false"):
            return self.lower() == "true"
        for parse in (int, float):
            try:
                return parse(self)
            except ValueError:
                continue
        return str(self)


class LocatedMap(dict[str, Any]):
    """A mapping from a YAML file, with the line of each key."""

    line: int
    lines: dict[str, int]


def plain(value: object) -> Any:
    """The value with real numbers and booleans, as JSON would give it."""
    if isinstance(value, Bare):
        return value.value()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def parse_yaml(text: str, name: object, first_line: int = 1) -> Any:
    try:
        root = YAML(typ="safe", pure=True).compose(text)
        return None if root is None else _YamlReader(name, first_line).read(root)
    except RecursionError:
        raise bad_input(name, "its values nest too deeply", "Flatten them.") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + first_line}" if mark else name
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        fix = 'Indent with spaces, and put text that contains ": " or starts with a symbol in quotes.'
        raise bad_input(where, f"this is not valid YAML ({problem})", fix) from None


class _YamlReader:
    def __init__(self, name: object, first_line: int) -> None:
        self.name, self.first_line = name, first_line
        self.values = 0

    def read(self, node: nodes.Node) -> Any:
        self.values += 1
        if self.values > MOST_YAML_VALUES:
            raise bad_input(
                self.name, f"it expands to over {MOST_YAML_VALUES:,} values", "Use fewer aliases."
            )
        if isinstance(node, nodes.MappingNode):
            return self._mapping(node)
        if isinstance(node, nodes.SequenceNode):
            return [self.read(item) for item in node.value]
        kind = str(node.tag).rpartition(":")[2]
        if kind == "null":
            return None
        return Bare(node.value) if kind in ("int", "float", "bool") else str(node.value)

    def _mapping(self, node: nodes.MappingNode) -> LocatedMap:
        mapping = LocatedMap()
        mapping.line, mapping.lines = node.start_mark.line + self.first_line, {}
        merged = []
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + self.first_line
            where = f"{self.name}, line {line}"
            if not isinstance(key, str):
                raise bad_input(
                    where, "a key must be plain text", "Put text that starts with { or [ in quotes."
                )
            if key in mapping:
                raise bad_input(where, f'"{key}" was already set on line {mapping.lines[key]}', "Remove one.")
            value = self.read(value_node)
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
            else:
                mapping[key], mapping.lines[key] = value, line
        for other in merged:
            if not isinstance(other, LocatedMap):
                raise bad_input(f"{self.name}, line {mapping.line}", "<< needs a mapping", "Point it at one.")
            for key, value in other.items():
                mapping.setdefault(key, value)
                mapping.lines.setdefault(key, other.lines[key])
        return mapping


_JSON = json.JSONDecoder(parse_int=Bare, parse_float=Bare, parse_constant=Bare)
_LONE_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(text: str, name: object, first_line: int = 1) -> Any:
    try:
        value = _JSON.decode(text)
        if _LONE_SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        where = f"{name}, line {error.lineno + first_line - 1}, column {error.colno}"
        fix = "Check the quotes, commas and brackets there."
        raise bad_input(where, f"this is not valid JSON ({error.msg})", fix) from None
    except UnicodeEncodeError:
        problem = "a \\u escape is half of a character"
        raise bad_input(f"{name}, line {first_line}", problem, "Remove or complete it.") from None
    except RecursionError:
        raise bad_input(f"{name}, line {first_line}", "its values nest too deeply", "Flatten them.") from None
    return value


def parse_json_lines(text: str, name: object) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line and not line.isspace():
            yield number, parse_json(line, name, number)
