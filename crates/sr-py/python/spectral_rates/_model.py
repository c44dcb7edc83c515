"""A fitted model, which predicts, saves and loads as the command's does."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, as_array, as_real, is_sparse
from ._operators import stored
from ._tables import as_frame, is_frame, with_holes


def _classes(names: list[str]) -> NDArray[Any]:
    """A file keeps the names of classes. Those that are all numbers become numbers again."""
    for kind in (np.int64, np.float64):
        try:
            return np.array(names).astype(kind)
        except (ValueError, OverflowError):
            continue
    return np.array(names, dtype=object)


class Model:
    """All that prediction needs. It comes from `solve(...).model`, or from `load_model`."""

    classes: NDArray[Any] | None
    """The class of each column of the predictions, if the target had classes."""

    def __init__(
        self,
        native: _native.Model,
        classes: NDArray[Any] | None = None,
        is_vector: bool | None = None,
    ) -> None:
        names = native.columns().classes()
        self._native = native
        self.classes = _classes(names) if classes is None and names is not None else classes
        self._is_vector = native.shape()[1] == 1 and not names if is_vector is None else is_vector

    def _predictions(self, data: Any, drop_missing: bool) -> tuple[Array, list[int]]:
        dropped: list[int] = []
        if not is_frame(data):
            data = data.toarray() if is_sparse(data) and self._native.has_kernel() else data
            data = data if is_sparse(data) else as_array(data, "data")
        if is_frame(data) or data.dtype.kind in "OU":
            frame, columns = as_frame(data, "data"), self._native.columns()
            encoded = _native.encode_features(frame, columns, drop_missing)
            data, dropped = encoded.features, encoded.dropped
            for note in encoded.notes:
                warnings.warn(f"data: {note}", stacklevel=3)
        elif data.ndim > 2:
            data = as_real(data, "data").reshape(len(data), -1)
        return self._native.predict(stored(data, "data")[0]), dropped

    def predict(self, data: Any, *, drop_missing: bool = False) -> Array:
        """The predictions for new rows, with a column for each target or class.

        A data frame's columns are matched by name. Any others are ignored with a warning, as is a
        level that the training data lack. An array of numbers holds only the features, in order.

        Args:
            data: The rows. For a Gram matrix, their kernel with the training samples.
            drop_missing: Predict NaN for a frame's row that lacks a value, in place of an error.
        """
        flat, dropped = self._predictions(data, drop_missing)
        shaped = flat if self._is_vector else flat.reshape(self._native.shape()[1], -1).T
        predictions: Array = with_holes(shaped, dropped, np.nan)
        return predictions

    def classify(self, data: Any, *, drop_missing: bool = False) -> NDArray[Any]:
        """The class with the largest prediction in each row, or `None` in one that is dropped."""
        if self.classes is None:
            raise ValueError("this model has no classes; use predict, or solve with one_hot=True")
        flat, dropped = self._predictions(data, drop_missing)
        labels = self.classes[self._native.winners(flat)]
        return np.asarray(with_holes(labels.astype(object) if dropped else labels, dropped, None))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `load_model` and `sr predict` read."""
        self._native.save(_native.Destination.for_model(path))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self._native.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_native.Model.from_bytes(state["_native"]))

    def __repr__(self) -> str:
        features, targets = self._native.shape()
        kind = "kernel" if self._native.has_kernel() else "linear"
        return f"Model({kind}, features={features}, targets={targets})"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads a model that `Model.save` or `sr solve --model` wrote. That runs no code."""
    return Model(_native.Model.load(path))


def predict(
    model: Model | str | os.PathLike[str], data: Any, *, drop_missing: bool = False
) -> Array:
    """`Model.predict`, for a model or the file of one."""
    loaded = model if isinstance(model, Model) else load_model(model)
    return loaded.predict(data, drop_missing=drop_missing)
