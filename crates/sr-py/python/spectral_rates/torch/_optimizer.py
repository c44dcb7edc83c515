"""An optimiser that follows a schedule."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._results import Schedule
from ._group import Group, own_rate
from ._table import check_same_update, checked_scale, read, used_up


class Scheduled(torch.optim.Optimizer):
    """Descent with the learning rates and momenta of `spectral_rates.schedule`.

    Under the updates `heavy_ball` and `nesterov`, each step sets
    `v = momentum * v - learning_rate * gradient` and adds `v` to the parameters. Under `sgd` and
    `sgd_nesterov` it is the step of `torch.optim.SGD`, which applies the current learning rate to
    its whole momentum buffer. The gradient may be a mini-batch's.

    Differentiate the objective that the schedule was made for, with any ridge included:

    - `design`: `|Jw - y|^2 / 2`.
    - `hessian`: `x'Hx / 2 - b'x`.
    - `gram` or `data`: `c'Kc / 2 - y'c` in the coefficients c, or half the sum of squared errors in
      the weights of a model whose kernel is K. On `|Kc - y|^2 / 2` the rates are wrong, since its
      Hessian is K squared.

    Args:
        params: The parameters, or groups of them. A group may have its own `loss_scale`.
        schedule: The rates. Under the update `nesterov`, `step` needs a closure.
        loss_scale: Your loss over that objective, unless the schedule was made with a
            `loss_scale`. For `torch.nn.MSELoss()` on n numbers it is `2 / n`.
    """

    _schedule_scale = 1.0

    def __init__(
        self, params: Iterable[Any], schedule: Schedule, *, loss_scale: float = 1.0
    ) -> None:
        table = read(schedule)
        self._schedule_scale = table.loss_scale
        # As part of each group, these are saved and restored with the optimiser's state.
        defaults = {
            "rates": table.rates,
            "nesterov": table.update.endswith("nesterov"),
            "loss_scale": checked_scale(loss_scale, table.loss_scale),
            "step": 0,
        }
        if table.update.startswith("sgd"):
            defaults["sgd"] = True
        super().__init__(params, defaults)

    @property
    def _groups(self) -> list[Group]:
        # Wrappers may put plain dictionaries in the list, and so does loading.
        self.param_groups[:] = [g if isinstance(g, Group) else Group(g) for g in self.param_groups]
        return [group for group in self.param_groups if isinstance(group, Group)]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds parameters, which start the schedule from its first step."""
        for name in sorted(param_group.keys() & {"lr", "momentum", "weight_decay"}):
            raise own_rate(name)
        scale = param_group.get("loss_scale", self.defaults["loss_scale"])
        group = Group(param_group, loss_scale=checked_scale(scale, self._schedule_scale))
        super().add_param_group(group)
        self._fill_state(group)

    def _fill_state(self, group: Group) -> None:
        """Starts new parameters at rest. Checkpoint helpers take a step if there is no state."""
        for param in group["params"]:
            if param.requires_grad and not isinstance(param, torch.nn.UninitializedParameter):
                self._carried(group, param)

    def _carried(self, group: Group, param: torch.Tensor) -> torch.Tensor:
        """The parameter's velocity, or its momentum buffer."""
        state: dict[str, torch.Tensor] = self.state[param]
        if group.state_key not in state:
            state[group.state_key] = torch.zeros_like(param)
        return state[group.state_key]

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_schedule_scale": self._schedule_scale}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self._groups:
            self._fill_state(group)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resumes from a checkpoint, along its schedule unless this optimiser's is longer."""
        groups = [Group(group) for group in state_dict["param_groups"]]
        if not all(group.keys() >= {"rates", "nesterov", "loss_scale", "step"} for group in groups):
            raise ValueError(
                "the checkpoint has no schedule, so another optimiser wrote it; load it into that "
                "optimiser, or load only the model"
            )
        # PyTorch refuses a different number of groups.
        for saved, own in zip(groups, self._groups, strict=False):
            if len(own["rates"]) > len(saved["rates"]):
                check_same_update(saved.rule, own.rule)
                saved["rates"] = own["rates"]
                if own["loss_scale"] != 1 or self._schedule_scale != 1:
                    saved["loss_scale"] = own["loss_scale"]
        super().load_state_dict({**state_dict, "param_groups": [dict(group) for group in groups]})

    def __repr__(self) -> str:
        groups = (
            f"step {group['step']} of {len(group['rates'])}, loss_scale={group['loss_scale']:g}"
            for group in self.param_groups
        )
        return f"{type(self).__name__}({'; '.join(groups)})"

    def _look_ahead(self, groups: list[Group]) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Moves Nesterov's parameters ahead, and returns their old values."""
        moved = []
        for group in groups:
            if group.rule == "nesterov" and group["step"] > 0:
                momentum = group["rates"][group["step"]][1]
                for param in filter(self.state.get, group["params"]):
                    moved.append((param, param.clone()))
                    param.add_(self._carried(group, param), alpha=momentum)
        return moved

    def _advance(self, group: Group) -> None:
        """Applies the gradients of one group."""
        if group["step"] == 0:
            # The model may have changed its device or its type since the state was filled in.
            for param in group["params"]:
                self.state.pop(param, None)
            self._fill_state(group)
        rate, momentum = group["lr"], group["rates"][group["step"]][1]
        for param in group["params"]:
            if param.grad is None:
                continue
            carried = self._carried(group, param).mul_(momentum)
            if group.rule == "sgd":
                param.add_(carried.add_(param.grad), alpha=-rate)
            elif group.rule == "sgd_nesterov":
                param.add_(carried.add_(param.grad).mul(momentum).add_(param.grad), alpha=-rate)
            else:
                param.add_(carried.add_(param.grad, alpha=-rate))
        group["step"] += 1

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Takes one step. `closure` computes the gradients afresh, and returns the loss."""
        groups = [group for group in self._groups if not group.paused]
        for group in groups:
            if group["step"] >= len(group["rates"]):
                raise used_up(len(group["rates"]))
            if group.rule == "nesterov" and closure is None:
                raise ValueError(
                    "Nesterov's rule takes its gradient ahead of the parameters; call step(closure)"
                )
        loss, moved = None, self._look_ahead(groups)
        try:
            if closure is not None:
                with torch.enable_grad():
                    loss = closure()
        finally:
            for param, value in moved:
                param.copy_(value)
        for group in groups:
            self._advance(group)
        return loss
