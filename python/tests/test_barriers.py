"""Whatever looks at memory from outside the dispatcher sees what was waiting."""

import contextlib
import copy
import ctypes
import io
import pickle
import sys

import pytest
import torch
from conftest import chain
from torch.testing import assert_close

import hotlane


def saved(tensor):
    file = io.BytesIO()
    torch.save(tensor, file)
    file.seek(0)
    return torch.load(file)


READS = {
    "item": lambda t: t[1, 2].item(),
    "bool": lambda t: bool(t[0, 0] > 1),
    "tolist": lambda t: t.tolist(),
    "numpy": lambda t: t.cpu().numpy().tolist(),
    "print": lambda t: f"{t} {t[0, 0]:.3f}",
    "pointer": lambda t: ctypes.string_at((c := t.cpu()).data_ptr(), c.nbytes),
    "storage": lambda t: t.untyped_storage().tolist(),
    "dlpack": lambda t: torch.from_dlpack(t).tolist(),
    "pickle": lambda t: pickle.loads(pickle.dumps(t)).tolist(),
    "save": lambda t: saved(t).tolist(),
    "deepcopy": lambda t: copy.deepcopy(t).tolist(),
    "constructor": lambda t: torch.tensor([t[0, 0], t[1, 1]]).tolist(),
    "mask": lambda t: t[t > 1].tolist(),
    "index": lambda t: t[(t[0, :2] > 1).long()].tolist(),
    "composite": lambda t: [p.shape for p in t.tensor_split((t[0, :1].abs() > 0).long().cpu())],
    "resize": lambda t: t.resize_(100)[:24].tolist(),
    "sparse": lambda t: (t.to_sparse() * 2).to_dense().tolist(),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_reads_see_what_is_waiting(read, x, waiting):
    with hotlane._extension.switched_off():
        expected = read(x * 2 + 1)
    for _ in range(2):
        assert read(waiting()) == expected


STORAGE_USES = {
    "clone": lambda s: s.clone().tolist(),
    "slice": lambda s: s[4:8].tolist(),
    "fill": lambda s: s.fill_(1).tolist(),
    "copy": lambda s: s.copy_(torch.ones(6).untyped_storage()).tolist(),
    "byteswap": lambda s: s.byteswap(torch.float32),
    "share": lambda s: (s.is_shared(), s.share_memory_().is_shared()),
}


@pytest.mark.parametrize("use", STORAGE_USES.values(), ids=STORAGE_USES)
def test_a_storage_that_was_taken_earlier(use):
    def run():
        tensor = torch.arange(6.0)
        storage = tensor.untyped_storage()
        tensor.add_(1)
        return use(storage), tensor.view(torch.int32).tolist()

    with hotlane.accelerate("cpu"):
        actual = [run(), run()]
    assert actual == [run(), run()]
    assert hotlane.stats()["operations"]["add_.Tensor"]["served"] > 0


@pytest.mark.skipif(
    not hasattr(torch.UntypedStorage, "_swap_data_ptr_"), reason="this PyTorch swaps no storages"
)
def test_a_storage_gives_its_memory_away():
    with hotlane.accelerate("cpu"):
        for _ in range(2):
            tensor, other = torch.arange(3.0), torch.zeros(3)
            storages = tensor.untyped_storage(), other.untyped_storage()
            tensor.add_(1)
            storages[1]._swap_data_ptr_(storages[0])
            assert (tensor.tolist(), other.tolist()) == ([0, 0, 0], [1, 2, 3])
    assert hotlane.stats()["operations"]["add_.Tensor"]["served"] > 0


def test_resizing_a_storage_at_an_address_is_a_barrier(x, device, monkeypatch):
    def resize(storage, size, address):
        """Later versions of PyTorch have this, and it needs a card."""
        return torch._C.TensorBase.data_ptr(results[1])

    monkeypatch.setattr(torch.UntypedStorage, "_resize_with_addr_", resize, raising=False)
    storage = x.untyped_storage()
    with hotlane.accelerate(device):
        results = [x * 2 for _ in range(2)]
        assert storage._resize_with_addr_(0, 0) == results[1].data_ptr()
    assert hotlane.stats()["served"] > 0


def test_the_accelerators_graphs_are_barriers_too(x, device, monkeypatch):
    class Graph:
        """Later versions of PyTorch have one, which needs a card."""

        capture_begin = capture_end = replay = lambda _: None

    monkeypatch.setattr(torch.accelerator, "Graph", Graph, raising=False)
    graph = Graph()
    with hotlane.accelerate(device):
        for step in (graph.replay, graph.capture_begin):
            results = [x * 2 for _ in range(2)]
            step()
            assert torch._C.TensorBase.data_ptr(results[1]) != 0
        hotlane.stats(reset=True)
        x * 2
        graph.capture_end()
        x * 2
    assert hotlane.stats()["reasons"] == {"CUDA graph capture": 1}
    assert hotlane.stats()["served"] == 1


def test_a_copy_of_the_generators_state():
    state, expected = torch.get_rng_state(), torch.rand(3)
    with hotlane.accelerate("cpu"):
        for _ in range(2):
            torch.set_rng_state(state.clone())
            assert_close(torch.rand(3), expected)


class Wave(torch.nn.Module):
    def forward(self, x):
        return (x * x + x).sin() * 2


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no jit.trace")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscripts_fused_kernels(both_ways, x):
    """They are on by default on a GPU alone."""
    before = torch._C._jit_can_fuse_on_cpu(), torch._C._jit_get_te_must_use_llvm_cpu()
    torch._C._jit_override_can_fuse_on_cpu(True)
    torch._C._jit_set_te_must_use_llvm_cpu(False)
    try:
        for traced in (torch.jit.trace(Wave(), x), torch.jit.trace(lambda t: Wave()(t), x)):
            both_ways(lambda f=traced: [f(x * step) + 1 for step in range(3)])
            assert "TensorExprGroup" in str(torch.jit.last_executed_optimized_graph())
            assert_close(traced(x), Wave()(x))
    finally:
        torch._C._jit_override_can_fuse_on_cpu(before[0])
        torch._C._jit_set_te_must_use_llvm_cpu(before[1])


def test_waits_run_the_batch(waiting, device):
    for wait in (getattr(torch, device).synchronize, torch.cuda.empty_cache, hotlane.flush):
        result = waiting()
        wait()
        assert torch._C.TensorBase.data_ptr(result) != 0


def test_inductor_that_is_first_imported_inside_a_block(x, device, monkeypatch):
    from torch._inductor.output_code import CompiledFxGraph

    def kernel(tensor):
        """It takes a pointer as Inductor's do, and needs no C++ compiler."""
        result = tensor + 1
        torch._C.TensorBase.data_ptr(result)
        return result

    monkeypatch.setattr(CompiledFxGraph, "__call__", kernel)
    with contextlib.ExitStack() as blocks:
        with monkeypatch.context() as early:
            early.delitem(sys.modules, "torch._dynamo")
            blocks.enter_context(hotlane.accelerate(device))
        torch.compile(torch.sin, backend="eager")
        results = [CompiledFxGraph.__call__(x * 2) for _ in range(3)]
    assert_close(results, [x * 2 + 1] * 3)


def test_barriers_come_down(device):
    before = (dict(vars(torch.Tensor)), torch.cuda.synchronize)
    with pytest.raises(KeyError), hotlane.accelerate(device), hotlane.accelerate(device):
        raise KeyError
    assert (dict(vars(torch.Tensor)), torch.cuda.synchronize) == before
    chain(torch.ones(3, device=device))
    assert hotlane.stats()["served"] == hotlane.stats()["fallback"] == 0


@pytest.mark.parametrize("export", [torch.Tensor.numpy, "dlpack"])
def test_memory_that_numpy_can_write_never_waits(export):
    import numpy

    tensor = torch.zeros(3)
    with hotlane.accelerate("cpu"):
        tensor + 1
        array = numpy.from_dlpack(tensor) if export == "dlpack" else tensor.numpy()
        before = tensor + 1
        array[0] = 5
        tensor.add_(2)
        tensor.add_(2)
        assert array.tolist() == [9, 4, 4]
    assert before.tolist() == [1, 1, 1]
    assert hotlane.stats()["reasons"]["shared memory"] == 3


@pytest.mark.parametrize("boxed", [False, True])
def test_pointers_in_a_backward_pass(boxed, x, device):
    if boxed and not hasattr(torch.autograd.Function, "boxed_grads_call"):
        pytest.skip("this PyTorch passes no gradients in a list")
    address, seen = torch._C.TensorBase.data_ptr, []

    class Own(torch.autograd.Function):
        boxed_grads_call = boxed

        @staticmethod
        def forward(_, tensor):
            return tensor.clone()

        @staticmethod
        def backward(_, given):
            gradient = given[0] if boxed else given
            seen.append(bool(address(gradient) and address(gradient * 3)))
            return gradient

    def hook(gradient):
        try:
            address(gradient)
        except RuntimeError:
            seen.append("refused")

    with hotlane.accelerate(device):
        for _ in range(2):
            seen.clear()
            leaf = x.clone().requires_grad_()
            leaf.register_hook(hook)
            (Own.apply(leaf * 2) * 3).sum().backward()
    assert seen == [True, "refused"]
    assert_close(leaf.grad, torch.full_like(x, 6))


def test_a_profiler_records_the_shapes_of_what_is_waiting(x, waiting, capfd):
    before = waiting()
    with torch.autograd.profiler.profile(record_shapes=True) as profile:
        result = before * 2 + 1
    assert hotlane.stats()["served"] == 4
    shapes = [
        e.input_shapes[0] for e in profile.function_events if e.name in ("aten::mul", "aten::add")
    ]
    assert shapes == [[4, 6], [4, 6]]
    assert "RecordFunction" not in capfd.readouterr().err
    assert_close(result, x * 4 + 3)
