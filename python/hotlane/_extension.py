"""Loads the C++ extension, and calls it. Until it is loaded, no operation can be waiting."""

import atexit
import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int64

import torch
from torch import Tensor

from hotlane import _build, _claims, _java
from hotlane._errors import HotlaneError

_SIGNATURES = {
    "allow": (c_char_p, [c_char_p, c_char_p]),
    "claim": (c_char_p, [c_char_p, c_char_p, c_int64, c_char_p]),
    "install": (c_char_p, [c_int64]),
    "cover": (c_char_p, []),
    "set_fault_word": (None, [c_int64, c_int64]),
    "configure": (None, [c_int64, c_int64, c_int64]),
    "switch": (c_int64, [c_int64]),
    "flush": (c_char_p, []),
    "pause": (c_char_p, [c_char_p]),
    "forget_plans": (None, []),
    "export": (None, [c_int64]),
    "forked": (None, []),
    "counts": (c_char_p, [c_int64]),
}

_lock = threading.RLock()
_library: ctypes.CDLL | None = None
_pauses: list[str] = []
_open_blocks = 0


def load() -> ctypes.CDLL:
    """Builds the extension if need be, and puts its kernels in the dispatcher."""
    global _library
    with _lock:
        if _library is None:
            path = _build.library()
            try:
                library = ctypes.CDLL(str(path))
            except OSError as error:
                raise _build.unavailable(f"it does not load: {error}") from None
            for name, (result, parameters) in _SIGNATURES.items():
                function = getattr(library, f"hotlane_{name}")
                function.restype, function.argtypes = result, parameters
            _install(library)
            _library = library
            # This runs before the runtimes close, since they registered earlier.
            atexit.register(pause, "shut down")
            _check(library.hotlane_pause("".join(_pauses[-1:]).encode()))
        return _library


def cover() -> None:
    """Makes the operations of libraries that have been loaded since launch the batch too."""
    _check(load().hotlane_cover())


def configure(device: int, limit: int, open_blocks: int) -> None:
    global _open_blocks
    load().hotlane_configure(device, limit, open_blocks)
    _open_blocks = open_blocks


def flush() -> None:
    """Launches the operations that `accelerate()` has gathered so far, in their stream.

    Only code that takes tensors' pointers in C++, and is not a PyTorch operation, needs this first.
    """
    if _open_blocks and _library is not None:
        _check(_library.hotlane_flush())


def pause(reason: str) -> None:
    """Flushes, and leaves every operation to PyTorch until `resume`."""
    with _lock:
        _pauses.append(reason)
        if _library is not None:
            _check(_library.hotlane_pause(reason.encode()))


def resume(reason: str) -> None:
    with _lock:
        if reason in _pauses:
            _pauses.remove(reason)
        if _library is not None and not _java.gone:
            _check(_library.hotlane_pause("".join(_pauses[-1:]).encode()))


@contextmanager
def paused(reason: str) -> Iterator[None]:
    try:
        pause(reason)
        yield
    finally:
        resume(reason)


@contextmanager
def switched_off() -> Iterator[None]:
    """Flushes, and gathers none of this thread's operations meanwhile."""
    flush()
    was_on = _library is not None and _library.hotlane_switch(False)
    try:
        yield
    finally:
        if _library is not None:
            _library.hotlane_switch(was_on)


def export(tensor: Tensor) -> None:
    """Another library keeps this tensor's pointer, so nothing on its storage may wait any more."""
    flush()
    if _library is not None and isinstance(tensor, Tensor):
        _library.hotlane_export(tensor._cdata)


def forget_plans() -> None:
    if _library is not None:
        _library.hotlane_forget_plans()


def counts(reset: bool) -> tuple[int, list[list[str]]]:
    """The number of batches; and rows of operation, count and reason, which is empty if served."""
    if _library is None:
        return 0, []
    batches, *rows = _library.hotlane_counts(reset).decode().split("\n")
    return int(batches), [row.split("\t", 2) for row in rows]


def _install(library: ctypes.CDLL) -> None:
    for name, overload, (number, kind) in _claims.served():
        _check(library.hotlane_claim(name.encode(), overload.encode(), number, kind.encode()))
    for name, overload in _claims.harmless():
        _check(library.hotlane_allow(name.encode(), overload.encode()))
    _check(library.hotlane_install(_java.address()))
    _pass_higher_order_operators()


def _pass_higher_order_operators() -> None:
    """`torch.cond` and its like are dispatched in Python, which fails at a key it does not know."""
    guard = torch._C._parse_dispatch_key("TESTING_ONLY_GenericMode")  # GUARD, in state.h
    torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(guard)
    for operator in torch._ops._higher_order_ops.values():
        operator.fallthrough(guard)


def _check(failure: bytes | None) -> None:
    if failure is not None:
        raise HotlaneError(failure.decode())


def _forked() -> None:
    global _lock
    _lock = threading.RLock()
    _pauses.clear()
    if _library is not None:
        _library.hotlane_forked()


os.register_at_fork(
    before=lambda: pause("fork"), after_in_parent=lambda: resume("fork"), after_in_child=_forked
)
