"""Products with a model's Jacobian, a chunk of samples at a time."""

import contextlib
import functools
from typing import Any

import torch
from torch import Tensor

from ._snapshot import Snapshot, differentiable


def _plain_attention() -> contextlib.AbstractContextManager[Any]:
    """The fused attention kernels have neither forward nor second derivatives."""
    try:
        from torch.nn.attention import SDPBackend, sdpa_kernel
    except ImportError:
        return contextlib.nullcontext()
    return sdpa_kernel(SDPBackend.MATH)


class Jacobian:
    """Its columns are the trainable weights in order, and a sample's rows are consecutive."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._sizes = [weight.numel() for weight in snapshot.weights.values()]
        tangents = {name: torch.zeros_like(weight) for name, weight in snapshot.weights.items()}
        for push in (self._forward_mode, self._reverse_twice):
            try:
                with _plain_attention():
                    push(slice(2), tangents)
                self._push = push
                return
            except RuntimeError as error:
                failure = error
        raise ValueError(
            "the model has an operation with neither a forward nor a second derivative "
            f"({failure}); replace it, or freeze the weights before it"
        ) from failure

    def _forward_mode(self, rows: slice, tangents: dict[str, Tensor]) -> Tensor:
        with torch.no_grad():
            model = functools.partial(self._snapshot, rows)
            image: Tensor = torch.func.jvp(model, (self._snapshot.weights,), (tangents,))[1]
        return image

    def _reverse_twice(self, rows: slice, tangents: dict[str, Tensor]) -> Tensor:
        """Jv is the gradient of v.J'u in u. This is slower, but more operations support it."""
        output, weights = self._snapshot(rows), list(self._snapshot.weights.values())
        u = torch.zeros_like(output, requires_grad=True)
        pulled = torch.autograd.grad(output, weights, u, create_graph=True, allow_unused=True)
        pairs = zip(pulled, tangents.values(), strict=True)
        dots = [(a.to_dense() * v).sum() for a, v in pairs if a is not None and a.requires_grad]
        return torch.autograd.grad(dots, u)[0]

    def matvec(self, vector: Tensor) -> Tensor:
        """The change in the outputs for this change in the weights."""
        with differentiable(), _plain_attention():
            parts = torch.split(vector.detach().clone(), self._sizes)
            tangents = {
                name: part.to(weight).view(weight.shape)
                for (name, weight), part in zip(self._snapshot.weights.items(), parts, strict=True)
            }
            images = [self._push(rows, tangents).reshape(-1) for rows in self._snapshot.chunks]
        return torch.cat(images).to(vector)

    def rmatvec(self, vector: Tensor) -> Tensor:
        """The product with the transpose."""
        snapshot = self._snapshot
        with differentiable(), _plain_attention():
            cotangents = vector.detach().clone().reshape(snapshot.samples, -1)
            total = cotangents.new_zeros(sum(self._sizes))
            for rows in snapshot.chunks:
                total += snapshot.gradient(snapshot(rows), cotangents[rows])
        return total
