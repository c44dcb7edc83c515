"""The classical orthogonal polynomials and their Gauss rules."""

from typing import Literal

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, as_real, doubles, whole

Family = Literal["jacobi", "legendre", "chebyshev-t", "chebyshev-u", "laguerre"]


def orthogonal_polynomial(
    family: Family, degree: int, x: ArrayLike, *, a: float = 0, b: float = 0
) -> Array:
    """The polynomial of this degree at each `x`, in its family's standard normalisation.

    Jacobi's weight is `(1 - x)**a * (1 + x)**b`, and Laguerre's is `x**a * exp(-x)`.
    """
    points = doubles(as_real(x, "x"))
    return _native.orthogonal(family, a, b, whole(degree, "degree"), points.ravel()).reshape(
        points.shape
    )


def gauss_rule(family: Family, nodes: int, *, a: float = 0, b: float = 0) -> tuple[Array, Array]:
    """The ascending nodes of the family's Gauss rule, and their weights, which sum to 1."""
    return _native.gauss(family, a, b, whole(nodes, "nodes"))
