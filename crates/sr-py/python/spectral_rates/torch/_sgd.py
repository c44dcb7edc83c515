"""What `torch.optim.SGD` does with its numbers, and how a schedule's translate to them.

A step sets `b = momentum * b + gradient`, and subtracts `lr * b`, or with Nesterov's flag
`lr * (gradient + momentum * b)`. But at a momentum of exactly 0 it subtracts `lr * gradient` and
neither makes nor changes `b`.
"""

import inspect
import math
from typing import Any

import torch

from ._table import Table

# Stands for a momentum of 0 where the buffer must be kept. It is far below the rounding of a
# double, and is not 0 in single precision.
NEGLIGIBLE = 2.0**-100


def check_sgd(optimizer: Any, caller: str) -> None:
    """Refuses an optimiser whose step is not the one above."""
    if not isinstance(optimizer, torch.optim.SGD) or (
        inspect.unwrap(type(optimizer).step) is not inspect.unwrap(torch.optim.SGD.step)
    ):
        raise TypeError(
            f"{caller} got the optimiser {type(optimizer).__name__}, but knows only the step of "
            "torch.optim.SGD; use that"
        )
    for index, group in enumerate(optimizer.param_groups):
        if group["dampening"] != 0:
            raise ValueError(
                f"param_groups[{index}] has dampening = {group['dampening']:g}, which a schedule "
                "cannot express; set it to 0"
            )


def translate(table: Table) -> list[tuple[float, float]]:
    """The `lr` and `momentum` of each step with which `torch.optim.SGD` follows the table."""
    if table.update == "nesterov":
        return _look_ahead(table.rates)
    rates = _heavy_ball(table.rates) if table.update == "heavy_ball" else table.rates
    if not any(momentum for _, momentum in table.rates):
        return rates
    return [(rate, momentum or NEGLIGIBLE) for rate, momentum in rates]


def _heavy_ball(rates: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The velocity is `-lr * b`, so the momentum must undo each change of `lr`."""
    result, previous = [], 0.0
    for step, (rate, momentum) in enumerate(rates):
        carried = momentum * previous
        if carried and not rate:
            raise ValueError(
                f"step {step + 1} of the schedule moves by its momentum at a learning rate of 0, "
                "which torch.optim.SGD cannot; use Scheduled"
            )
        result.append((rate, carried / rate if carried else 0.0))
        previous = rate
    return result


def _look_ahead(rates: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Nesterov's rule on the points `y = w + momentum * v` at which it takes its gradients.

    From one to the next is `-rate * gradient + next momentum * v`. So PyTorch's one momentum must
    be both the next step's and the one that keeps `v = -lr * b`, as it is at constant rates. The
    last step has no next one, and with a momentum of 0 it lands on `w` itself.
    """
    result = []
    for step, (rate, momentum) in enumerate(rates):
        ahead = rates[step + 1][1] if step + 1 < len(rates) else 0.0
        if step and ahead:
            kept = momentum * rates[step - 1][0]
            if not math.isclose(kept, ahead * rate, rel_tol=1e-14):
                raise ValueError(
                    f"the schedule's rates change around step {step + 1}, and torch.optim.SGD can "
                    "follow the update 'nesterov' only at constant rates; use Scheduled, or the "
                    "method sgd with nesterov=1"
                )
        result.append((rate, ahead))
    return result
