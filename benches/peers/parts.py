"""The peers of single operations, and our Python package, with the protocol of `worker.rs`.

Usage: parts.py JOB [DIRECTORY], where JOB is a key of JOBS.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special
from mnist import Array, load, ntk
from scipy.linalg import blas, hilbert
from scipy.sparse.linalg import cg, lsqr

SIZE, SIDE, STEPS = 10_000, 1000, 100


def waves(length: int) -> Array:
    numbers: Array = np.sin(np.arange(length) ** 2 % 10_007)
    return numbers


def ends(result: Array) -> list[float]:
    return [result.flat[0], result.flat[-1], float(np.linalg.norm(result))]


def serve(
    job: Callable[[], Any],
    repeats: int = 1,
    steps: int = 1,
    answer: Callable[[Any], list[float]] = ends,
) -> None:
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(repeats):
            result = job()
        seconds = (time.perf_counter() - start) / repeats / steps
        print(json.dumps([seconds, answer(result)]), flush=True)
        del result


def kernel() -> None:
    images, _ = load(Path(sys.argv[2]), SIZE)
    serve(
        lambda: ntk(images),
        answer=lambda matrix: ends(blas.dsymv(1.0, matrix, waves(SIZE), lower=1)),
    )


def products(multiply: Callable[[Array, Array], Array], width: int) -> Callable[[], None]:
    def job() -> None:
        # Both in Fortran order, which BLAS takes without a copy.
        matrix, x = hilbert(SIZE).T, waves(SIZE * width).reshape(width, SIZE).T.squeeze()
        serve(lambda: multiply(matrix, x), repeats=20 if width == 1 else 5)

    return job


def steps(solve: Callable[[Any, Array], Array], layout: str) -> Callable[[], None]:
    def job() -> None:
        line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(SIDE, SIDE))
        matrix, target = scipy.sparse.kronsum(line, line).asformat(layout), waves(SIDE * SIDE)
        serve(lambda: solve(matrix, target), steps=STEPS)

    return job


def by_cg(matrix: Any, target: Array) -> Any:
    return cg(matrix, target, rtol=0, maxiter=STEPS)[0]


def by_lsqr(matrix: Any, target: Array) -> Any:
    return lsqr(matrix, target, atol=0, btol=0, conlim=0, iter_lim=STEPS)[0]


def curve() -> None:
    """The Jacobi schedule with a = 1, b = 0, r = 2, in place, on blocks that stay in the cache."""
    ranks, n = np.arange(1.0, 1e6 + 1), np.arange(10_000.0)
    alphas = (2 * n + 2) * (2 * n + 3) / (n + 2) ** 2
    rates = list(zip(alphas, n * n * (2 * n + 3) / ((n + 2) ** 2 * (2 * n + 1)), strict=True))

    def job() -> Array:
        losses = np.zeros(10_001)
        for block in np.split(ranks, 125):
            eigenvalues, p = block**-1.5, block**-1.25
            change, term = np.zeros_like(p), np.empty_like(p)
            for step, (alpha, beta) in enumerate(rates, 1):
                np.multiply(eigenvalues, p, out=term)
                blas.daxpy(term, blas.dscal(beta, change), a=-alpha)
                blas.daxpy(change, p)
                losses[step] += 0.5 * blas.ddot(p, p)
        return losses

    serve(job, answer=lambda losses: [losses[100], losses[10_000]])


def rule() -> None:
    # The weights add up to 2.
    serve(
        lambda: scipy.special.roots_jacobi(10_000, 1.0, 0.0),
        answer=lambda rule: [rule[0][7], rule[1][5000] / 2],
    )


def small(ours: bool) -> Callable[[], None]:
    def job() -> None:
        features = np.random.default_rng(0).normal(size=(200, 300))
        matrix, b = features @ features.T, waves(200)
        if ours:
            import spectral_rates

            serve(lambda: spectral_rates.solve(hessian=matrix, target=b, rtol=1e-8).solution, 500)
        else:
            serve(lambda: cg(matrix, b, rtol=1e-8)[0], 500)

    return job


def multiplication() -> None:
    matrix = waves(3000 * 3000).reshape(3000, 3000)
    other = matrix.copy()
    serve(lambda: matrix @ other)


JOBS: dict[str, Callable[[], None]] = {
    "kernel": kernel,
    "dgemv": products(np.matmul, 1),
    "dsymv": products(lambda matrix, x: blas.dsymv(1.0, matrix, x, lower=1), 1),
    "dgemm": products(lambda matrix, x: blas.dgemm(1.0, matrix, x, trans_a=1), 10),
    "dsymm": products(lambda matrix, x: blas.dsymm(1.0, matrix, x, lower=1), 10),
    "cg-csr": steps(by_cg, "csr"),
    "cg-dia": steps(by_cg, "dia"),
    "lsqr-csr": steps(by_lsqr, "csr"),
    "lsqr-dia": steps(by_lsqr, "dia"),
    "curve": curve,
    "rule": rule,
    "small": small(ours=False),
    "small-ours": small(ours=True),
    "multiplication": multiplication,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]]()
