"""Loading numpy without the CPU that its idle threads would burn."""

import os
from importlib import import_module

_SPIN = "OPENBLAS_THREAD_TIMEOUT"


def load_numpy_quietly() -> None:
    """OpenBLAS starts a thread for each core, and each spins for a tenth of a second before it sleeps."""
    if _SPIN in os.environ:
        return
    os.environ[_SPIN] = "4"
    try:
        import_module("numpy")
    finally:
        del os.environ[_SPIN]  # the programs on trial must not inherit it
