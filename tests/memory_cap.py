"""Runs part of a test under a real cap on memory.

    with memory_cap():
        await read_something_huge()

The kernel then refuses this process any data beyond what it has on entry plus the cap, so code
that reads too much gets `MemoryError`. Make large inputs beforehand or in pieces. A process started
inside the block inherits the limit, so start servers first.
"""

import ctypes
import gc
import re
import resource
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

MEGABYTE = 1_000_000
_THREAD_STACK = 1024 * 1024


def _bytes_of(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024


@contextmanager
def memory_cap(megabytes=100):
    """Fail the test if the block comes near the cap. Assert which error the code gave, too."""
    if sys.platform != "linux":
        pytest.skip("Only Linux enforces RLIMIT_DATA on mapped memory")
    gc.collect()
    with suppress(AttributeError):  # glibc only. Free memory that it kept would be extra room.
        ctypes.CDLL(None).malloc_trim(0)
    limits, cap = resource.getrlimit(resource.RLIMIT_DATA), megabytes * MEGABYTE
    stack = threading.stack_size(_THREAD_STACK)  # A stack counts in full, however little is used.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    resident = _bytes_of("VmRSS")
    resource.setrlimit(resource.RLIMIT_DATA, (_bytes_of("VmData") + cap, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)
        threading.stack_size(stack)
    grown = _bytes_of("VmHWM") - resident
    assert grown < 0.9 * cap, f"Memory grew by {grown // MEGABYTE} MB, which is at the cap"
