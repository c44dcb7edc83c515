"""Whole solves from Python, ours with default settings, with the protocol of `worker.rs`.

Usage: solves.py PROBLEM SOLVER [ARGUMENT], where PROBLEM is a key of PROBLEMS.
"""

import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyamg
import scipy.io
import scipy.linalg
import scipy.sparse
import spectral_rates as sr
from mnist import Array, load
from parts import serve, waves
from scipy.sparse.linalg import cg, splu
from sklearn.linear_model import Ridge

Solvers = dict[str, Callable[[], Array]]


def laplacian(side: int, dimensions: int) -> Any:
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_matrix(reduce(scipy.sparse.kronsum, [line] * dimensions))


def ridge(folder: str) -> Solvers:
    images, labels = load(Path(folder), 30_000)
    targets = np.eye(10)[labels.astype(int)]
    return {
        "sr": lambda: sr.solve(design=images, target=targets, ridge=1).solution,
        "ridge": lambda: Ridge(1.0, fit_intercept=False).fit(images, targets).coef_.T,
    }


def least_squares(condition: str) -> Solvers:
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(rows, 501)))[0] for rows in (20_011, 501))
    design = (left * np.geomspace(1, 1 / float(condition), 501)) @ right
    target = design @ random.normal(size=501) + 1e-3 * random.normal(size=20_011)

    def lstsq(driver: str) -> Callable[[], Array]:
        return lambda: scipy.linalg.lstsq(design, target, lapack_driver=driver, check_finite=False)[
            0
        ]

    drivers = {driver: lstsq(driver) for driver in ("gelsd", "gelsy", "gelss")}
    return {"sr": lambda: sr.solve(design=design, target=target).solution, **drivers}


def stiffness(path: str | None = None) -> Solvers:
    """The matrix in a file, or else a plate."""
    matrix = scipy.sparse.csr_matrix(scipy.io.mmread(path)) if path else laplacian(150, 2) ** 2
    matrix.sort_indices()
    columns, target = matrix.tocsc(), waves(matrix.shape[0])
    symmetric = {
        "permc_spec": "MMD_AT_PLUS_A",
        "diag_pivot_thresh": 0,
        "options": {"SymmetricMode": True},
    }
    return {
        "sr": lambda: sr.solve(hessian=matrix, target=target).solution,
        "splu": lambda: splu(columns, **symmetric).solve(target),
    }


def cube() -> Solvers:
    """The peers' tolerances are the loosest powers of ten that give our error of 1e-6."""
    matrix, target = laplacian(64, 3), waves(64**3)
    diagonals = matrix.todia()
    return {
        "sr": lambda: sr.solve(hessian=matrix, target=target).solution,
        "cg-csr": lambda: cg(matrix, target, rtol=1e-7)[0],
        "cg-dia": lambda: cg(diagonals, target, rtol=1e-7)[0],
        "pyamg": lambda: pyamg.ruge_stuben_solver(matrix).solve(target, tol=1e-7, accel="cg"),
    }


def square(cycle: str | None = None) -> Solvers:
    """With `cycle`, both sides are given the multigrid hierarchy. Otherwise building it counts."""
    matrix, target = laplacian(1000, 2), waves(10**6)
    given = pyamg.ruge_stuben_solver(matrix) if cycle else None
    options: dict[str, Any] = {"rtol": 1e-8, "precondition": given and given.aspreconditioner()}

    def multigrid() -> Any:
        return (given or pyamg.ruge_stuben_solver(matrix)).solve(target, tol=1e-8, accel="cg")

    return {
        "sr": lambda: sr.solve(hessian=matrix, target=target, **options).solution,
        "pyamg": multigrid,
    }


def summary(solution: Array) -> list[float]:
    """Three sums of squares, so that a wrong direction shows as well as a wrong size."""
    entries = solution.ravel()
    return [float(np.linalg.norm(part)) for part in (entries, entries[::7], np.cumsum(entries))]


PROBLEMS: dict[str, Callable[..., Solvers]] = {
    "ridge": ridge,
    "least-squares": least_squares,
    "stiffness": stiffness,
    "cube": cube,
    "square": square,
}

if __name__ == "__main__":
    serve(PROBLEMS[sys.argv[1]](*sys.argv[3:])[sys.argv[2]], answer=summary)
