"""The least-squares problem of a model near its present weights."""

import math
from typing import Any

import torch
from torch import Tensor

from .._arrays import whole
from ._checks import check_behaviour, check_layers
from ._jacobian import Jacobian
from ._probe import features
from ._snapshot import Snapshot, as_tensor, differentiable


def linearize(
    model: torch.nn.Module, inputs: Any, targets: Any, *, chunk: int = 1024
) -> dict[str, Any]:
    """The keywords of the model's squared error, linearised at its present weights.

    Pass them on, as in `sr.analyze(**linearize(model, x, y), loss_scale="mse")`. The unknown is the
    change in the weights that require grad, and `target` is the targets less the present outputs.

    If the model trains only its last `torch.nn.Linear`, the problem is exact. `design` is then that
    layer's inputs, with a last column of ones for a bias, and `target` has a column for each
    output. Otherwise `design` is a pair of functions that multiply by the Jacobian. A sample with
    k > 1 outputs has k consecutive rows of it, and the keyword `outputs` is k.

    Args:
        model: A module that treats each sample alone and is not random, as after `model.eval()`.
        inputs: A tensor or an array with one sample to a row, or a tuple of them for a model with
            several arguments. Do not change them, or frozen weights, while the problem is in use.
        targets: Numbers in the shape of the outputs, or a vector of integer class labels, which
            stand for one-hot rows.
        chunk: The most samples to put through the model at once.
    """
    if whole(chunk, "chunk") == 0:
        raise ValueError("chunk = 0: give at least 1 sample")
    # What `torch.compile` returns hides its layers from hooks.
    model = getattr(model, "_orig_mod", model)
    with differentiable():
        snapshot = Snapshot(model, inputs, int(chunk))
        check_layers(model)
        shape = (snapshot.samples, *check_behaviour(snapshot))
        wanted = _wanted(as_tensor(targets, "targets"), shape)
        if probe := features(snapshot):
            design, outputs = probe
            target = _residual(wanted, outputs)
            return {"design": design, "target": target if len(shape) > 1 else target[:, 0]}
        with torch.no_grad():
            parts = [snapshot(rows).reshape(rows.stop - rows.start, -1) for rows in snapshot.chunks]
        outputs = torch.cat(parts)
        target = _residual(wanted, outputs.to(_precision(snapshot, outputs))).reshape(-1)
        jacobian = Jacobian(snapshot)
    problem = {"design": (jacobian.matvec, jacobian.rmatvec), "target": target}
    return problem if outputs.shape[1] == 1 else {**problem, "outputs": outputs.shape[1]}


def _precision(snapshot: Snapshot, outputs: Tensor) -> torch.dtype:
    """The coarsest type in a product, which the library reads from the target."""
    tensors = {f"the weight {name!r}": weight for name, weight in snapshot.weights.items()}
    tensors["the model's output"] = outputs
    for place, tensor in tensors.items():
        if tensor.element_size() < 4:
            raise TypeError(
                f"{place} is in {tensor.dtype}, which rounds products too coarsely to forecast "
                "with; linearise model.float(), outside any autocast"
            )
    return min(tensors.values(), key=Tensor.element_size).dtype


def _wanted(targets: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The targets in the shape of the outputs."""
    if targets.is_complex():
        raise TypeError("targets is complex; give its real and imaginary parts as two outputs")
    if len(targets) != shape[0]:
        raise ValueError(
            f"targets has {len(targets)} rows, but inputs has {shape[0]}; give one for each sample"
        )
    if targets.shape == shape:
        return targets
    classes = shape[1] if len(shape) == 2 else 0
    if classes > 1 and targets.ndim == 1 and not targets.is_floating_point():
        labels = targets.long()
        for row in ((labels < 0) | (labels >= classes)).nonzero()[:1, 0].tolist():
            raise ValueError(
                f"row {row + 1} of targets has the label {int(labels[row])}, but the model has "
                f"{classes} outputs; give labels from 0 to {classes - 1}"
            )
        return labels[:, None] == torch.arange(classes, device=labels.device)
    if targets.numel() == math.prod(shape):
        remedy = f"use targets.reshape{shape} here and in training, where a loss may broadcast them"
    elif classes > 1:
        remedy = "give that shape, or class labels as a vector of integers"
    else:
        remedy = "give that shape"
    raise ValueError(
        f"targets has the shape {tuple(targets.shape)}, but the model's outputs have {shape}; "
        + remedy
    )


def _residual(wanted: Tensor, outputs: Tensor) -> Tensor:
    """The targets less the outputs, one sample to a row."""
    wanted = wanted.to(outputs).reshape(outputs.shape)
    for place, values, remedy in (
        ("targets", wanted, "drop that sample"),
        ("the model's output", outputs, "check that row of inputs, and the weights"),
    ):
        for row in (~values.isfinite()).nonzero()[:1, 0].tolist():
            raise ValueError(f"row {row + 1} of {place} is not finite; {remedy}")
    return wanted - outputs
