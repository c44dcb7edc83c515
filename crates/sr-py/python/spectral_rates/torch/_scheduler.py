"""A scheduler that takes `torch.optim.SGD` along a schedule."""

from typing import Any

import torch

from .._results import Schedule
from ._sgd import check_sgd, translate
from ._table import check_same_update, checked_scale, read, used_up


class ScheduleLR(torch.optim.lr_scheduler.LRScheduler):
    """Sets the `lr`, `momentum` and `nesterov` of a `torch.optim.SGD` to follow a schedule.

    Call `step()` once after each step of the optimiser. The run starts from rest, and its weights
    are those of `Scheduled`. The exception is the update `nesterov`, which needs constant rates:
    its weights are the look-ahead point until the last step, which lands on those of `Scheduled`.

    Args:
        optimizer: A `torch.optim.SGD` with no dampening. Its own rates are overwritten.
        schedule: The result of `spectral_rates.schedule`.
        loss_scale: As for `Scheduled`.
    """

    def __init__(
        self, optimizer: torch.optim.SGD, schedule: Schedule, loss_scale: float = 1.0
    ) -> None:
        check_sgd(optimizer, "ScheduleLR")
        if len({float(group["lr"]) for group in optimizer.param_groups}) > 1:
            raise ValueError(
                "the optimiser's groups have different learning rates, but ScheduleLR gives them "
                "all the schedule's; drop theirs, or use Scheduled with a loss_scale for each group"
            )
        table = read(schedule)
        self._rates, self._update = translate(table), table.update
        self._loss_scale = checked_scale(loss_scale, table.loss_scale)
        self._schedule_scale = table.loss_scale
        self._has_old_momentum = bool(optimizer.state)
        if self._has_old_momentum:
            optimizer.register_step_pre_hook(self._start_from_rest)
        super().__init__(optimizer)

    def _start_from_rest(self, *_: Any) -> None:
        """Drops earlier momentum. Only the first step shows that it is not a resumed run's."""
        if self._has_old_momentum and self.last_epoch == 0:
            for state in self.optimizer.state.values():
                state.pop("momentum_buffer", None)
        self._has_old_momentum = False

    def get_lr(self) -> list[float | torch.Tensor]:
        """The next step's learning rates. Like `OneCycleLR`'s, this also sets the momentum."""
        steps = len(self._rates)
        if self.last_epoch > steps:
            raise used_up(steps)
        rate, momentum = self._rates[self.last_epoch] if self.last_epoch < steps else (0.0, 0.0)
        for group in self.optimizer.param_groups:
            group["momentum"], group["nesterov"] = momentum, self._update.endswith("nesterov")
        return [rate / self._loss_scale] * len(self.optimizer.param_groups)

    def _apply(self, *_: Any) -> None:
        """Gives the optimiser the next step's rates, without advancing."""
        self._last_lr = self.get_lr()
        for group, rate in zip(self.optimizer.param_groups, self._last_lr, strict=True):
            if isinstance(group["lr"], torch.Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate

    def state_dict(self) -> dict[str, Any]:
        """The schedule and the place in it, as plain numbers."""
        return {
            "rates": list(self._rates),
            "update": self._update,
            "loss_scale": self._loss_scale,
            "last_epoch": self.last_epoch,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resumes from a checkpoint, along its schedule unless this scheduler's is longer."""
        if not state_dict.keys() >= self.state_dict().keys():
            raise ValueError(
                "the checkpoint has no schedule, so ScheduleLR did not write it; give the "
                "state_dict() of a ScheduleLR"
            )
        saved = [(rate, momentum) for rate, momentum in state_dict["rates"]]
        step = min(state_dict["last_epoch"], len(saved))
        if len(self._rates) > len(saved):
            check_same_update(state_dict["update"], self._update)
            scale = self._loss_scale
            if scale == 1 and self._schedule_scale == 1:
                scale = state_dict["loss_scale"]
            past = [(rate / state_dict["loss_scale"] * scale, m) for rate, m in saved[:step]]
            self._rates, self._loss_scale = self._extended(past), scale
            # If the optimiser is loaded next, it comes with the shorter schedule's rates.
            self.optimizer.register_load_state_dict_post_hook(self._apply)
        else:
            self._rates, self._update = saved, state_dict["update"]
            self._loss_scale = state_dict["loss_scale"]
        self.last_epoch, self._step_count = step, step + 1
        self._apply()

    def _extended(self, past: list[tuple[float, float]]) -> list[tuple[float, float]]:
        """The steps that were taken, and then the rest of this schedule."""
        rates, step = [*past, *self._rates[len(past) :]], len(past)
        if not past:
            return rates
        (last_rate, last_momentum), (own_rate, own_momentum) = past[-1], self._rates[step - 1]
        if self._update == "heavy_ball" and own_rate:
            # The buffer is the velocity over the last learning rate that was really used.
            rates[step] = rates[step][0], rates[step][1] * (last_rate / own_rate)
        elif self._update == "nesterov" and (
            last_momentum != own_momentum or abs(last_rate - own_rate) > 1e-14 * abs(own_rate)
        ):
            raise ValueError(
                "the checkpoint's run under the update 'nesterov' has ended or had other rates, so "
                "its weights are not the longer schedule's look-ahead point; resume from an "
                "earlier checkpoint with the same rates, or train with Scheduled"
            )
        return rates
