"""The eigenvalues of a symmetric matrix or operator, which need no target."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import as_array, as_real, is_tensor, whole
from ._commands import _options
from ._operators import Function, is_operator
from ._problem import _MATRICES, ProblemArguments, _given, problem
from ._results import Spectrum

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _zeros(shape: Any, like: Any) -> Any:
    """Zeros, as a tensor of `like`'s floating type and device if that is a tensor."""
    return like.detach().new_zeros(shape) * 1.0 if is_tensor(like) else np.zeros(shape)


def _flat(function: Function, shape: tuple[int, ...]) -> Function:
    """A function on arrays of this shape, as one on vectors."""

    def apply(vector: Any) -> Any:
        image = function(vector.reshape(shape))
        return image.reshape(-1) if getattr(image, "shape", None) == shape else image

    return apply


def _add_target(given: dict[str, Any], source: str, size: float | None, like: Any) -> None:
    """Gives a matrix a target of zeros, which carries a function's size and type."""
    matrix = given[source]
    if not is_operator(matrix) or hasattr(matrix, "shape"):
        if size is not None or like is not None:
            raise TypeError(f"{source} has its own shape; drop size and like")
        shape = matrix.shape if hasattr(matrix, "shape") else as_array(matrix, source).shape
        if len(shape) < 2 or 0 in shape:
            raise ValueError(f"{source} has the shape {tuple(shape)}; give a matrix with entries")
        given["target"] = np.zeros(shape[0])
        return
    if (size is None) == (like is None):
        raise TypeError(
            f"{source} is a function, whose size is unknown; give either size, or like: an array "
            "or a tensor like its input"
        )
    if like is None:
        shape = (whole(size, "size"),)
    else:
        shape = tuple((like if is_tensor(like) else as_real(like, "like")).shape)
    rows = math.prod(shape)
    if rows == 0 or not shape:
        raise ValueError(f"the input of {source} has the shape {shape}; give a vector with entries")
    if source == "design" and isinstance(matrix, tuple | list):
        if len(shape) > 1:
            raise ValueError(f"like has the shape {shape}; for a design, give a vector")
        rows = as_real(matrix[0](_zeros(rows, like)), "what design returned").size
    elif callable(matrix) and len(shape) > 1:
        given[source] = _flat(matrix, shape)
    given["target"] = _zeros(rows, like)


def spectrum(
    *,
    size: float | None = None,
    like: Any = None,
    products: float | None = None,
    seed: int = 0,
    **keywords: Unpack[ProblemArguments],
) -> Spectrum:
    """Finds the ends, the trace and the density of a symmetric matrix's eigenvalues.

    The matrix is `hessian` or `gram`, which may be indefinite, the J'J of `design`, or the kernel
    of `data`. It needs no target.

    Args:
        size: For a function, the length of its input, which is then a NumPy vector.
        like: Instead, an array or a tensor like its input. The function gets that shape, and for
            a tensor, its type and device.
        products: The most products with a vector. If it is at least the size, the matrix is
            diagonalised. The default does that up to a size of 2,500, and is otherwise from 900
            to 2,400.
        seed: Picks the random vectors.
        **keywords: The matrix: see `ProblemArguments`.
    """
    given = _given(keywords, spectrum)
    sources = [name for name in _MATRICES if name in given]
    if len(sources) != 1 and not (given.get("demo") and not sources):
        raise TypeError("name one matrix, with hessian, gram, design or data")
    if sources and not given.keys() & {"target", "rhs"}:
        _add_target(given, sources[0], size, like)
    elif size is not None or like is not None:
        raise TypeError("the target gives the size already; drop it, or drop size and like")
    options = _options(None, None, None, None, None, products, seed)
    return Spectrum(_native.spectrum(problem(given, spectrum), options))
