"""Methods as the native module takes them: a spec, or a table of one's own rates."""

import math
import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, as_real, doubles, is_tensor, listed
from ._results import Report, Schedule, Solution


class Own(NamedTuple):
    """A table of rates, or else the file that holds one."""

    name: str
    learning_rate: Array | None = None
    momentum: Array | None = None
    update: str = "heavy_ball"
    loss_scale: float | None = None
    """The multiple of the loss that the rates are for, if they say."""
    weight_decay: float = 0.0


def _is_torch(value: Any) -> bool:
    """Whether it is an optimiser or a scheduler of PyTorch's, or a pair of them."""
    torch = sys.modules.get("torch")
    if isinstance(value, tuple) and len(value) == 2:
        return _is_torch(value[0]) and (value[1] is None or _is_torch(value[1]))
    return torch is not None and (
        isinstance(value, torch.optim.Optimizer) or hasattr(value, "optimizer")
    )


def own(value: Any, steps: int | None, name: str = "schedule") -> Own:
    """The rates of a file, an array, a `Schedule`, or a PyTorch optimiser over `steps` steps."""
    if isinstance(value, str | os.PathLike):
        return Own(os.fspath(value))
    if isinstance(value, Schedule):
        return Own(name, value.learning_rate, value.momentum, value.update, value.loss_scale)
    if _is_torch(value):
        from .torch import rates_of

        if not steps:
            raise TypeError(f"{name} is a PyTorch optimiser, which has no end; give steps too")
        rates = rates_of(value, steps)
        return Own(
            name, rates.learning_rate, rates.momentum, rates.update, None, rates.weight_decay
        )
    table = doubles(as_real(value, name))
    if table.ndim == 1:
        return Own(name, table, np.zeros_like(table))
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(
            f"{name} has the shape {table.shape}; give a learning rate for each step, or a row "
            "(learning_rate, momentum) for each"
        )
    return Own(name, table[:, 0].copy(), table[:, 1].copy())


def method(value: Any, steps: int | None, name: str = "schedule") -> str | Own:
    """A spec as it is, and anything else as rates."""
    return value if isinstance(value, str) else own(value, steps, name)


def methods(given: Any, schedule: Any, steps: int | None) -> list[str | Own]:
    """The methods of an analysis, followed by its schedule."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    is_one = is_tensor(given) or _is_torch(given) or getattr(given, "dtype", None) == np.float64
    items = listed(given) if is_list and not is_one else [] if given is None else [given]
    for item in items:
        if np.isscalar(item) and not isinstance(item, str):
            raise TypeError(
                f"methods holds {item!r}; give specs such as 'gd', or give rates as schedule="
            )
    found = [method(item, steps, f"methods[{index}]") for index, item in enumerate(items)]
    return found if schedule is None else [*found, own(schedule, steps)]


def check_weight_decay(
    used: Iterable[str | Own | None], ridge: float, result: Report | Solution
) -> None:
    """Refuses an optimiser whose weight decay is not the problem's ridge."""
    for item in used:
        if isinstance(item, Own) and item.weight_decay:
            wanted = item.weight_decay / result.loss_scale
            if not math.isclose(ridge, wanted, rel_tol=1e-5):
                raise ValueError(
                    f"{item.name} has weight_decay={item.weight_decay:g}, which is a ridge of that "
                    f"over the loss scale; give ridge={wanted:.10g}"
                )
