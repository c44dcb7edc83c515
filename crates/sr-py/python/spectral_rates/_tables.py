"""Data frames, as the columns that the native module encodes."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, as_array

Column = tuple[Array | list[str], bool]
"""Numbers, with whether they were booleans, or texts, with whether they were categorical."""

Frame = tuple[str, list[tuple[str, Column]]]
"""A keyword, and the name and the cells of each of its columns."""


class Selection(NamedTuple):
    """Which columns and rows to use. A column is named as in the command's flags."""

    target_columns: list[str]
    ignore_columns: list[str]
    weight_column: str | None
    drop_missing: bool
    one_hot: bool
    missing: list[str] | None


def is_frame(value: object) -> bool:
    """Whether it is a data frame of pandas or Polars, found without importing either."""
    return hasattr(value, "shape") and hasattr(value, "columns") and hasattr(value, "dtypes")


def is_categorical(column: object) -> bool:
    """Whether a series of either has declared its values to be levels."""
    dtype = getattr(column, "dtype", None)
    return type(dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum")


def is_missing(item: Any) -> bool:
    """A missing number or date is not equal to itself, and pandas' NA does not say."""
    return item is None or not ((equal := item == item) is True or equal is np.True_)


def _text(item: Any) -> str:
    if is_missing(item):
        return ""
    is_number = isinstance(item, numbers.Real) and not isinstance(item, numbers.Integral)
    return repr(float(item)) if is_number else str(item)


def _column(values: Any, name: str) -> Column:
    cells = as_array(values, name)
    if cells.dtype.kind in "biuf" and not is_categorical(values):
        return np.require(cells, np.float64, ["C", "A"]), cells.dtype.kind == "b"
    if cells.dtype.kind == "c":
        raise TypeError(f"{name} must hold real numbers or text, not {cells.dtype}; split them up")
    return [item if type(item) is str else _text(item) for item in cells], is_categorical(values)


def as_frame(value: Any, name: str) -> Frame:
    """A data frame, a series or an array. Its columns have names only if some are text."""
    if is_frame(value):
        labels, cells = list(value.columns), getattr(value, "iloc", value)
        columns = [cells[:, place] for place in range(len(labels))]
    else:
        array = as_array(value, name)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} has the shape {array.shape}; give a column or a table")
        columns = [value] if array.ndim == 1 else list(array.T)
        labels = [getattr(value, "name", None) if array.ndim == 1 else None] * len(columns)
    is_named = any(isinstance(label, str | tuple) for label in labels)
    names = [str(label) if is_named else "" for label in labels]
    return name, [(label, _column(x, name)) for label, x in zip(names, columns, strict=True)]


def key(frame: Any, label: Any, name: str) -> str:
    """A column's label, as the command would name it."""
    labels = list(frame.columns)
    if isinstance(label, str) or (label in labels and any(isinstance(x, str) for x in labels)):
        return str(label)
    if label not in labels:
        raise ValueError(f"{name} = {label!r}: give the label of one of the frame's columns")
    return str(labels.index(label) + 1)


def with_holes(values: Any, dropped: list[int], hole: Any) -> Any:
    """The rows that were kept, with `hole` in each of the rows `dropped`."""
    places = np.array(dropped, dtype=np.intp) - np.arange(len(dropped))
    return np.insert(values, places, hole, axis=0) if dropped else values
