"""Defined operators, and the runtime's controls."""

import json

import pytest
import torch
from torch.testing import assert_close

import hotlane


def test_define_replace_and_roll_back(device):
    gated = hotlane.define("gated", "x * sigmoid(beta * x)", "x", "beta", device=device)
    x = torch.randn(5, 3, device=device).t()[1:]
    beta = torch.rand(5, device=device, dtype=torch.float64)
    assert_close(gated(x, 1.5), x * torch.sigmoid(1.5 * x))
    assert_close(gated(x, beta), x * torch.sigmoid(beta * x))
    assert gated(x[:0], 2).shape == (0, 5)
    assert gated.replace("x > beta") == gated.version == 2
    assert_close(gated(x, 0), x > 0)
    assert gated.rollback() == 1
    with hotlane.accelerate(device):
        results = [gated(x * 2, 1) + 1 for _ in range(2)]
    assert_close(results[1], torch.nn.functional.silu(x * 2) + 1)
    assert hotlane.stats()["operations"]["gated"]["served"] == 6


@pytest.mark.parametrize("name", ["gpu", "meta", "", -1, 1.5])
def test_a_wrong_device_is_named(name):
    with pytest.raises(ValueError, match=f"not on '{name}'"), hotlane.accelerate(name):
        pass
    with pytest.raises(ValueError, match=f"not on '{name}'"):
        hotlane.worker_alive(device=name)


def test_device_zero_is_the_first_card_and_not_the_current_one():
    assert hotlane._java._place(0) == torch.device("cuda:0")


def test_a_block_as_a_decorator(x, device):
    doubled = hotlane.accelerate(device)(lambda: x * 2)
    assert_close([doubled(), doubled()], [x * 2] * 2)
    assert hotlane.stats()["served"] > 0
    with pytest.raises(TypeError, match="parentheses"):
        hotlane.accelerate(doubled)


def test_mistakes_are_named(device):
    with pytest.raises(ValueError, match="sigmod"):
        hotlane.define("typo", "sigmod(x)", "x", device=device)
    twice = hotlane.define("twice", "x + y", "x", "y", device=device)
    x = torch.ones(2, device=device)
    for error, words, arguments in [
        (ValueError, "an argument for each", (x,)),
        (ValueError, "broadcast", (x, x.new_ones(3))),
        (ValueError, "no gradient", (x, x.clone().requires_grad_())),
        (ValueError, "not on meta", (x, x.to("meta"))),
        (TypeError, "plain, dense", (x, x.to_sparse())),
        (TypeError, "plain, dense", (x, x.short())),
        (TypeError, "not dict", (x, {})),
    ]:
        with pytest.raises(error, match=words):
            twice(*arguments)
    assert twice(x, x).tolist() == [2, 2]


def test_what_is_killed_runs_in_pytorch_or_fails(both_ways, device):
    x = torch.randn(5, device=device)
    growth = hotlane.define("growth", "exp(x) - 1", "x", device=device)
    both_ways(lambda: x.exp() + 1)
    hotlane.kill("exp", device)
    try:
        operations = both_ways(lambda: x.exp() + 1)["operations"]
        assert (operations["exp"]["served"], operations["add.Tensor"]["served"]) == (0, 1)
        with pytest.raises(hotlane.HotlaneError, match="exp"):
            growth(x)
    finally:
        hotlane.lift_kill("exp", device)
    assert both_ways(lambda: x.exp() + 1)["served"] == 2
    with pytest.raises(ValueError, match="nothing"):
        hotlane.kill("nothing", device)


def test_a_failed_batch_is_never_read(device):
    x = torch.randn(5, device=device)
    runtime = hotlane._java.runtime(device)
    with hotlane.accelerate(device):
        x.cosh()
        lost = x.cosh()
        hotlane._java.control(runtime, "kill", "cosh")  # Behind the batch's back.
        with pytest.raises(hotlane.HotlaneError, match="cosh"):
            hotlane.flush()
        hotlane.lift_kill("cosh", device)
        with pytest.raises(RuntimeError, match="Hotlane failed to compute this tensor"):
            lost.sum()
        assert x.cosh().isfinite().all()


def test_queue_liveness_and_trace(both_ways, device, tmp_path):
    x = torch.randn(5, device=device)
    hotlane.set_yield_every(0, device)
    with pytest.raises(ValueError, match="0 or more"):
        hotlane.set_yield_every(-1, device)
    before = hotlane.peek_queue(device)
    with hotlane.trace(tmp_path / "a trace.json", device):
        both_ways(lambda: x.softmax(0))
    assert any(
        event["name"] == "rows" for event in json.loads((tmp_path / "a trace.json").read_text())
    )
    getattr(torch, device).synchronize()
    after = hotlane.peek_queue(device)
    assert after["processed"] > before["processed"] and after["head"] == after["tail"]
    assert hotlane.worker_alive(device)
    with pytest.raises(hotlane.HotlaneError, match="missing"):
        hotlane.trace(tmp_path / "missing" / "t.json", device).__enter__()
