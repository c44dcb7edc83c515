"""A parameter group of `Scheduled`."""

from typing import Any


def own_rate(name: str) -> ValueError:
    """The error for a group that sets what the schedule does."""
    return ValueError(
        f"a parameter group has {name!r}, but the schedule sets the whole step; drop it, and "
        "give the group a loss_scale to divide its learning rates by"
    )


def _scheduler_on_top() -> ValueError:
    return ValueError(
        "a learning-rate scheduler cannot drive Scheduled, whose schedule sets the whole step; "
        "drop the scheduler, or use torch.optim.SGD with it or with ScheduleLR"
    )


class Group(dict[str, Any]):
    """The entries `rates`, `nesterov`, `loss_scale` and `step`, and `sgd` for PyTorch's updates.

    Loggers and checkpoint helpers expect `lr` too. It is computed when read and is no entry,
    because `torch.distributed.checkpoint` loads only a checkpoint that has every entry of the
    optimiser. Helpers set it to 0 around a dummy step, so that pauses the group.
    """

    def __missing__(self, key: str) -> float:
        if key != "lr":
            raise KeyError(key)
        return self._next_rate()

    def __setitem__(self, key: str, value: Any) -> None:
        if key == "initial_lr":
            raise _scheduler_on_top()
        if key in ("momentum", "weight_decay"):
            raise own_rate(key)
        if key != "lr":
            super().__setitem__(key, value)
        elif value == self._next_rate():
            self.pop(key, None)
        elif value == 0:
            super().__setitem__(key, 0.0)
        else:
            raise ValueError(
                f"a parameter group's 'lr' was set to {float(value):g}, but the schedule sets the "
                "whole step; drop the scheduler or the line that sets it, or give the group a "
                "loss_scale to divide its learning rates by"
            )

    def setdefault(self, key: str, default: Any = None, /) -> Any:
        # This is the first thing that PyTorch's schedulers do to a group.
        if key == "initial_lr":
            raise _scheduler_on_top()
        return super().setdefault(key, default)

    def _next_rate(self) -> float:
        if self["step"] >= len(self["rates"]):
            return 0.0
        return float(self["rates"][self["step"]][0] / self["loss_scale"])

    @property
    def paused(self) -> bool:
        """Whether `lr` was set to 0."""
        if self.get("lr", 0) != 0:
            raise own_rate("lr")
        return "lr" in self

    @property
    def rule(self) -> str:
        """The schedule's `update`."""
        if self.get("sgd"):
            return "sgd_nesterov" if self["nesterov"] else "sgd"
        return "nesterov" if self["nesterov"] else "heavy_ball"

    @property
    def state_key(self) -> str:
        """The name of what each parameter carries from step to step."""
        return "momentum_buffer" if self.get("sgd") else "velocity"
