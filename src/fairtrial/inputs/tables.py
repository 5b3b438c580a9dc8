"""A file of rows, in any format that users keep them in."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairtrial.inputs.convert import Place
from fairtrial.inputs.documents import parse_json, parse_json_lines, parse_yaml
from fairtrial.inputs.text import decode


def read_rows(data: bytes, path: Path) -> Iterator[tuple[Place, Any]]:
    text, suffix = decode(data, path), path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        reader = csv.DictReader(io.StringIO(text, newline=""), delimiter="," if suffix == ".csv" else "\t")
        for row in reader:
            yield Place(path, reader.line_num), {key: cell for key, cell in row.items() if key and cell}
    elif suffix in (".json", ".yaml", ".yml"):
        rows = parse_json(text, path) if suffix == ".json" else parse_yaml(text, path)
        if not isinstance(rows, list):
            raise Place(path).error("this is not a list", "Write one list item for each row.")
        for index, row in enumerate(rows):
            yield Place(path).item(row, index), row
    else:
        for line, row in parse_json_lines(text, path):
            yield Place(path, line), row
