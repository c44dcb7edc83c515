"""Difference matrices on regular grids."""

from functools import reduce

import scipy.sparse


def line(size):
    """The Laplacian of a line with fixed ends."""
    return scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(size, size)).tocsr()


def gradient(side, axes):
    """The difference along each edge of a grid."""
    step = scipy.sparse.diags_array([-1.0, 1], offsets=[0, 1], shape=(side - 1, side))

    def along(axis):
        factors = [step if other == axis else scipy.sparse.eye(side) for other in range(axes)]
        return reduce(scipy.sparse.kron, factors)

    return scipy.sparse.vstack([along(axis) for axis in range(axes)]).tocsr()
