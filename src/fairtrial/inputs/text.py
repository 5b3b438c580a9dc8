"""Bytes into text, for every file that a user hands us."""

import codecs
from pathlib import Path

from fairtrial.model.errors import bad_input

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise bad_input(path, "there is no such file", "Check the path.") from None
    except IsADirectoryError:
        raise bad_input(path, "this is a folder", "Name a file in it.") from None
    except OSError as error:
        raise bad_input(path, f"it cannot be read ({error.strerror})", "Check its permissions.") from None


def decode(data: bytes, name: object) -> str:
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise bad_input(f"{name}, line {line}", "this is not UTF-8 text", "Save the file as UTF-8.") from None
