"""How kernels are compiled and cached. They allocate nothing and hold no lock: Python hands them every buffer."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numba.extending
import numpy as np

Kernel = Callable[..., Any]

# Numba's own annotations describe neither these options nor how an intrinsic is called.
_njit: Callable[..., Callable[[Kernel], Kernel]] = numba.njit
intrinsic: Callable[[Kernel], Kernel] = numba.extending.intrinsic

# Without Numba's runtime, passing an array costs no reference counting.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def part(function: Kernel) -> Kernel:
    """Compile a function that only kernels call."""
    return _njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Kernel) -> Kernel:
    """Compile a small function into each kernel that calls it."""
    return _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def kernel(function: Kernel, *signature: str, **options: bool) -> Any:
    """Compile a function that Python calls, and cache it beside its source or else in the user's cache folder."""
    # Numba watches only the function's own file. The name, which keys the cache, stands for the files of its parts.
    function.__qualname__ += f"_{_VERSION}"
    try:
        return _njit(*signature, cache=True, **_OPTIONS | options)(function)
    except RuntimeError:
        # No folder can be written, so every process compiles for itself.
        return _njit(*signature, **_OPTIONS | options)(function)


def kernel_for(signature: str) -> Callable[[Kernel], Kernel]:
    """Compile a kernel at once, for arguments of these types and all that convert to them."""
    return lambda function: kernel(function, signature)


def writable(value: Any) -> Any:
    """Return an argument for a kernel. An array from another process may be read-only, a new type to compile for."""
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.writeable else value
