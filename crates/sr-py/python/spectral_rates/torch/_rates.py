"""Reads the rates that an optimiser and its scheduler are going to use."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from .._arrays import Array, whole
from ._group import Group
from ._optimizer import Scheduled
from ._rehearsal import stand_ins
from ._sgd import NEGLIGIBLE, check_sgd

_SETTINGS = ("lr", "momentum", "weight_decay", "nesterov")


class Rates(NamedTuple):
    """The rates of a run from rest, for the loss that it differentiates."""

    learning_rate: Array
    momentum: Array
    update: str
    """`sgd` or `sgd_nesterov`, or for `Scheduled` the update of its schedule."""
    weight_decay: float


def rates_of(optimizer_or_scheduler: Any, steps: float) -> Rates:
    """The rates of the optimiser's next `steps` steps. Nothing that is given is changed.

    The scheduler is taken to step once after each step of the optimiser, not once an epoch.

    The rates are those of `b = momentum * b + gradient`. PyTorch has no `b` until the first
    momentum that is not 0, so where that is not the first step's, it is listed as 0, and under
    Nesterov's flag that step's learning rate takes its share.

    Args:
        optimizer_or_scheduler: A `torch.optim.SGD`, a scheduler of one, the pair
            `(optimizer, scheduler)`, or a `Scheduled`.
        steps: How many steps to list.
    """
    count = whole(steps, "steps")
    optimizer, scheduler = _pair(optimizer_or_scheduler)
    if isinstance(optimizer, Scheduled):
        return _remaining(optimizer, count)
    check_sgd(optimizer, "rates_of")
    for index, group in enumerate(optimizer.param_groups):
        if group.get("maximize"):
            raise ValueError(
                f"param_groups[{index}] has maximize=True, but forecasts are of descent; drop it, "
                "and negate the objective"
            )
    if scheduler is None and "initial_lr" in optimizer.param_groups[0]:
        warnings.warn(
            "the optimiser has a scheduler that was not given, so its present rates are taken to "
            "stay; give the scheduler to follow it",
            stacklevel=2,
        )
    rate, momentum, decay, nesterov = _rehearse(optimizer, scheduler, max(count, 1)).T
    for name, values in (("weight_decay", decay), ("nesterov", nesterov)):
        for step in np.flatnonzero(values != values[0]):
            raise ValueError(
                f"the scheduler changes {name} at step {step + 1}, but a forecast takes one value; "
                "keep it constant"
            )
    _allow_for_skipped_buffer(rate, momentum, bool(nesterov[0]))
    update = "sgd_nesterov" if nesterov[0] else "sgd"
    return Rates(rate[:count].copy(), momentum[:count].copy(), update, float(decay[0]))


def _pair(given: Any) -> tuple[torch.optim.Optimizer, LRScheduler | None]:
    if isinstance(given, tuple | list) and len(given) == 2:
        optimizer, scheduler = given
    elif isinstance(given, LRScheduler | ReduceLROnPlateau):
        optimizer, scheduler = given.optimizer, given
    else:
        optimizer, scheduler = given, None
    if isinstance(scheduler, ReduceLROnPlateau):
        raise TypeError(
            "ReduceLROnPlateau sets its rates from losses that are not known in advance; give a "
            "scheduler with fixed rates, such as MultiStepLR, or the optimiser alone"
        )
    for value, kind in ((optimizer, torch.optim.Optimizer), (scheduler, LRScheduler | None)):
        if not isinstance(value, kind):
            raise TypeError(
                f"rates_of got a {type(value).__name__} out of place; give a torch.optim.SGD, its "
                "scheduler, or the pair (optimizer, scheduler)"
            )
    if scheduler is not None and scheduler.optimizer is not optimizer:
        raise ValueError("the scheduler drives another optimiser; give the scheduler alone")
    return optimizer, scheduler


def _trained(optimizer: torch.optim.Optimizer) -> list[int]:
    """The indices of the groups that have something to train, or else of all."""
    groups = optimizer.param_groups
    trained = [i for i, g in enumerate(groups) if any(p.requires_grad for p in g["params"])]
    return trained or list(range(len(groups)))


def _differ(first: int, second: int, what: str) -> ValueError:
    return ValueError(
        f"param_groups[{first}] and param_groups[{second}] differ in {what}, but a forecast takes "
        "the same rates for all weights; give the groups the same settings"
    )


def _rehearse(optimizer: torch.optim.Optimizer, scheduler: LRScheduler | None, steps: int) -> Array:
    """A row of `_SETTINGS` for each step."""
    trained = _trained(optimizer)
    optimizer, scheduler = stand_ins(optimizer, scheduler)

    def settings(step: int) -> list[float]:
        first, *rest = ([float(optimizer.param_groups[i][k]) for k in _SETTINGS] for i in trained)
        for name, value in zip(_SETTINGS, first, strict=True):
            if not abs(value) < np.inf:
                raise ValueError(f"{name} is {value} at step {step + 1}; keep it finite")
        for index, other in zip(trained[1:], rest, strict=True):
            for name, ours, theirs in zip(_SETTINGS, first, other, strict=True):
                if ours != theirs:
                    what = f"{name} at step {step + 1} ({ours:g} and {theirs:g})"
                    raise _differ(trained[0], index, what)
        return first

    rows = np.tile(settings(0), (steps, 1))
    if scheduler is None:
        return rows
    with warnings.catch_warnings():
        # PyTorch warns that the optimiser has taken no step.
        warnings.filterwarnings("ignore", r".*`optimizer\.step\(\)`")
        for step in range(1, steps):
            try:
                scheduler.step()
            except ValueError as error:
                raise ValueError(
                    f"{type(scheduler).__name__} gives no rates for step {step + 1} ({error}); ask "
                    "for fewer steps, or make the schedule longer"
                ) from error
            rows[step] = settings(step)
    return rows


def _allow_for_skipped_buffer(rate: Array, momentum: Array, nesterov: bool) -> None:
    """Rewrites the rates for an update that, unlike PyTorch's, keeps its buffer at momentum 0."""
    kept = np.flatnonzero(momentum)
    for gap in np.flatnonzero(np.diff(kept) > 1):
        raise ValueError(
            f"the momentum is 0 at step {kept[gap] + 2} and returns at step {kept[gap + 1] + 1}, "
            "where torch.optim.SGD takes up a stale buffer, which no schedule describes; use a "
            "tiny momentum such as 1e-30 instead of 0"
        )
    if len(kept) and kept[0] > 0:
        if nesterov:
            rate[kept[0]] *= 1 + momentum[kept[0]]
        momentum[kept[0]] = 0
    momentum[momentum == NEGLIGIBLE] = 0


def _remaining(optimizer: Scheduled, steps: int) -> Rates:
    """The next steps of the optimiser's own schedule."""
    trained, tables = _trained(optimizer), []
    for index in trained:
        group = Group(optimizer.param_groups[index])
        rates = group["rates"][group["step"] :][:steps]
        if len(rates) < steps:
            raise ValueError(
                f"steps = {steps}, but the schedule has only {len(rates)} left; ask for fewer, or "
                "make one with more"
            )
        tables.append(np.reshape(rates, (-1, 2)) / [group["loss_scale"], 1])
        if not np.array_equal(tables[0], tables[-1]):
            raise _differ(trained[0], index, "loss_scale or in the steps that they have taken")
    rate, momentum = tables[0].T.copy()
    if not group.get("sgd"):
        # From rest, the first momentum has no effect.
        momentum[:1] = 0
    return Rates(rate, momentum, group.rule, 0.0)
