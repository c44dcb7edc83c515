"""Turns a matrix of any kind into what the native module takes."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, as_real, doubles, is_sparse, is_tensor, rounding

Function = Callable[[Any], Any]
Tagged = tuple[Any, ...]

# The asymmetry that counts as rounding. It allows for a solve inside the product.
_SINGLE_GAP, _DOUBLE_GAP = 1e-3, 1e-6


class Callback(NamedTuple):
    """An operator as two functions, each of which maps a block of vectors laid end to end."""

    shape: tuple[int, int]
    forward: Callable[[Array], Array]
    backward: Callable[[Array], Array]
    single: bool


def stored(matrix: Any, name: str) -> tuple[Tagged, float]:
    """A dense or sparse matrix, and the relative rounding of its entries."""
    if is_sparse(matrix):
        if matrix.ndim != 2 or max(matrix.shape) > 200_000_000:
            raise ValueError(f"{name} has the shape {matrix.shape}; give two axes, of at most 2e8")
        rows = matrix.tocsr(copy=False)
        values, indices = as_real(rows.data[: rows.nnz], name), rows.indices[: rows.nnz]
        indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices
        places = rows.indptr.astype(np.uintp), np.ascontiguousarray(indices, dtype=np.uint32)
        return ("sparse", rows.shape, *places, doubles(values)), rounding(values)
    array = as_real(matrix, name)
    if array.ndim != 2:
        raise ValueError(f"{name} has the shape {array.shape}; give a matrix, with two axes")
    error = rounding(matrix if is_tensor(matrix) else array)
    if (
        name in ("gram", "hessian")
        and array.dtype == np.float32
        and array.flags.aligned
        and array.flags.forc
    ):
        return ("single", array), error
    return ("dense", doubles(array)), error


def is_operator(matrix: object) -> bool:
    """Whether it is a `LinearOperator`, a function, or a pair of functions."""
    pair = isinstance(matrix, tuple | list) and len(matrix) == 2 and all(map(callable, matrix))
    return pair or callable(matrix) or hasattr(matrix, "matvec")


def _blockwise(
    function: Function, shape: tuple[int, int], name: str, like: Any
) -> Callable[[Array], Array]:
    """Applies `function` to each vector of a block, as a tensor like `like` if there is one."""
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
        if len(block) == cols:
            return doubles(image(block))
        images = np.empty((len(block) // cols, rows))
        for vector, out in zip(block.reshape(-1, cols), images, strict=True):
            # The function may return the same buffer each time.
            out[:] = image(vector)
        return images.reshape(-1)

    return apply


def _like(vector: Array, like: Any) -> Any:
    return vector if like is None else like.new_tensor(vector)


def _is_single(value: Any, name: str) -> bool:
    """Whether an array, a tensor or an operator is in single precision. Any less is refused."""
    dtype = str(getattr(value, "dtype", ""))
    if re.search(r"float(16|8)", dtype):
        raise TypeError(
            f"{name} is in {dtype}, which rounds products too coarsely to forecast or solve with; "
            "keep the operator and its target in float32 or float64"
        )
    return dtype.endswith("float32")


def _check_transpose(operator: Callback, form: str) -> None:
    """Compares u.Av with v.A'u on a few random vectors. A symmetric operator is its own A'."""
    (rows, cols), random = operator.shape, np.random.default_rng(0)
    right = random.normal(size=(2 if form == "design" else 3, cols))
    left = random.normal(size=(2, rows)) if form == "design" else right
    forth = operator.forward(right.flatten()).reshape(-1, rows)
    back = operator.backward(left.flatten()).reshape(-1, cols) if form == "design" else forth
    top = max(abs(forth).max(), abs(back).max())
    if top == 0:
        return
    forth, back = forth / top, back / top
    # Whatever the size, this is about |A - A'|/|A| in Frobenius's norm, plus a product's rounding.
    gap = abs(left @ forth.T - back @ right.T).max() / np.linalg.norm(forth, axis=1).max(initial=1)
    if gap <= (_SINGLE_GAP if operator.single else _DOUBLE_GAP):
        return
    if form == "design":
        fault, remedy = "design's rmatvec is not the transpose of its matvec", "correct it"
    else:
        fault, remedy = f"{form} is not symmetric", "for least squares with it, pass it as design="
    if gap <= _SINGLE_GAP:
        remedy = 'if its products are rounded or approximate, give precision="single"'
    elif operator.single:
        remedy += ", or compute it in float64 if rounding is the cause"
    raise ValueError(
        f"{fault}: on random vectors, u.Av and its mirror image differ by {gap:.0e} of their size; "
        f"{remedy}"
    )


def callback(operator: Any, form: str, targets: Array, like: Any, single: bool) -> Tagged:
    """An operator. Trial products find its precision and a design's columns, and check it."""
    rows = targets.shape[1]
    if hasattr(operator, "matvec"):
        forward, backward, like = operator.matvec, getattr(operator, "rmatvec", None), None
    else:
        forward, backward = (operator, None) if callable(operator) else operator
    # The product gives integers PyTorch's default type.
    like = like.new_zeros(0) * 1.0 if is_tensor(like) else None
    single |= _is_single(operator, form) | _is_single(like, f"the target of {form}")
    if form != "design":
        backward = forward
    elif backward is None:
        raise TypeError("least squares needs the transpose too; give design=(matvec, rmatvec)")
    shape = getattr(operator, "shape", None)
    # The native module refuses a shape that does not fit.
    fits = shape is None or (shape[0] == rows and (form == "design" or shape[1] == rows))
    if fits:
        returned, name = backward(_like(np.full(rows, rows**-0.5), like)), f"what {form} returned"
        trial = as_real(returned, name)
        single |= _is_single(returned, name) | _is_single(trial, name)
        shape = shape or (rows, trial.size if form == "design" else rows)
    rows, cols = map(int, shape or ())
    result = Callback(
        (rows, cols),
        _blockwise(forward, (rows, cols), form, like),
        _blockwise(backward, (cols, rows), form, like),
        single,
    )
    if fits and cols:
        _check_transpose(result, form)
    return "callback", result


def inverse(operator: Any, size: int, like: Any) -> Tagged:
    """A preconditioner that applies the inverse of M. It takes no trial product."""
    name = "precondition"
    shape = (
        getattr(operator, "shape", (size, size)) if is_operator(operator) else np.shape(operator)
    )
    if tuple(shape) != (size, size):
        raise ValueError(
            f"{name} has the shape {tuple(shape)}; it must be square, with a row for each of the "
            f"{size} unknowns"
        )
    if not is_operator(operator):
        return stored(operator, name)[0]
    if hasattr(operator, "matvec"):
        operator, like = operator.matvec, None
    apply = _blockwise(
        operator, (size, size), name, like if like is None else like.new_zeros(0) * 1.0
    )
    return "callback", Callback((size, size), apply, apply, False)
