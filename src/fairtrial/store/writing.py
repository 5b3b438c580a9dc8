"""Appending to a run folder, so that neither a kill nor a full disk loses a finished attempt."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock
import msgspec

from fairtrial.model.errors import FairtrialError, bad_input
from fairtrial.model.plan import Plan
from fairtrial.model.records import Record
from fairtrial.model.version import FORMAT
from fairtrial.store.reading import PLAN_FILE, RECORDS_FILE, StoredPlan

_LOCK_FILE = ".lock"
_RESERVE_FILE = ".reserve"
# Given back when the disk fills, to make room for the calls that are still in flight.
_RESERVE_BYTES = 2**20

_encode = msgspec.json.Encoder().encode


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, never part of one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise _unwritable(path, error) from None


def write_plan(folder: Path, plan: Plan) -> None:
    write_atomically(folder / PLAN_FILE, msgspec.json.format(_encode(StoredPlan(FORMAT, plan))) + b"\n")


class Journal:
    """The one writer of records.jsonl. Each record reaches the operating system before `append` returns."""

    def __init__(self, folder: Path, file: BinaryIO) -> None:
        self.folder, self._file = folder, file
        self._size = _drop_unfinished_line(file)
        # Set once the disk has refused a write. The run should then stop.
        self.trouble: str | None = None

    def append(self, record: Record) -> bool:
        """Whether the record was stored."""
        line = _encode(record) + b"\n"
        for _ in range(2):
            try:
                written = 0
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError as error:
                self.trouble = (
                    f"{self.folder / RECORDS_FILE} cannot be written ({error.strerror}); free some space"
                )
                with contextlib.suppress(OSError):
                    (self.folder / _RESERVE_FILE).unlink(missing_ok=True)
                    self._file.truncate(self._size)
            else:
                self._size += len(line)
                return True
        return False


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system frees the lock if this process dies."""
    lock = filelock.FileLock(folder / _LOCK_FILE, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        fix = "Wait for it to end, or give this run another folder with --out."
        raise bad_input(folder, "another fairtrial process is using this run folder", fix) from None
    except OSError as error:
        raise _unwritable(folder, error) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """For the holder of the folder's lock."""
    try:
        file = (folder / RECORDS_FILE).open("a+b", buffering=0)
    except OSError as error:
        raise _unwritable(folder / RECORDS_FILE, error) from None
    reserve = folder / _RESERVE_FILE
    with contextlib.suppress(OSError):
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would be compressed away
    try:
        yield Journal(folder, file)
    finally:
        with contextlib.suppress(OSError), file:
            reserve.unlink(missing_ok=True)
            os.fsync(file.fileno())


def is_unused(folder: Path) -> bool:
    """Whether a run can start here without mixing with someone's files."""
    return not folder.exists() or (folder.is_dir() and all(p.name.startswith(".") for p in folder.iterdir()))


def _drop_unfinished_line(file: BinaryIO) -> int:
    size = end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(0, end - 2**16))
        newline = file.read(end - start).rfind(b"\n")
        end = start + newline + 1
        if newline >= 0:
            break
    if end < size:
        file.truncate(end)
    return end


def _unwritable(path: Path, error: OSError) -> FairtrialError:
    forbidden = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
    fix = (
        "Work in a folder that you can write to."
        if forbidden
        else "Free some space, or choose another place."
    )
    return bad_input(path, f"it cannot be written ({error.strerror})", fix)
