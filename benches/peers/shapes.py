"""Default solves of other shapes and sizes, from Python, with the protocol of `worker.rs`.

Usage: shapes.py PROBLEM SOLVER [ARGUMENT]..., where PROBLEM is a key of PROBLEMS.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.linalg
import scipy.sparse
import spectral_rates as sr
from parts import serve
from scipy.sparse.linalg import cg, spsolve
from sklearn.linear_model import Ridge
from solves import Solvers, laplacian, summary

RANDOM = np.random.default_rng(1)


def dense(rows: int, cols: int, targets: int = 1, digits_lost: int = 0, bits: int = 64) -> Solvers:
    design = RANDOM.normal(size=(rows, cols))
    if digits_lost:
        left, _, right = np.linalg.svd(design, full_matrices=False)
        design = left * np.logspace(0, -digits_lost, len(right)) @ right
    target = design @ RANDOM.normal(size=(cols, targets))
    design, target = design.astype(f"float{bits}"), target.astype(f"float{bits}")

    def lstsq(driver: str) -> Callable[[], np.ndarray]:
        solve = partial(scipy.linalg.lstsq, lapack_driver=driver, check_finite=False)
        return lambda: solve(design, target)[0]

    drivers = {driver: lstsq(driver) for driver in ("gelsd", "gelsy")}
    return {"sr": lambda: sr.solve(design=design, target=target).solution, **drivers}


def definite(size: int) -> Solvers:
    factor, target = RANDOM.normal(size=(size, size)), RANDOM.normal(size=size)
    matrix = factor @ factor.T / size + 1e-3 * np.eye(size)
    factorise = partial(scipy.linalg.cho_factor, matrix, check_finite=False)
    return {
        "sr": lambda: sr.solve(hessian=matrix, target=target).solution,
        "cholesky": lambda: scipy.linalg.cho_solve(factorise(), target, check_finite=False),
    }


def sparse(rows: int, cols: int, per_row: int) -> Solvers:
    """The peers get tolerances that give about our error of 1e-6."""
    places = np.repeat(np.arange(rows), per_row), RANDOM.integers(0, cols, rows * per_row)
    design = scipy.sparse.csr_matrix((RANDOM.normal(size=rows * per_row), places), (rows, cols))
    target, ridge = RANDOM.normal(size=rows), partial(Ridge, 1.0, fit_intercept=False)
    return {
        "sr": lambda: sr.solve(design=design, target=target, ridge=1).solution,
        "lsqr": lambda: ridge(solver="lsqr", tol=1e-7).fit(design, target).coef_,
        "sparse_cg": lambda: ridge(solver="sparse_cg", tol=1e-6).fit(design, target).coef_,
    }


def graph(size: int, to_residual: int) -> Solvers:
    """The Laplacian of a random graph with hubs, plus a hundredth of the identity."""
    ends = RANDOM.integers(0, size, 4 * size), (size * RANDOM.random(4 * size) ** 2).astype(int)
    links = scipy.sparse.csr_matrix((np.ones(4 * size), ends), (size, size))
    links += links.T
    matrix = scipy.sparse.csr_matrix(scipy.sparse.diags(np.ravel(links.sum(1)) + 0.01) - links)
    target, jacobi = RANDOM.normal(size=size), scipy.sparse.diags(1 / matrix.diagonal())
    rtol = 1e-8 if to_residual else None
    return {
        "sr": lambda: sr.solve(hessian=matrix, target=target, rtol=rtol).solution,
        "cg": lambda: cg(matrix, target, M=jacobi, rtol=1e-8)[0],
    }


def grid(side: int, dimensions: int, targets: int) -> Solvers:
    matrix, target = laplacian(side, dimensions), RANDOM.normal(size=(side**dimensions, targets))
    band = np.outer([-1.0, 2.0], np.ones(side))
    return {
        "sr": lambda: sr.solve(hessian=matrix, target=target).solution,
        "spsolve": lambda: spsolve(matrix, target, permc_spec="MMD_AT_PLUS_A"),
        "banded": lambda: scipy.linalg.solveh_banded(band, target),
    }


PROBLEMS: dict[str, Callable[..., Solvers]] = {
    problem.__name__: problem for problem in (dense, definite, sparse, graph, grid)
}

if __name__ == "__main__":
    serve(PROBLEMS[sys.argv[1]](*map(int, sys.argv[3:]))[sys.argv[2]], answer=summary)
