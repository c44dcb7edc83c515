"""A model as it is now, on fixed inputs."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .._arrays import as_real


def as_tensor(value: Any, name: str) -> Tensor:
    """A tensor with one sample to a row."""
    if not isinstance(value, Tensor):
        if isinstance(value, torch.utils.data.DataLoader | torch.utils.data.Dataset | dict):
            raise TypeError(
                f"{name} is a {type(value).__name__}; give a tensor with one sample to a row"
            )
        array = as_real(value, name)
        # PyTorch takes neither negative strides nor read-only memory.
        shared = array.flags.c_contiguous and array.flags.writeable
        value = torch.from_numpy(array if shared else array.copy())
    tensor: Tensor = value.detach()
    if tensor.layout != torch.strided:
        raise TypeError(f"{name} is a sparse tensor; give its to_dense()")
    if tensor.ndim == 0 or len(tensor) == 0:
        raise ValueError(f"{name} has the shape {tuple(tensor.shape)}; give one sample to a row")
    return tensor


@contextlib.contextmanager
def differentiable() -> Iterator[None]:
    """Turns autograd on, whatever the caller has turned off."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


class Snapshot:
    """Copies of a model's trainable weights, buffers and modes, which later training leaves alone.

    The inputs and the frozen weights may be large, so they are shared.
    """

    def __init__(self, model: torch.nn.Module, inputs: Any, chunk: int) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"model is a {type(model).__name__}; give a torch.nn.Module")
        parameters = dict(model.named_parameters())
        for name, weight in parameters.items():
            if isinstance(weight, torch.nn.UninitializedParameter):
                raise ValueError(f"the weight {name!r} has no shape yet; call the model once first")
            if weight.requires_grad and weight.is_complex():
                raise TypeError(f"the weight {name!r} is complex; give a model with real weights")
        self.model = model
        self.weights = {
            name: weight.detach().clone().requires_grad_()
            for name, weight in parameters.items()
            if weight.requires_grad
        }
        if not self.weights:
            raise ValueError(
                "no weight of the model requires grad; call requires_grad_() on those to train"
            )
        self.buffers = {name: buffer.detach().clone() for name, buffer in model.named_buffers()}
        self._modes = {module: module.training for module in model.modules()}
        self._device = next(iter(parameters.values())).device
        types = {weight.dtype for weight in parameters.values()}
        self._dtype = types.pop() if len(types) == 1 else None

        parts = inputs if isinstance(inputs, tuple) else (inputs,)
        self._inputs = [as_tensor(part, "inputs") for part in parts]
        lengths = [len(part) for part in self._inputs]
        if len(set(lengths)) != 1:
            raise ValueError(
                f"the parts of inputs have {lengths} rows; give each a row for every sample"
            )
        self.samples = lengths[0]
        self.chunks = [
            slice(start, min(start + chunk, self.samples))
            for start in range(0, self.samples, chunk)
        ]

    def arguments(self, rows: slice) -> tuple[Tensor, ...]:
        """Those rows of the inputs, on the model's device and in its type."""
        # A copy, because a model may work in place, and autograd refuses an inference tensor.
        return tuple(
            part[rows].to(
                self._device, self._dtype if part.is_floating_point() else None, copy=True
            )
            for part in self._inputs
        )

    def __call__(self, rows: slice, weights: dict[str, Tensor] | None = None) -> Tensor:
        """The outputs for those rows, at the saved weights or at others."""
        modes = {module: module.training for module in self._modes}
        try:
            for module, training in self._modes.items():
                module.training = training
            tensors = {**self.buffers, **(weights or self.weights)}
            output = torch.func.functional_call(self.model, tensors, self.arguments(rows))
        finally:
            for module, training in modes.items():
                module.training = training
        if not isinstance(output, Tensor) or not output.is_floating_point():
            kind = output.dtype if isinstance(output, Tensor) else type(output).__name__
            raise TypeError(
                f"the model returned a {kind}; wrap it in a module that returns one tensor of real "
                "predictions"
            )
        return output

    def gradient(self, output: Tensor, cotangent: Tensor) -> Tensor:
        """The gradient of `cotangent . output` in all the weights, end to end."""
        weights = list(self.weights.values())
        parts = torch.autograd.grad(
            output, weights, cotangent.to(output).reshape(output.shape), allow_unused=True
        )
        return torch.cat(
            [
                (torch.zeros_like(weight) if part is None else part.to_dense())
                .reshape(-1)
                .to(cotangent.device)
                for weight, part in zip(weights, parts, strict=True)
            ]
        )
