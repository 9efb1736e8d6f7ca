"""Which operations accelerate() leaves to PyTorch, and why."""

import pytest
import torch
import torch.nn.functional as F
from conftest import chain
from torch.testing import assert_close

import hotlane


def test_overlapping_operands_are_left_to_pytorch(device):
    data = torch.arange(8.0, device=device)
    with hotlane.accelerate(device):
        for _ in range(2):
            data[:4].add_(data[4:])
        with pytest.raises(RuntimeError, match="single memory location"):
            data[:4].add_(data[1:5])
    assert data.tolist() == [8, 11, 14, 17, 4, 5, 6, 7]
    assert hotlane.stats()["operations"]["add_.Tensor"]["reasons"]["overlap"] == 1


def test_a_changing_number_is_not_a_new_call(x, device):
    with hotlane.accelerate(device):
        results = [x * (0.5 + step) for step in range(50)]
    assert_close(results, [x * (0.5 + step) for step in range(50)])
    assert hotlane.stats()["served"] >= 49


def test_fallbacks_have_reasons(x, device):
    large = torch.ones(25, device=device)
    with hotlane.accelerate(device, max_elements=24):
        for _ in range(3):
            x.erfinv(), x[:0].neg(), large[:1].view(torch.int16).neg()
        for _ in range(3):  # Last, since little is looked at after one of these.
            large.neg()
    assert hotlane.stats()["reasons"] == {"unsupported": 3, "size": 3, "empty": 3, "type": 3}


def test_deterministic_mode_gets_pytorchs_own_bits(x, device):
    def run():
        return [chain(x * torch.tensor([1.0, 2.0], device=device)[[1]]) for _ in range(3)]

    torch.use_deterministic_algorithms(True)
    try:
        with hotlane.accelerate(device):
            actual = run()
        assert_close(actual, run(), rtol=0, atol=0)
    finally:
        torch.use_deterministic_algorithms(False)
    assert hotlane.stats()["served"] == 0
    assert hotlane.stats()["reasons"]["deterministic mode"] >= 300


def test_short_runs_and_those_among_large_operations_are_left_to_pytorch(x, device):
    large = torch.ones(25, device=device)
    for other, tried in ((x.erfinv, 16), (large.neg, 1)):
        with hotlane.accelerate(device, max_elements=24):
            chain(x), x.neg()
        with hotlane.accelerate(device, max_elements=24):
            hotlane.stats(reset=True)
            for _ in range(50):
                x.neg(), other()
            stats = hotlane.stats(reset=True)
            assert (stats["served"], stats["reasons"]["load"]) == (tried, 50 - tried)
            for _ in range(10):  # The last of these finds the stream idle, also on a busy card.
                getattr(torch, device).synchronize()
                x.neg()
            chain(x), chain(x)
        assert hotlane.stats()["served"] > 100


def test_among_large_operations_results_gradients_and_errors_are_pytorchs_own(x, device):
    large = torch.ones(25, device=device)
    weight = torch.randn(6, 6, device=device, requires_grad=True)
    calls = [
        lambda: F.linear(x, weight[:4]),
        lambda: F.layer_norm(x, (6,), weight[0]),
        lambda: F.rms_norm(x, (6,), weight[1]),
        lambda: F.scaled_dot_product_attention(*[weight[:4].view(1, 1, 3, 8)] * 3),
        lambda: torch.cat([weight[0], x[0]]).roll(1, 0),
        lambda: x.clone().mul_(weight[2]).add_(2).to(torch.float64).mean(0) ** 2,
        lambda: weight[3].erf(),
    ]

    def run():
        results = [(large.neg(), call())[1] for call in calls]
        large.neg()
        with pytest.raises(RuntimeError, match="must match the size"):
            x + x[0, :5]
        return results

    def with_gradients(results):
        return [(each, torch.autograd.grad(each.square().sum(), weight)) for each in results]

    expected = with_gradients(run())
    with hotlane.accelerate(device, max_elements=24):
        run()
        actual = run()
        assert hotlane.stats()["served"] == 0
        assert_close(with_gradients(actual), expected)
        for _ in range(10):
            getattr(torch, device).synchronize()
            x.neg()
        chain(x), chain(x)
    assert hotlane.stats()["served"] > 100


def test_among_large_operations_a_result_or_a_listed_operand_can_be_too_large(x, device):
    large = torch.ones(5, 5, device=device)
    with hotlane.accelerate(device, max_elements=24):
        large.neg()
        hotlane.stats(reset=True)
        x.t() @ x, torch.stack([large]), torch.cat([x, x]), large.sum()
        assert hotlane.stats(reset=True)["reasons"] == {"size": 4}
        large @ large[0], x.neg(), x.erf()
        assert hotlane.stats()["reasons"] == {"load": 3}
