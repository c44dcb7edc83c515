"""Refuses a model whose output for a sample is not a fixed function of that sample."""

import torch
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from ._snapshot import Snapshot


def check_layers(model: torch.nn.Module) -> None:
    """Names a standard layer that is random, or that mixes samples."""
    for name, layer in model.named_modules():
        place = f"the layer {name!r} ({type(layer).__name__})"
        if isinstance(layer, _DropoutNd) and layer.training and layer.p > 0:
            raise ValueError(f"{place} is random in training mode; call model.eval()")
        if isinstance(layer, _BatchNorm) and (layer.training or layer.running_mean is None):
            remedy = (
                "give it track_running_stats=True and call model.eval()"
                if layer.running_mean is None
                else "call model.eval()"
            )
            raise ValueError(f"{place} makes each output depend on the rest of its batch; {remedy}")


def check_behaviour(snapshot: Snapshot) -> tuple[int, ...]:
    """Tries the model on a few rows for the same faults. Returns the shape of a sample's output."""
    few, many = min(2, snapshot.samples), min(8, snapshot.samples)
    shapes = set()

    def trial(rows: int) -> tuple[Tensor, Tensor]:
        output = snapshot(slice(rows))
        if output.shape[:1] != (rows,) or output.numel() == 0:
            raise ValueError(
                f"the model returned the shape {tuple(output.shape)} for {rows} samples; it must "
                "return a row for each"
            )
        if not output.requires_grad:
            raise ValueError(
                "the model's output does not depend on a weight that requires grad; remove any "
                "detach() or no_grad() after those weights"
            )
        shapes.add(tuple(output.shape[1:]))
        # The gradient shows what a last layer of zeros hides from the output.
        first = output[:few]
        cotangent = torch.arange(1, first.numel() + 1, device=first.device).sin()
        return first.detach(), snapshot.gradient(first, cotangent)

    whole = trial(many)
    for name, buffer in snapshot.model.named_buffers():
        if not _same(buffer, snapshot.buffers.get(name, buffer)):
            raise ValueError(f"each call changes the model's buffer {name!r}; call model.eval()")
    # A GPU's sums vary in order, and its kernels with the size of the batch.
    weights = filter(torch.is_floating_point, snapshot.model.parameters())
    eps = max(torch.finfo(tensor.dtype).eps for tensor in (*whole, *weights))
    if _differ(whole, trial(many), eps**0.5):
        raise ValueError(
            "the model gives different results on the same inputs; call model.eval(), or remove "
            "what is random in it"
        )
    if _differ(whole, trial(few), eps**0.25) or len(shapes) > 1:
        raise ValueError(
            "the model's output for a sample depends on the rest of its batch; call model.eval(), "
            "or give it fixed statistics, and keep the samples on the first axis"
        )
    return shapes.pop()


def _same(a: Tensor, b: Tensor) -> bool:
    a, b = a.to_dense(), b.to_dense()
    return a.shape == b.shape and bool(((a == b) | (a.isnan() & b.isnan())).all())


def _differ(ours: tuple[Tensor, ...], theirs: tuple[Tensor, ...], tolerance: float) -> bool:
    return any(
        a.shape != b.shape or torch.dist(a, b) > tolerance * torch.linalg.vector_norm(a)
        for a, b in zip(ours, theirs, strict=True)
    )
