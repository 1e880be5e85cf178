"""Keeps freed memory in the process while it trains."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MIB = 2**20


def keep_freed_memory() -> None:
    """By default glibc returns each batch's tensors to the system, and the next faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
        library.mallopt(_M_TRIM_THRESHOLD, 256 * _MIB)
