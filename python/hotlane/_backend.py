"""The back end for `torch.compile`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from hotlane._accelerate import MAX_ELEMENTS, checked_limit
from hotlane._partition import Partition

Function = Callable[..., Any]


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Function:
    """What `torch.compile(backend="hotlane")` calls. The one option is `max_elements`."""
    # These take a second to import, which only those who compile should pay.
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch._aot_autograd.utils import make_boxed_func

    from hotlane import _aliases, _whole

    if mode is not None:
        raise ValueError(f"mode={mode!r} is for Inductor; leave it out for Hotlane's back end")
    chosen = dict(options or {})
    limit = checked_limit(chosen.pop("max_elements", MAX_ELEMENTS))
    if chosen:
        raise ValueError(f"the only option of Hotlane's back end is max_elements, not {[*chosen]}")
    direct: Function | None = None
    traced: list[fx.Graph] = []

    def partition(graph: fx.GraphModule) -> Partition:
        _whole.restore(graph.graph)
        traced.append(graph.graph)
        return Partition(graph, limit)

    def for_training(graph: fx.GraphModule, _: Sequence[Any]) -> Any:
        return make_boxed_func(partition(graph).module.forward)

    def for_inference(graph: fx.GraphModule, arguments: Sequence[Any]) -> Any:
        nonlocal direct
        parts = partition(graph)
        has_same_inputs = len(arguments) == len(inputs) and not module.state_dict()
        if parts.is_all_served and has_same_inputs:
            direct = _unwrapped(parts.module.forward, inputs)
        return make_boxed_func(parts.module.forward)

    _whole.disguise(module)
    wrapped: Function = aot_autograd(
        fw_compiler=for_training,
        inference_compiler=for_inference,
        keep_inference_input_mutations=True,
    )(module, inputs)
    return direct or _aliases.guarded(wrapped, module, traced[0])


def _unwrapped(forward: Function, inputs: Sequence[Any]) -> Function | None:
    """The graph without PyTorch's wrappers, if all that they would do is count its writes."""
    from torch._functorch._aot_autograd.schemas import MutationType, OutputType, PlainTensorMeta

    facts = torch._guards.TracingContext.get().fw_metadata
    if (
        facts is None
        or facts.tokens
        or facts.dynamic_outputs
        or facts.num_intermediate_bases
        or facts.grad_enabled_mutation is not None
        or any(each.output_type != OutputType.non_alias for each in facts.output_info)
        or any(each.mutation_type == MutationType.MUTATED_OUT_GRAPH for each in facts.input_info)
        or any(type(t) not in (Tensor, torch.nn.Parameter) for t in inputs if torch.is_tensor(t))
        or not all(isinstance(each, PlainTensorMeta) for each in facts.subclass_fw_graph_out_meta)
    ):
        return None
    written = [place for place, each in enumerate(facts.input_info) if each.mutates_data]
    if not written:
        return forward

    def run(*arguments: Any) -> Any:
        torch._C._increment_version([arguments[place] for place in written])
        return forward(*arguments)

    return run
