"""The calls into Java, and the runtime of each device. Bridge.java describes the requests."""

import atexit
import ctypes
import functools
import os
import threading
from array import array
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes

from hotlane import _jvm, _words
from hotlane._errors import HotlaneError, RunError

CONTROL, REHEARSE, RUN_BATCH, LOAD_GRAPH, RUN_GRAPH, FORGET_GRAPH, APPLY = range(7)
CPU = -1
CAPTURE = "CUDA graph capture"

Device = torch.device | str | int | None

_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_char_p, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 3)

_CUDA_KEY = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)

_lock = threading.RLock()
_function: Callable[..., bytes | None] | None = None
_address = 0

opened: dict[int, torch.Tensor] = {}
"""The devices that have a runtime, each with the word that its tasks set to any bad index."""

gone = ""
"""Why Java can never be called again, once that is so."""


class Operation(NamedTuple):
    number: int
    kind: str


def address() -> int:
    """The C function's address. This starts the JVM if need be."""
    global _function, _address
    if gone:
        raise HotlaneError(gone)
    with _lock:
        if _function is None:
            _address = _jvm.start()
            _function = _FUNCTION(_address)
            atexit.register(close)
    return _address


def call(request: int, device: int, a: int | bytes, b: bytes = b"", stream: int = 0) -> str:
    """Raises ValueError for a bad argument."""
    if gone or _function is None:
        address()
        assert _function is not None
    reply = _function(request, device, stream, a, b)
    if reply is None:
        return ""
    mark, text = reply[:1], reply[1:].decode()
    if mark == b"+":
        return text
    raise {b"?": ValueError, b"#": RunError}.get(mark, HotlaneError)(text)


def send(request: int, device: int, words: _words.Words) -> str:
    return call(request, device, array("q", words).tobytes())


def stream(device: int) -> int:
    """PyTorch's current stream there. Raises if it is being captured: no stay can be replayed."""
    if device == CPU:
        return 0
    handle: int = torch._C._cuda_getCurrentRawStream(device)
    if handle != 0 and torch._C._cuda_isCurrentStreamCapturing():
        raise HotlaneError(CAPTURE)
    return handle


def check_indices(device: int) -> None:
    """After a launch with lookups, makes a bad index fail PyTorch's own assertion in the stream.

    A word that is not zero is no index into itself. On the CPU, the run itself has raised.
    """
    if device != CPU:
        word = opened[device]
        torch.ops.aten.index_select.default.redispatch(_CUDA_KEY, word, 0, word)


def control(device: int, *texts: str) -> str:
    return send(CONTROL, device, _words.arguments(texts))


@functools.cache
def operations() -> dict[str, Operation]:
    """The table in Java, by names such as `add.Tensor`."""
    lines = (line.split("\t") for line in control(CPU, "operations").splitlines())
    return {name: Operation(number, kind) for number, (name, kind) in enumerate(lines)}


def _place(device: Device) -> torch.device:
    try:
        name = f"cuda:{device}" if isinstance(device, int) else device
        place = torch.device("cuda" if name is None else name)
        if place.type in ("cpu", "cuda"):
            return place
    except (RuntimeError, TypeError):
        pass
    raise ValueError(f"Hotlane runs on 'cuda' and 'cpu' devices, not on '{device}'")


def runtime(device: Device) -> int:
    """Opens a device's runtime if need be, and returns its number. None is the current GPU."""
    if gone:
        raise HotlaneError(gone)
    place = _place(device)
    if place.type == "cuda" and not torch.cuda.is_available():
        raise HotlaneError("PyTorch finds no GPU; for CPU tensors, pass device='cpu'")
    number = CPU
    if place.type == "cuda":
        number = torch.cuda.current_device() if place.index is None else place.index
    with _lock:
        if number not in opened:
            word = _fault_word(torch.device("cpu" if number == CPU else f"cuda:{number}"))
            control(number, "open", str(torch._C.TensorBase.data_ptr(word)))
            opened[number] = word
    return number


def _fault_word(device: torch.device) -> torch.Tensor:
    """A real tensor, whatever is being traced, and one that every stream sees to be zero."""
    if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        raise HotlaneError("Hotlane cannot start while a CUDA graph is being captured")
    with _disable_current_modes():
        word = torch.zeros(1, dtype=torch.int64, device=device)
        word.item()
    return word


def close() -> None:
    global gone
    with _lock:
        try:
            while opened and not gone:
                number, _word = opened.popitem()  # Tasks may write it until the runtime has closed.
                control(number, "close")
        finally:
            gone = gone or "Hotlane has been shut down"


def _forked() -> None:
    global gone, _lock
    _lock = threading.RLock()
    if _function is not None:
        gone = "the JVM does not survive a fork; start this process with the 'spawn' method"


os.register_at_fork(after_in_child=_forked)
