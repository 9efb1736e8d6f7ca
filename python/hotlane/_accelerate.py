"""Serves eager operations."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, _GeneratorContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import torch

from hotlane import _barriers, _extension, _java

MAX_ELEMENTS = 1 << 18


@dataclass(eq=False)
class _Block:
    device: int
    limit: int
    thread: int
    was_on: bool = False  # What its thread's switch goes back to.


_lock = threading.Lock()
_barriers_up = ExitStack()

# Those that are open, in any thread. The device and the limit of the last apply to all.
_blocks: list[_Block] = []


def checked_limit(max_elements: object) -> int:
    if not isinstance(max_elements, int) or not 0 < max_elements < 1 << 63:
        raise ValueError(f"max_elements must be a positive integer, not {max_elements!r}")
    return max_elements


def accelerate(
    device: _java.Device = None, *, max_elements: int = MAX_ELEMENTS
) -> "_GeneratorContextManager[None]":
    """Gathers this thread's small operations on one device into batches, which Hotlane runs.

    Args:
        device: whose tensors are served; by default the current GPU.
        max_elements: operations on larger tensors stay in PyTorch. The operands of products,
            lookups and attention may be larger.

    Raises:
        HotlaneError: if the JVM, the device or the C++ extension is not to be had.
    """
    if callable(device):
        raise TypeError("to decorate a function, write @hotlane.accelerate(), with the parentheses")
    return _block(device, checked_limit(max_elements))


@contextmanager
def _block(device: _java.Device, limit: int) -> Iterator[None]:
    global _barriers_up
    block = _Block(_java.runtime(device), limit, threading.get_ident())
    extension = _extension.load()
    extension.hotlane_set_fault_word(block.device, _java.opened[block.device]._cdata)
    with _lock:
        _extension.cover()
        if not _blocks:
            _barriers_up = _barriers.raise_all()
        _blocks.append(block)
        _extension.configure(block.device, block.limit, len(_blocks))
    # A capture that began before the block has passed no barrier.
    captured = block.device != _java.CPU and torch.cuda.is_current_stream_capturing()
    block.was_on = extension.hotlane_switch(True)
    try:
        with _extension.paused(_java.CAPTURE) if captured else nullcontext():
            yield
    finally:
        _switch_back(block)
        try:
            _extension.flush()
        finally:
            with _lock:
                _blocks.remove(block)
                last = _blocks[-1] if _blocks else block
                _extension.configure(last.device, last.limit, len(_blocks))
                if not _blocks:
                    _barriers_up.close()


def _switch_back(block: _Block) -> None:
    """Coroutines and generators end their blocks in any order, and the last to end does this."""
    with _lock:
        later = [
            each for each in _blocks[_blocks.index(block) + 1 :] if each.thread == block.thread
        ]
    if later:
        later[0].was_on = block.was_on
    else:
        _extension.load().hotlane_switch(block.was_on and not _java.gone)
