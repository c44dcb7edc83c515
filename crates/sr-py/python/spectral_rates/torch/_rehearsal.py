"""Copies an optimiser and its scheduler, so that the schedule can be run without training."""

import copy
import types
from typing import Any

import torch
from torch.optim.lr_scheduler import LRScheduler


def stand_ins(
    optimizer: torch.optim.Optimizer, scheduler: LRScheduler | None
) -> tuple[torch.optim.Optimizer, LRScheduler | None]:
    """Copies that share the parameters, and have no state."""
    twin = torch.optim.SGD([torch.zeros(0)], lr=0.0)
    copies: dict[int, Any] = {id(optimizer): twin}
    twin.defaults = _copy(optimizer.defaults, copies)
    twin.param_groups = _copy(optimizer.param_groups, copies)
    return twin, _copy(scheduler, copies)


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Copies what a scheduler may change as it steps.

    `copy.deepcopy` would also copy a whole model, or fail, where the function of a `LambdaLR` is
    a method of the model or of its trainer.
    """
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, torch.Tensor):
        # A learning rate may be a tensor, which schedulers change in place.
        is_rate = value.numel() == 1 and not value.requires_grad
        return value.clone() if is_rate else value
    if isinstance(value, types.MethodType):
        return types.MethodType(value.__func__, copies.get(id(value.__self__), value.__self__))
    if type(value) is tuple:
        return tuple(_copy(item, copies) for item in value)
    is_function_object = (
        callable(value)
        and hasattr(value, "__dict__")
        and not isinstance(value, types.FunctionType | type | torch.nn.Module)
    )
    if not (isinstance(value, list | dict | LRScheduler) or is_function_object):
        return value
    result = copies[id(value)] = copy.copy(value)
    if isinstance(value, list):
        result[:] = [_copy(item, copies) for item in value]
    else:
        entries = result if isinstance(value, dict) else vars(result)
        for key, item in list(entries.items()):
            entries[key] = _copy(item, copies)
    return result
