"""Turns a matrix of any kind into what the native module takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, as_real, doubles, is_single, is_sparse, is_tensor

Function = Callable[[Any], Any]
Tagged = tuple[Any, ...]


class Callback(NamedTuple):
    """An operator as two functions, each of which maps a block of vectors laid end to end."""

    shape: tuple[int, int]
    forward: Callable[[Array], Array]
    backward: Callable[[Array], Array]
    single: bool


def stored(matrix: Any, name: str) -> tuple[Tagged, bool]:
    """A dense or sparse matrix, and whether its entries are in single precision."""
    if is_sparse(matrix):
        if matrix.ndim != 2 or max(matrix.shape) > 200_000_000:
            raise ValueError(f"{name} has the shape {matrix.shape}; give two axes, of at most 2e8")
        rows = matrix.tocsr(copy=False)
        values, indices = as_real(rows.data[: rows.nnz], name), rows.indices[: rows.nnz]
        indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices
        places = rows.indptr.astype(np.uintp), np.ascontiguousarray(indices, dtype=np.uint32)
        return ("sparse", rows.shape, *places, doubles(values)), is_single(values.dtype)
    array = as_real(matrix, name)
    if array.ndim != 2:
        raise ValueError(f"{name} has the shape {array.shape}; give a matrix, with two axes")
    if (
        name in ("gram", "hessian")
        and array.dtype == np.float32
        and array.flags.aligned
        and array.flags.forc
    ):
        return ("single", array), True
    return ("dense", doubles(array)), is_single(array.dtype)


def is_operator(matrix: object) -> bool:
    """Whether it is a `LinearOperator`, a function, or a pair of functions."""
    pair = isinstance(matrix, tuple | list) and len(matrix) == 2 and all(map(callable, matrix))
    return pair or callable(matrix) or hasattr(matrix, "matvec")


def _blockwise(
    function: Function, shape: tuple[int, int], name: str, like: Any
) -> Callable[[Array], Array]:
    """Applies `function` to each vector of a block, as a tensor if `like` is one."""
    rows, cols = shape

    def image(vector: Array) -> Any:
        result = as_real(function(_like(vector, like)), f"what {name} returned")
        if result.size != rows or result.squeeze().ndim > 1:
            raise ValueError(
                f"{name} returned the shape {result.shape}; it must return {rows} numbers"
            )
        if not np.isfinite(result).all():
            raise ValueError(
                f"{name} returned a value that is not finite; check the function and its scale"
            )
        return result.reshape(-1)

    def apply(block: Array) -> Array:
        images = np.empty((len(block) // cols, rows))
        for vector, out in zip(block.reshape(-1, cols), images, strict=True):
            # The function may return the same buffer each time.
            out[:] = image(vector)
        return images.reshape(-1)

    return apply


def _like(vector: Array, like: Any) -> Any:
    if not is_tensor(like):
        return vector
    return (like if like.is_floating_point() else like.double()).new_tensor(vector)


def callback(operator: Any, form: str, targets: Array, like: Any, single: bool) -> Tagged:
    """An operator. One trial product finds its precision, and a design's number of columns."""
    rows = targets.shape[1]
    if hasattr(operator, "matvec"):
        forward, backward, like = operator.matvec, getattr(operator, "rmatvec", None), None
        single |= is_single(getattr(operator, "dtype", None))
    else:
        forward, backward = (operator, None) if callable(operator) else operator
    if form != "design":
        backward = forward
    elif backward is None:
        raise TypeError("least squares needs the transpose too; give design=(matvec, rmatvec)")
    shape = getattr(operator, "shape", None)
    if shape is None or (shape[0] == rows and (form == "design" or shape[1] == rows)):
        trial = as_real(backward(_like(np.full(rows, rows**-0.5), like)), f"what {form} returned")
        single |= is_single(trial.dtype)
        shape = shape or (rows, trial.size if form == "design" else rows)
    rows, cols = map(int, shape)
    functions = (
        _blockwise(forward, (rows, cols), form, like),
        _blockwise(backward, (cols, rows), form, like),
    )
    return "callback", Callback((rows, cols), *functions, single)
