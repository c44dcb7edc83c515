"""Reads and checks the schedule that an optimiser or a scheduler is given."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._arrays import number
from .._results import Schedule

UPDATES = ("heavy_ball", "nesterov", "sgd", "sgd_nesterov")


class Table(NamedTuple):
    """A schedule in plain Python numbers, since `torch.load` refuses NumPy's."""

    rates: list[tuple[float, float]]
    """The learning rate and the momentum of each step."""
    update: str
    loss_scale: float
    """The scale that the learning rates already allow for."""


def read(schedule: Schedule) -> Table:
    """The numbers of a schedule."""
    if not all(
        hasattr(schedule, name) for name in ("learning_rate", "momentum", "update", "loss_scale")
    ):
        raise TypeError(
            f"schedule is a {type(schedule).__name__}; give the result of spectral_rates.schedule"
        )
    if schedule.update not in UPDATES:
        raise ValueError(
            f"schedule has the update {schedule.update!r}; give one with {' or '.join(UPDATES)}"
        )
    rate, momentum = (np.asarray(x, float) for x in (schedule.learning_rate, schedule.momentum))
    if rate.ndim != 1 or rate.shape != momentum.shape or not np.isfinite([rate, momentum]).all():
        raise ValueError(
            "schedule has a rate that is missing or not finite; give one finite learning rate and "
            "one finite momentum for each step"
        )
    rates = list(zip(rate.tolist(), momentum.tolist(), strict=True))
    return Table(rates, schedule.update, float(schedule.loss_scale))


def checked_scale(value: Any, schedule_scale: float) -> float:
    """The `loss_scale` to divide the rates by, where the schedule has `schedule_scale` already."""
    scale = number(value, "loss_scale")
    if not 0 < scale < math.inf:
        raise ValueError(f"loss_scale = {scale} is out of range: it must be finite and above 0")
    if scale != 1 and schedule_scale != 1:
        raise ValueError(
            f"loss_scale = {scale:g} would scale the rates twice, since the schedule was made with "
            f"loss_scale = {schedule_scale:g}; give it only to the schedule"
        )
    return scale


def used_up(steps: int) -> ValueError:
    """The error for a step beyond the last."""
    return ValueError(f"the schedule has only {steps} steps; make one with more")


def check_same_update(saved: str, own: str) -> None:
    """Refuses to carry one update's momentum on under another."""
    if saved != own:
        raise ValueError(
            f"the checkpoint has the update {saved!r}, whose momentum the longer schedule's "
            f"{own!r} cannot carry on; extend the same method, or load only the model"
        )
