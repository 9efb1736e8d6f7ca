"""Under accelerate(), numbers, errors and gradients are PyTorch's."""

import pytest
import torch
from conftest import chain
from torch.testing import assert_close

import hotlane


@pytest.mark.filterwarnings("ignore:.*(prototype|beta)")
def test_sparse_and_nested_tensors(both_ways, x):
    def run():
        nested = torch.nested.nested_tensor([x * 2, x[:2] + 1]).transpose(1, 2).contiguous()
        sparse = (x * 2).relu().to_sparse().t().clone().select(0, 1)
        return nested.softmax(-1).to_padded_tensor(0), sparse.to_dense()

    both_ways(run)


def test_random_numbers_keep_their_order(both_ways, x):
    both_ways(lambda: [torch.rand_like(x) * 2, torch.dropout(x + 1, 0.5, True), (x * 0).normal_()])


def test_errors_are_pytorchs_and_come_at_the_call(x, device):
    if device != "cpu":
        pytest.skip("a bad index ruins a CUDA context")
    with hotlane.accelerate(device):
        for _ in range(2):
            before = x + 1
            x.index_select(0, torch.tensor([3]))
            x.long() // 2
        with pytest.raises(IndexError):
            x.index_select(0, torch.tensor([4]))
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            x.long() // 0
        for _ in range(2):
            x.half().fill_(1.0)
            with pytest.raises(RuntimeError, match="overflow"):
                x.half().masked_fill(x > 0, 1e30)
            with pytest.raises(RuntimeError, match="must match the size"):
                x + x.t()
    assert_close(before, x + 1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_numbers_at_the_edges(both_ways, dtype, device):
    edges = [0.1, -0.1, 0.0, -0.0, 1, 2049, 257, float("inf"), -float("inf"), float("nan")]
    x = torch.tensor(edges, dtype=dtype, device=device)
    functions = [torch.eq, torch.le, torch.gt, torch.mul, torch.div, torch.pow, torch.clamp_min]
    numbers = [0.1, -0.1, 0, 0.5, -0.5, 2, -1, 3, 257, 2049, True]
    both_ways(lambda: [f(x, n) for f in functions for n in numbers])
    both_ways(lambda: [torch.nn.functional.threshold(x, n, 7) for n in numbers])


def test_integers_keep_every_bit(both_ways, device):
    big = (1 << 62) + 1
    x = torch.tensor([big, -big, 3], device=device)
    both_ways(
        lambda: [x + big, x.add(x, alpha=3), x == big, x.clamp_min(big - 2), x.clone().fill_(big)]
    )
    both_ways(lambda: torch.constant_pad_nd(x, (1, 1), big))


def test_higher_order_operators(both_ways, x):
    class Twice(torch._ops.HigherOrderOperator):
        def __call__(self, function, operand):
            return super().__call__(function, operand)

    def run():
        late = Twice("twice")  # Made after the extension has been loaded.
        for key in (torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeExplicitAutograd):
            late.py_impl(key)(lambda function, operand: function(function(operand)))
        branch = torch.ops.higher_order.cond
        return late(torch.sin, x + 1), branch(x.sum() > 0, torch.tanh, torch.neg, (x * 2,))

    both_ways(run)


def test_the_default_type_is_followed(both_ways, device):
    whole = torch.arange(5, device=device)
    both_ways(lambda: whole / 3)
    torch.set_default_dtype(torch.float64)
    try:
        both_ways(lambda: whole / 3)
    finally:
        torch.set_default_dtype(torch.float32)


def test_autocast_autograd_and_transforms_stay_above(both_ways, x, device):
    weight = torch.randn(5, 6, device=device, requires_grad=True)

    def run():
        with torch.autocast(device, torch.bfloat16):
            y = torch.nn.functional.linear(x, weight).tanh()
        return y, torch.autograd.grad(y.float().sum(), weight)

    served = both_ways(run, rtol=2e-2, atol=2e-2)["operations"]
    assert served["mm"]["served"] == 2 and served["tanh_backward"]["served"] == 1
    both_ways(lambda: torch.vmap(torch.func.grad(lambda row: row.sin().sum()))(x) * 2)
    both_ways(lambda: [t * 2 for t in torch.func.jvp(torch.sin, (x,), (x,))])
    both_ways(torch.inference_mode()(lambda: chain(x).softmax(0)))


def test_an_overwritten_tensor_still_stops_a_backward_pass(x, device):
    with hotlane.accelerate(device):
        for _ in range(2):
            y = x.clone().requires_grad_().exp()
            y.add_(1)
            with pytest.raises(RuntimeError, match="modified by an inplace operation"):
                y.sum().backward()


def test_bad_arguments():
    with pytest.raises(ValueError, match="not on 'meta'"), hotlane.accelerate("meta"):
        pass
    with pytest.raises(ValueError, match="positive"), hotlane.accelerate("cpu", max_elements=0):
        pass
    if not torch.cuda.is_available():
        with pytest.raises(hotlane.HotlaneError, match="device='cpu'"), hotlane.accelerate():
            pass
