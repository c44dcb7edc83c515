"""The features of a linear probe: a model that trains only its last, linear layer."""

from typing import Any

import torch
from torch import Tensor

from ._snapshot import Snapshot


def features(snapshot: Snapshot) -> tuple[Tensor, Tensor] | None:
    """The design and the outputs on the CPU, one sample to a row, if the model is a probe."""
    layer = _only_trained_layer(snapshot.model)
    if layer is None:
        return None
    width = layer.in_features if layer.weight.requires_grad else 0
    has_bias = layer.bias is not None and layer.bias.requires_grad
    dtype = torch.promote_types(layer.weight.dtype, torch.float32)
    calls: list[tuple[Any, Tensor, int]] = []
    hook = layer.register_forward_hook(
        lambda _, args, result: calls.append((args, result, result._version)), prepend=True
    )
    try:
        for rows in snapshot.chunks:
            calls.clear()
            output, count = snapshot(rows), rows.stop - rows.start
            if len(calls) != 1 or not _is_last(*calls[0], output):
                return None
            if output.numel() != count * layer.out_features:
                return None
            if rows.start == 0:
                shape = snapshot.samples, width + has_bias
                design = torch.ones(shape, dtype=dtype, device="cpu")
                outputs = design.new_empty(snapshot.samples, layer.out_features)
            design[rows, :width] = calls[0][0][0].reshape(count, -1)[:, :width]
            outputs[rows] = output.detach().reshape(count, -1)
    finally:
        hook.remove()
    return design, outputs


def _only_trained_layer(model: torch.nn.Module) -> torch.nn.Linear | None:
    trained = {id(weight) for weight in model.parameters() if weight.requires_grad}
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear) and type(layer).forward is torch.nn.Linear.forward:
            # A pruned or parametrised weight is computed, and is not among these.
            own = dict(layer.named_parameters(recurse=False))
            if "weight" in own and trained <= {id(own.get(name)) for name in ("weight", "bias")}:
                return layer
    return None


def _is_last(args: Any, result: Tensor, version: int, output: Tensor) -> bool:
    """Whether the layer's input is fixed, and the output is its result, at most reshaped.

    Equal values would not show that: after a layer of zeros, `tanh` or a factor changes none.
    """
    return (
        len(args) == 1
        and not args[0].requires_grad
        and result._version == version
        and output.data_ptr() == result.data_ptr()
        and output.numel() == result.numel()
        and output.is_contiguous()
        and result.is_contiguous()
    )
