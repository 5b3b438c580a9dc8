"""What a Dask worker does: rebuild a plan's files from their digests, and run blocks on them."""

import asyncio
import contextlib
import os
import pickle
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from fairtrial.model.errors import FairtrialError
from fairtrial.model.findings import Finding
from fairtrial.model.plan import Plan
from fairtrial.model.records import Attempt, Observation
from fairtrial.model.version import VERSION
from fairtrial.runner.cluster import Order, Parcel
from fairtrial.runner.control import Control
from fairtrial.runner.local import LocalExecutor
from fairtrial.store.artifacts import pack_artifacts, unpack_artifacts
from fairtrial.subjects import Materials
from fairtrial.system.functions import AnyFunction, Functions
from fairtrial.workflows.checking import free_checks
from fairtrial.workflows.loading import Setup, equipped

_PREFIX = "fairtrial-worker-"


def pack_kit(setup: Setup) -> bytes:
    """The plan and its files. No key is in it: each worker reads its own environment."""
    import cloudpickle

    materials = setup.materials
    try:
        packed: bytes = cloudpickle.dumps(
            (setup.plan, dict(materials.contents), dict(materials.functions.given))
        )
    except (TypeError, pickle.PicklingError) as error:
        raise FairtrialError(
            f"A function cannot be sent to workers ({error}). Name it as file.py:name."
        ) from None
    return VERSION.encode() + b"\n" + packed


def serve(order: Order) -> Parcel | None:
    """Runs on one of Dask's threads. All of them share one event loop, and so the subjects' connections."""
    with _STARTING:
        loop = _shared_loop()
    return asyncio.run_coroutine_threadsafe(_serve(order), loop).result()


_STARTING = threading.Lock()
_stations: dict[str, asyncio.Task["_Station"]] = {}


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def _serve(order: Order) -> Parcel | None:
    if order.kit and order.kit_digest not in _stations:
        _stations[order.kit_digest] = asyncio.create_task(_Station().open(order.kit))
    opening = _stations.pop(order.kit_digest, None) if order.release else _stations.get(order.kit_digest)
    if opening is None:
        return None
    try:
        station = await opening
    except FairtrialError as error:
        return Parcel([], {}, f"On the worker {socket.gethostname()}: {error}")
    if order.release:
        await station.stack.aclose()
        return None
    return await station.run(order) if order.block else Parcel(list(station.observations), {})


class _Station:
    """One plan, ready to be called on this worker."""

    def __init__(self) -> None:
        self.stack = contextlib.AsyncExitStack()
        self.observations: list[Observation] = []

    async def open(self, kit: bytes) -> "_Station":
        version, _, packed = kit.partition(b"\n")
        if version.decode() != VERSION:
            raise FairtrialError(
                f"fairtrial is {VERSION} here and {version.decode()} on the client. Match them."
            )
        plan, contents, given = pickle.loads(packed)
        async with contextlib.AsyncExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX)))
            root = _lay_out(plan, contents, scratch / "files")
            _forget_earlier_code()
            functions = _MovedFunctions(root, given, plan.root)
            # The client keeps the budget.
            self.plan = replace(plan, root=str(root), budget_usd=None)
            setup = Setup(self.plan, Materials(root, functions, plan.sources, contents))
            self.equipment = await stack.enter_async_context(equipped(setup))
            self.observations = await free_checks(setup, self.equipment)
            self.folder, self.stack = scratch / "run", stack.pop_all()
        return self

    async def run(self, order: Order) -> Parcel:
        assert order.block is not None
        for seen in self.observations:
            if isinstance(seen, Finding) and seen.blocking:
                return Parcel([], {}, f"On the worker {socket.gethostname()}: {seen.message}")
        plan = replace(self.plan, seed=order.seed)
        unpack_artifacts(self.folder, order.artifacts or {})
        control = Control(plan, order.records, lambda record: None)
        await LocalExecutor(plan, *self.equipment, self.folder).run(order.block, control)
        new = control.records[len(order.records) :]
        parcel = Parcel(new, pack_artifacts(self.folder, new))
        for record in control.records:
            if isinstance(record, Attempt) and record.artifacts:
                shutil.rmtree(self.folder / record.artifacts, ignore_errors=True)
        return parcel


def _lay_out(plan: Plan, contents: Mapping[str, bytes], place: Path) -> Path:
    """Write the plan's files as they lay around its folder, deep enough for paths that climb out of it."""
    files = {name: contents[sha] for name, sha in plan.sources.items() if sha in contents and ":" not in name}
    root = place.joinpath(
        *["plan"] * max((PurePosixPath(name).parts.count("..") for name in files), default=0)
    )
    root.mkdir(parents=True)
    for name, data in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith((b"#!", b"\x7fELF")):
            path.chmod(0o755)
    return root


def _forget_earlier_code() -> None:
    """A worker outlives a trial, and must not give the next one an older module of the same name."""
    sys.path[:] = [folder for folder in sys.path if _PREFIX not in folder]
    for name, module in list(sys.modules.items()):
        if _PREFIX in str(getattr(module, "__dict__", {}).get("__file__")):
            del sys.modules[name]


class _MovedFunctions(Functions):
    """Finds a file that the plan names by its full path on the client."""

    def __init__(self, root: Path, given: Mapping[str, AnyFunction], client_root: str) -> None:
        super().__init__(root, given)
        self._client_root = client_root

    def load(self, reference: str) -> AnyFunction:
        source, _, name = reference.rpartition(":")
        if Path(source).is_absolute():
            reference = f"{os.path.relpath(source, self._client_root)}:{name}"
        return super().load(reference)
