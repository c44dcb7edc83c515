"""A PyTorch optimiser that follows a schedule. Importing this module imports PyTorch."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from ._results import Schedule


class Scheduled(torch.optim.Optimizer):
    """Full-batch descent with the learning rates and momenta of `spectral_rates.schedule`.

    Each step sets `v = momentum * v - learning_rate * gradient` and adds `v` to the parameters.
    This is not `torch.optim.SGD` with the same numbers, which applies the current learning rate to
    its whole momentum buffer.

    Args:
        params: The parameters, or groups of them.
        schedule: The rates. Under Nesterov's rule, `step` needs a closure.
        loss_scale: Your loss over the one that the schedule was made for, half a sum of squares.
            For `torch.nn.MSELoss()` on n numbers it is `2 / n`.
    """

    def __init__(
        self, params: Iterable[Any], schedule: Schedule, *, loss_scale: float = 1.0
    ) -> None:
        if not 0 < loss_scale < float("inf"):
            raise ValueError(
                f"loss_scale = {loss_scale} is out of range: it must be finite and above 0"
            )
        rates = list(zip(schedule.learning_rate.tolist(), schedule.momentum.tolist(), strict=True))
        # As part of each group, these are saved and restored with the optimiser's state.
        defaults = {
            "rates": rates,
            "nesterov": schedule.update == "nesterov",
            "loss_scale": loss_scale,
            "step": 0,
        }
        super().__init__(params, defaults)

    def _look_ahead(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Moves Nesterov's parameters ahead, and returns their old values."""
        moved = []
        for group in self.param_groups:
            for param in group["params"]:
                if group["nesterov"] and "velocity" in self.state[param]:
                    moved.append((param, param.clone()))
                    param.add_(
                        self.state[param]["velocity"], alpha=group["rates"][group["step"]][1]
                    )
        return moved

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Takes one step. `closure` computes the gradients afresh, and returns the loss."""
        for group in self.param_groups:
            if group["step"] >= len(group["rates"]):
                raise ValueError(
                    f"the schedule has only {len(group['rates'])} steps; make one with more"
                )
            if group["nesterov"] and closure is None:
                raise ValueError(
                    "Nesterov's rule takes its gradient ahead of the parameters; call step(closure)"
                )
        loss, moved = None, self._look_ahead()
        try:
            if closure is not None:
                with torch.enable_grad():
                    loss = closure()
        finally:
            for param, value in moved:
                param.copy_(value)
        for group in self.param_groups:
            rate, momentum = group["rates"][group["step"]]
            for param in group["params"]:
                if param.grad is not None:
                    state = self.state[param]
                    velocity = (
                        state["velocity"].mul_(momentum) if state else torch.zeros_like(param)
                    )
                    state["velocity"] = velocity.add_(param.grad, alpha=-rate / group["loss_scale"])
                    param.add_(velocity)
            group["step"] += 1
        return loss
