"""Turns users' arrays and numbers into those that the native module takes."""

import numbers
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def is_tensor(value: object) -> bool:
    """Whether it is a PyTorch tensor, found without importing PyTorch."""
    return hasattr(value, "detach") and hasattr(value, "cpu")


def is_sparse(value: object) -> bool:
    """Whether it is a SciPy sparse array or matrix."""
    return hasattr(value, "tocoo")


def _is_masked(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and not np.isscalar(value[0]) and any(map(_is_masked, value))
    return bool(np.ma.is_masked(value))


def as_array(value: Any, name: str) -> NDArray[Any]:
    """Any array-like, with its own type."""
    if type(value) is np.ndarray:
        return value
    if _is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them in, or drop their rows")
    if is_tensor(value):
        if "sparse" in str(value.layout):
            raise TypeError(f"{name} is a sparse tensor; give a SciPy sparse array, or to_dense()")
        value = value.detach().cpu()
        # NumPy has no bfloat16.
        value = (
            value.float() if value.is_floating_point() and value.element_size() < 4 else value
        ).numpy(force=True)
    try:
        return np.asarray(value.toarray() if is_sparse(value) else value)
    except ValueError as error:
        raise ValueError(f"{name} is no array ({error}); give its rows one length") from None


def as_real(value: Any, name: str) -> NDArray[Any]:
    """The same, refusing anything but real numbers."""
    array = as_array(value, name)
    if array.dtype.kind == "O" and all(
        isinstance(item, numbers.Real | np.bool_) for item in array.flat
    ):
        return array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        remedy = (
            "write the problem in its real and imaginary parts"
            if array.dtype.kind == "c"
            else "convert it with astype(float)"
        )
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}; {remedy}")
    return array


def doubles(array: NDArray[Any]) -> Array:
    """Contiguous `float64`, in either order. It is a copy only if it must be."""
    flags = array.flags
    if array.dtype == np.float64 and flags.aligned and (flags.c_contiguous or flags.f_contiguous):
        return array
    return np.array(array, dtype=np.float64, order="K")


def rounding(value: Any) -> float:
    """The relative rounding of the numbers in an array or a tensor, once they are doubles."""
    name = str(value.dtype if is_tensor(value) else value.dtype.name).removeprefix("torch.")
    return 2.0 ** -{"bfloat16": 7, "float16": 10, "float32": 23}.get(name, 52)


def number(value: Any, name: str) -> float:
    """One real number, which may come as an array or a tensor with no axes."""
    item = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(item, numbers.Real):
        raise TypeError(f"{name} = {reprlib.repr(value)}: give one real number")
    return float(item)


def optional_numbers(**values: Any) -> list[float | None]:
    """Each keyword's number, or `None`."""
    return [value if value is None else number(value, name) for name, value in values.items()]


def text(value: Any, name: str, example: str) -> str | None:
    """A name or a spec, or `None`."""
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f'{name} = {reprlib.repr(value)}: give text, such as "{example}"')


def whole(value: Any, name: str) -> int:
    """A whole number, which may be written like `1e5`."""
    real = number(value, name)
    if not (0 <= real <= 9e15 and real % 1 == 0):
        raise ValueError(
            f"{name} = {value}: give a whole number from 0 to 9e15, such as 1000 or 1e5"
        )
    return int(real)


def listed(value: Any) -> list[Any]:
    """The items of a sequence, one item alone, or none for `None`."""
    if value is None:
        return []
    return [value] if isinstance(value, str) or not np.iterable(value) else list(value)
