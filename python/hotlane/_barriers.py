"""Flushes before the calls that reach a tensor's memory or a stream without the dispatcher."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import torch
import torch.utils.dlpack
from torch import Tensor

from hotlane import _extension
from hotlane._java import CAPTURE

Function = Callable[..., Any]
Wrapper = Callable[[Function], Function]


def raise_all() -> ExitStack:
    """Puts the barriers in place, until the result is closed."""
    undo = ExitStack()
    for wrapper, owner, names in _barriers():
        for name in names.split():
            if hasattr(owner, name):
                _wrap(undo, owner, name, wrapper)

    @functools.cache
    def before_inductor() -> None:
        from torch._inductor.output_code import CompiledFxGraph

        _wrap(undo, CompiledFxGraph, "__call__", _switched_off)

    # Inductor takes a second to import, which only those who compile should pay.
    if "torch._dynamo" in sys.modules:
        before_inductor()
    else:
        _wrap(undo, torch, "compile", functools.partial(_preceded, before_inductor))
    return undo


def _barriers() -> Iterator[tuple[Wrapper, object, str]]:
    """Those of every supported version of PyTorch, so an owner may lack a name."""
    yield _flushing, Tensor, "numpy tolist data_ptr const_data_ptr untyped_storage"
    yield _flushing, Tensor, "apply_ map_ map2_"
    yield _flushing, torch.UntypedStorage, "data_ptr resize_ is_shared __getitem__ _write_file"
    yield _flushing, torch.UntypedStorage, "_resize_with_addr_ _swap_data_ptr_"
    yield _switched_off, torch.UntypedStorage, "copy_ fill_ _byteswap _set_from_file"
    yield _switched_off, torch.UntypedStorage, "_share_cuda_ _share_fd_cpu_ _share_filename_cpu_"
    for module in (torch, torch.random):
        yield _flushing, module, "set_rng_state"
    yield _exporting, Tensor, "__dlpack__ __cuda_array_interface__"
    yield _exporting, torch.utils.dlpack, "to_dlpack"
    yield _exporting, torch, "to_dlpack"
    for module in (torch.cuda, torch.accelerator, torch.cpu):
        yield _flushing, module, "synchronize empty_cache"
    yield _flushing, torch.cuda.memory, "empty_cache _cuda_beginAllocateCurrentThreadToPool"
    yield _flushing, torch.cuda.memory, "_cuda_endAllocateToPool"
    yield _flushing, torch.cuda.Stream, "synchronize query wait_event wait_stream record_event"
    yield _flushing, torch.cuda.Event, "record wait"
    # A backward pass guards its tensors less well, so it starts with none waiting, and functions of
    # the user's own, which may well take pointers, run in PyTorch.
    yield _flushing, torch.autograd, "_engine_run_backward"
    yield _switched_off, torch.autograd.function.BackwardCFunction, "apply apply_boxed"
    # What was sealed before a profiler starts would refuse it the pointers that it notes.
    yield _flushing, torch.autograd.profiler, "_enable_profiler _toggle_collection_dynamic"
    yield _flushing, torch.profiler.profiler, "_enable_execution_trace_observer"
    for graph in (torch.cuda.CUDAGraph, getattr(torch.accelerator, "Graph", None)):
        yield _flushing, graph, "replay"
        yield _beginning_capture, graph, "capture_begin"
        yield _ending_capture, graph, "capture_end"
    # DistributedDataParallel reads, in C++, the CPU tensors that it has just filled.
    if torch.distributed.is_available():
        yield _switched_off, torch.distributed, "_verify_params_across_processes"
        yield _switched_off, torch._C._distributed_c10d.Reducer, "_rebuild_buckets"
    # Generated kernels take pointers in C++, between calls of ordinary operations.
    yield _switched_off, torch._C, "_cuda_jiterator_compile_and_launch_kernel"
    yield _switched_off, torch._C.ScriptFunction, "__call__"
    yield _switched_off, torch._C.ScriptMethod, "__call__"
    loader = torch._C._aoti.AOTIModelPackageLoader
    yield _switched_off, loader, "run boxed_run load_constants update_constant_buffer"


def _wrap(undo: ExitStack, owner: object, name: str, wrapper: Wrapper) -> None:
    original = getattr(owner, name)
    if name in vars(owner):
        undo.callback(setattr, owner, name, vars(owner)[name])
    else:
        undo.callback(delattr, owner, name)
    if isinstance(original, property):
        setattr(owner, name, property(wrapper(original.__get__)))
    else:
        setattr(owner, name, functools.wraps(original)(wrapper(original)))


def _preceded(action: Callable[[], None], function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        action()
        return function(*args, **kwargs)

    return call


def _flushing(function: Function) -> Function:
    return _preceded(_extension.flush, function)


def _exporting(function: Function) -> Function:
    def call(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        with _extension.switched_off():
            result = function(tensor, *args, **kwargs)
        _extension.export(tensor)
        return result

    return call


def _switched_off(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        with _extension.switched_off():
            return function(*args, **kwargs)

    return call


def _beginning_capture(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            _extension.pause(CAPTURE)
            return function(*args, **kwargs)
        except BaseException:
            _extension.resume(CAPTURE)
            raise

    return call


def _ending_capture(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        finally:
            _extension.resume(CAPTURE)

    return call
