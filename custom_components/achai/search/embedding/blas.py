"""Keeps numpy's matrix products to one core."""

import ctypes
import sys
from contextlib import suppress

import numpy as np

_SETTERS = (
    "scipy_openblas_set_num_threads64_",
    "scipy_openblas_set_num_threads",
    "openblas_set_num_threads64_",
    "openblas_set_num_threads",
)


def use_one_core() -> None:
    """Tell OpenBLAS, whose idle threads spin on every core. It holds for the whole process."""
    with suppress(OSError, KeyError):
        # A symbol is looked up in the library's dependencies too, wherever they were installed.
        library = ctypes.CDLL(sys.modules[f"{np.__name__}._core._multiarray_umath"].__file__)
        for name in _SETTERS:
            if setter := getattr(library, name, None):
                setter(1)
                return
