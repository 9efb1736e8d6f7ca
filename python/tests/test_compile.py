"""The back end for torch.compile."""

import pytest
import torch
from torch._dynamo.exc import Unsupported
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.testing import assert_close

import hotlane


def compiled(function, **settings):
    return torch.compile(function, backend=hotlane.backend, fullgraph=True, **settings)


def test_sizes_are_bound_at_run_time(device):
    def function(x, w):
        rows = x.shape[0]
        y = torch.relu(x @ w + rows).t().reshape(2, 2 * rows)
        return y[:, : rows + 1].softmax(-1) * torch.arange(rows + 1, device=x.device)

    counter = CompileCounterWithBackend(hotlane.backend)
    fast = torch.compile(function, backend=counter, dynamic=True, fullgraph=True)
    w = torch.randn(7, 4, device=device)
    for rows in range(5, 105):
        x = torch.randn(rows, 7, device=device)
        assert_close(fast(x, w), function(x, w), rtol=1e-4, atol=1e-3)
    stats = hotlane.stats()
    assert (counter.frame_count, stats["batches"], stats["fallback"]) == (1, 100, 0)


def test_inductors_modes_are_refused_by_name(x):
    with pytest.raises(Exception, match="mode='reduce-overhead' is for Inductor"):
        torch.compile(lambda y: y + 1, backend="hotlane", mode="reduce-overhead")(x)


def test_compiled_code_with_a_writing_operation_inside_a_block(x):
    @torch.library.custom_op("writing::increment", mutates_args=["tensor"])
    def increment(tensor: torch.Tensor) -> None:
        tensor.add_(1)

    def function(y):
        y = y * 2
        increment(y)
        return y + 1

    fast = compiled(function)
    with hotlane.accelerate(x.device):
        assert_close([fast(x), fast(x)], [function(x)] * 2)


def test_an_integer_beyond_a_word(device):
    fast, x = compiled(lambda y, n: y * n, dynamic=True), torch.randn(3, device=device)
    for number in (5, 1 << 63):
        assert_close(fast(x, number), x * number)
    assert hotlane.stats()["served"] == 1


def test_unsupported_nodes_run_in_pytorch_in_order(device):
    def function(x):
        y = (x * 0.1).t()
        noise = torch.rand_like(x)
        return (y.erfinv()[1:] + y[:-1]).sum(0), noise * 2, y, torch.rand_like(x)

    x, fast = torch.randn(3, 5, device=device), compiled(function)
    torch.manual_seed(1)
    actual = fast(x)
    torch.manual_seed(1)
    assert_close(actual, function(x), check_stride=True)
    stats = hotlane.stats()
    assert stats["operations"]["erfinv"] == {"served": 0, "reasons": {"unsupported": 1}}
    assert (stats["served"], stats["batches"]) == (4, 2)


def test_aliases_and_writes_to_inputs(device):
    def function(x, cache):
        y = x.exp()
        cache[1].copy_(y[0])
        x.mul_(2)
        return y, y[1], cache[1:]

    given = [torch.randn(4, 3, device=device)[1:], torch.zeros(2, 3, device=device)]
    copies = [each.clone() for each in given]
    actual, expected = compiled(function)(*given), function(*copies)
    for results in (actual, expected):
        results[1].zero_()
        results[2].add_(1)
    assert_close((actual, given), (expected, copies))
    assert hotlane.stats()["served"] > 0


def test_sizes_that_depend_on_data(device):
    def function(x):
        return (x[x > 0] * 2).sum() + x.sum()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        fast = compiled(function)
        for _ in range(3):
            x = torch.randn(9, device=device)
            assert_close(fast(x), function(x))
    assert hotlane.stats()["operations"]["mul.Tensor"]["reasons"] == {
        "size that depends on data": 3
    }


def test_pytorch_repeats_a_run_that_fails():
    def function(table, ids):
        return torch.embedding(table, ids).exp()

    fast, table, ids = compiled(function), torch.randn(4, 2), torch.tensor([3])
    assert_close(fast(table, ids), function(table, ids))
    with pytest.raises(IndexError):
        fast(table, ids + 1)
    hotlane.kill("exp", "cpu")
    try:
        hotlane.stats(reset=True)
        assert_close(fast(table, ids), function(table, ids))
        (reason,) = hotlane.stats(reset=True)["reasons"]
        assert "exp" in reason
    finally:
        hotlane.lift_kill("exp", "cpu")
    assert_close(fast(table, ids), function(table, ids))
    assert hotlane.stats()["served"] == 2


def test_what_is_traced_once_java_has_gone_runs_in_pytorch(device, monkeypatch):
    fast, x = compiled(lambda y: y.sinh() * 2), torch.randn(5, device=device, requires_grad=True)
    result = fast(x)
    monkeypatch.setattr(hotlane._java, "gone", "gone")  # As after a shutdown or a fork.
    assert_close(torch.autograd.grad(result.sum(), x)[0], x.cosh() * 2)
    assert_close(fast(x.detach()[1:]), x[1:].sinh() * 2)
    stats = hotlane.stats()
    assert (stats["served"], set(stats["reasons"])) == (2, {"gone"})


def test_inside_accelerate(both_ways, device):
    x = torch.randn(5, device=device)
    fast = compiled(lambda y: (y.sin() * 0.5).erfinv() + 1)
    assert both_ways(lambda: fast(x * 2) * 3)["served"] == 5


def test_options(device):
    x = torch.randn(5, device=device)
    assert_close(compiled(lambda y: y.cos(), options={"max_elements": 4})(x), x.cos())
    assert hotlane.stats()["reasons"] == {"size": 1}
    with pytest.raises(RuntimeError, match="only option"):
        compiled(lambda y: y.tan(), options={"speed": 11})(x)


def attend(q, k, keys, at):
    keys.index_copy_(1, at, k)
    keys[:, :1].copy_(k * 2)
    at.add_(1)
    return torch.nn.functional.scaled_dot_product_attention(q, keys, keys).roll(1, -1)


def test_a_large_cache_is_written_in_place(device):
    q, k, keys = (torch.randn(2, n, 4, device=device) for n in (1, 1, 50))
    given = [q, k, keys, torch.tensor([3], device=device)]
    copies, fast = [each.clone() for each in given], compiled(attend, options={"max_elements": 8})
    for step in range(4):
        version, given[0], copies[0] = keys._version, q + step, q + step
        assert_close((fast(*given), given), (attend(*copies), copies))
        assert keys._version > version
    stats = hotlane.stats()
    assert (stats["batches"], stats["fallback"]) == (4, 0)
    assert stats["operations"]["scaled_dot_product_attention"]["served"] == 4


def reads_the_old_contents_late(cache, x):
    new = cache.slice_scatter(x[:1], 0, 1, 2)
    old = (cache[1] * new[1]).erfinv()
    cache.copy_(new)
    return old


def swaps(cache, x):
    kept = cache[0].clone()
    cache[0] = x[1]
    x[1] = kept
    return cache.sum(0)


def writes_on_both_sides_of_pytorch(cache, x):
    cache[0] = x[0] * 0.5
    cache[1] = cache[0].erfinv() + cache[1]
    return cache.flip(0) + 1


def shifts(cache, x):
    cache[1:] = cache[:-1].clone()
    return cache, cache[0] * x[0]


@pytest.mark.parametrize(
    "function", [reads_the_old_contents_late, swaps, writes_on_both_sides_of_pytorch, shifts]
)
def test_writes_keep_their_order(function, device):
    given = [torch.rand(4, 3, device=device).t(), torch.rand(3, 4, device=device)]
    copies, fast = [each.clone() for each in given], compiled(function)
    for _ in range(3):
        assert_close((fast(*given), given), (function(*copies), copies), equal_nan=True)
    assert hotlane.stats()["served"] > 0


@pytest.mark.parametrize("gradient", [False, True])
def test_a_view_of_a_written_input_that_lies_inside_another(gradient, device):
    def function(cache):
        cache[0] = cache[1].clone() @ cache[:3].clone()
        cache.add_(1)
        return cache[: cache.shape[0] - 1]

    fast, leaf = compiled(function, dynamic=True), torch.rand(7, 3, device=device)
    leaf.requires_grad_(gradient)
    for part in (slice(0, 5), slice(2, 7)):
        hotlane.stats(reset=True)
        data, copy = leaf.clone(), leaf.clone()
        assert_close((fast(data[part]), data), (function(copy[part]), copy))
        assert ("layout" in hotlane.stats()["reasons"]) == (part.start > 0)


def test_inputs_that_come_to_overlap_a_written_one_go_to_pytorch(device):
    def function(cache, x):
        cache[:2] = x[:2] * 2
        return cache.sum()

    fast, data = compiled(function), torch.arange(6.0, device=device)
    for _ in range(3):
        fast(data[:4].clone(), data[2:].clone())
    assert (fast(data[:4], data[2:]).item(), data.tolist()) == (15, [4, 6, 2, 3, 4, 5])
    assert set(hotlane.stats()["reasons"]) == {"overlap"}


def test_what_is_kept_whole_still_follows_autocast_and_autograd(device):
    def function(x, w):
        with torch.autocast(device, torch.bfloat16):
            return x @ w

    x, w = torch.randn(3, 4, device=device), torch.randn(4, 4, device=device)
    assert_close(compiled(function)(x, w), function(x, w))
    w.requires_grad_()
    gradients = [torch.autograd.grad(f(x, w).sum(), w) for f in (compiled(torch.matmul), torch.mm)]
    assert_close(*gradients)


def test_tangents_are_not_dropped(device):
    fast, x = compiled(lambda y: y.sin() * 3), torch.randn(5, device=device)
    with forward_ad.dual_level():
        try:
            result = forward_ad.unpack_dual(fast(forward_ad.make_dual(x, torch.ones_like(x))))
        except Unsupported as refusal:
            if "dual tensor" not in str(refusal):
                raise
            pytest.skip("this PyTorch hands no tangent to a back end")
    assert_close(tuple(result), (x.sin() * 3, x.cos() * 3))


def test_temporaries_outgrow_their_first_memory(device):
    def function(x):
        return x.double().expand(6, -1).mul(2).cumsum(0).cumsum(0).cumsum(0)[-1]

    x, fast = (
        torch.rand(1 << 18, device=device),
        compiled(function, options={"max_elements": 1 << 21}),
    )
    for _ in range(3):
        assert_close(fast(x), function(x))
    assert hotlane.stats()["batches"] == 3
