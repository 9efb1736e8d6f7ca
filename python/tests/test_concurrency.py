"""accelerate() among coroutines, threads and forked processes."""

import asyncio
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from conftest import chain
from torch.testing import assert_close

import hotlane


def test_coroutines_end_their_blocks_in_any_order(x, device):
    async def job(steps):
        with hotlane.accelerate(device):
            for _ in range(steps):
                await asyncio.sleep(0)
                x.neg_()

    async def all_jobs():
        await asyncio.gather(job(2), job(9), job(4))

    expected = -x
    asyncio.run(all_jobs())
    chain(x)
    stats = hotlane.stats()
    assert stats["served"] + stats["fallback"] == 15
    assert_close(x, expected)


def test_tensors_pass_between_threads(x, waiting):
    there, back = queue.Queue(), queue.Queue()

    def other():
        for tensor in iter(there.get, None):
            back.put(tensor.flip(0))
            x.neg_()
            back.put(None)

    thread = threading.Thread(target=other, daemon=True)
    thread.start()
    for _ in range(3):
        expected = torch.tensor(x.tolist(), device=x.device).flip(0).mul(2).add(1).tolist()
        there.put(waiting())
        assert back.get(timeout=60).tolist() == expected
        back.get(timeout=60)
    there.put(None)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: F.rms_norm(t, (6,)),
        lambda t: torch.ops.aten.mish_backward(t, t),
        lambda t: F.scaled_dot_product_attention(*[t.view(1, 1, 3, 8)] * 3),
        lambda t: torch.cat([t, t]),
    ],
    ids=["rms_norm", "mish_backward", "attention", "cat"],
)
def test_any_kind_of_kernel_in_another_thread_runs_the_batch_first(x, waiting, call):
    with ThreadPoolExecutor(1) as other:
        actual = other.submit(call, waiting()).result(60)
        assert_close(actual, other.submit(lambda: call(x * 2 + 1)).result(60))


def test_an_operation_that_is_defined_after_the_first_block(x, device):
    with hotlane.accelerate(device):
        x * 2
    # A library that is merely dropped stays in `torch.ops`, and breaks a later import of Inductor.
    with torch.library._scoped_library("late", "DEF") as library:
        library.define("address(Tensor x) -> int")
        library.impl("address", torch._C.TensorBase.data_ptr, device.upper())
        with ThreadPoolExecutor(1) as other, hotlane.accelerate(device):
            result = x * 2
            assert other.submit(torch.ops.late.address, result).result(60) == result.data_ptr()
    assert hotlane.stats()["served"] > 0


def test_a_write_to_one_row_leaves_the_others_to_other_threads(x, device):
    expected = x.clone()
    expected[0] += 3
    with ThreadPoolExecutor(1) as other, hotlane.accelerate(device):
        other.submit(hotlane.flush).result(60)
        for _ in range(3):
            x[0].add_(1)
            # As another thread's kernel does, which passed the dispatcher just before the write.
            assert torch._C.TensorBase.data_ptr(x[1]) != 0
    assert hotlane.stats()["served"] >= 2
    assert_close(x, expected)


def test_many_threads_share_operands(x, device):
    results = {}

    def work(number):
        with hotlane.accelerate(device):
            results[number] = [chain(x + number).erfinv().tolist() for _ in range(10)]

    threads = [threading.Thread(target=work, args=(n,), daemon=True) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
    assert hotlane.stats()["served"] > 5000
    for number in range(6):
        assert_close(
            torch.tensor(results[number]), chain(x + number).erfinv().cpu().expand(10, 4, 6)
        )


def test_distributed_data_parallel_in_one_process(monkeypatch):
    def train():
        torch.manual_seed(1)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 2))
        for _ in range(3):
            model(torch.randn(3, 4)).tanh().sum().backward()
        return [each.grad for each in model.parameters()]

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        with hotlane.accelerate("cpu"):
            actual = [train(), train()]
        assert_close(actual, [train()] * 2)
    finally:
        torch.distributed.destroy_process_group()
    assert hotlane.stats()["served"] > 0


class Squares(torch.utils.data.Dataset):
    def __init__(self, base):
        self.base = base

    def __len__(self):
        return 8

    def __getitem__(self, index):
        try:
            hotlane.define("late", "x", "x", device="cpu")
        except hotlane.HotlaneError as error:
            return self.base * index * index, str(error)


def test_forked_loaders_see_what_was_waiting():
    one = torch.ones(2)
    with hotlane.accelerate("cpu"):
        one + 1
        loader = torch.utils.data.DataLoader(Squares(one + 1), 2, num_workers=2, timeout=60)
        for number, (batch, errors) in enumerate(loader):
            assert batch[:, 0].tolist() == [2 * (2 * number + i) ** 2 for i in range(2)]
            assert "does not survive a fork" in errors[0]
        hotlane.stats(reset=True)
        assert (one + 1).tolist() == [2, 2]
    assert hotlane.stats()["served"] == 1
