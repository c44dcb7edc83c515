"""A PyTorch optimiser that follows a schedule. Importing this module imports PyTorch."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from ._arrays import number
from ._results import Schedule


def _refuse_own_rates(group: dict[str, Any]) -> None:
    for name in group.keys() & {"lr", "momentum", "weight_decay"}:
        raise ValueError(
            f"a parameter group has {name!r}, but the schedule sets the whole step; drop it, and "
            "give the group a loss_scale to divide its learning rates by"
        )


class Scheduled(torch.optim.Optimizer):
    """Full-batch descent with the learning rates and momenta of `spectral_rates.schedule`.

    Each step sets `v = momentum * v - learning_rate * gradient` and adds `v` to the parameters.
    This is not `torch.optim.SGD` with the same numbers, which applies the current learning rate to
    its whole momentum buffer.

    Differentiate the objective that the schedule was made for, with any ridge included:

    - `design`: `|Jw - y|^2 / 2`.
    - `hessian`: `x'Hx / 2 - b'x`.
    - `gram` or `data`: `c'Kc / 2 - y'c` in the coefficients c, or half the sum of squared errors in
      the weights of a model whose kernel is K. On `|Kc - y|^2 / 2` the rates are wrong, since its
      Hessian is K squared.

    Args:
        params: The parameters, or groups of them. A group may have its own `loss_scale`.
        schedule: The rates. Under Nesterov's rule, `step` needs a closure.
        loss_scale: Your loss over that objective. For `torch.nn.MSELoss()` on n numbers it is
            `2 / n`.
    """

    def __init__(
        self, params: Iterable[Any], schedule: Schedule, *, loss_scale: float = 1.0
    ) -> None:
        rates = list(zip(schedule.learning_rate.tolist(), schedule.momentum.tolist(), strict=True))
        # As part of each group, these are saved and restored with the optimiser's state.
        defaults = {
            "rates": rates,
            "nesterov": schedule.update == "nesterov",
            "loss_scale": loss_scale,
            "step": 0,
        }
        super().__init__(params, defaults)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds parameters, which start the schedule from its first step."""
        _refuse_own_rates(param_group)
        # `torch.load` refuses NumPy's numbers.
        scale = number(param_group.get("loss_scale", self.defaults["loss_scale"]), "loss_scale")
        if not 0 < scale < float("inf"):
            raise ValueError(f"loss_scale = {scale} is out of range: it must be finite and above 0")
        super().add_param_group({**param_group, "loss_scale": scale})

    def __repr__(self) -> str:
        groups = (
            f"step {group['step']} of {len(group['rates'])}, loss_scale={group['loss_scale']:g}"
            for group in self.param_groups
        )
        return f"{type(self).__name__}({'; '.join(groups)})"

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
            _refuse_own_rates(group)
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
