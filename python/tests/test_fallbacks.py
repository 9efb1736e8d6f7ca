"""Which operations accelerate() leaves to PyTorch, and why."""

import pytest
import torch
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
            x.erfinv(), large.neg(), x[:0].neg(), large[:1].view(torch.int16).neg()
    assert hotlane.stats()["reasons"] == {"unsupported": 3, "size": 3, "empty": 3, "type": 3}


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
