"""How kernels are compiled and cached. They allocate nothing and hold no lock: Python hands them every buffer."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba
import numba.extending
import numpy as np

Kernel = Callable[..., object]
Function = TypeVar("Function", bound=Kernel)
Value = TypeVar("Value")

# Without Numba's runtime, passing an array costs no reference counting.
_OPTIONS: dict[str, object] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def _compiled(function: Function, *signature: str, **options: bool | str) -> Function:
    # Numba's own annotations describe neither these options nor that the function keeps its arguments.
    njit = cast(Callable[..., Callable[[Function], Function]], numba.njit)
    return njit(*signature, **_OPTIONS | options)(function)


def intrinsic(returns: type[Value] | None) -> Callable[[Kernel], Callable[..., Value]]:
    """Make a function for kernels, which `returns` such a value, from one that writes its LLVM code."""
    return cast(Callable[[Kernel], Callable[..., Value]], numba.extending.intrinsic)


def part(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compiled(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def spliced(function: Function) -> Function:
    """Put the body of a function with one caller into that caller. Else all that it calls is compiled once more."""
    return _compiled(function, inline="always")


def kernel(function: Callable[..., Value], *signature: str, **options: bool) -> Callable[..., Value]:
    """Compile a function that Python calls, and cache it beside its source or else in the user's cache folder."""
    # Numba watches only the function's own file. The name, which keys the cache, stands for the files of its parts.
    function.__qualname__ += f"_{_VERSION}"
    try:
        return _compiled(function, *signature, cache=True, **options)
    except RuntimeError:
        # No folder can be written, so every process compiles for itself.
        return _compiled(function, *signature, **options)


def kernel_for(signature: str) -> Callable[[Kernel], Kernel]:
    """Compile a kernel at once, for arguments of these types and all that convert to them."""
    return lambda function: kernel(function, signature)


def writable(value: Value) -> Value:
    """Return an argument for a kernel. An array from another process may be read-only, a new type to compile for."""
    return cast(Value, value.copy()) if isinstance(value, np.ndarray) and not value.flags.writeable else value
