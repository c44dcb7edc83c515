"""What a NumPy user would write for the MNIST kernel. Prints its answer as JSON.

Usage: mnist.py JOB DIRECTORY ROWS, where JOB is a key of JOBS.
"""

import gzip
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_factor, cho_solve, eigh_tridiagonal
from scipy.sparse.linalg import LinearOperator, cg, minres

Array = NDArray[np.float64]

LEARNING_RATE = 0.0005
STEPS = [10, 100, 1000, 10_000, 100_000]
# About the fewest that give the loss at the last step to 1e-6 on 10,000 rows.
LANCZOS_PRODUCTS = 130


def load(directory: Path, rows: int) -> tuple[Array, Array]:
    """The first images, centred and scaled to a mean square norm of 1, and their digits."""
    with gzip.open(directory / "train-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(16 + 784 * rows), np.uint8, offset=16)
    with gzip.open(directory / "train-labels-idx1-ubyte.gz") as file:
        digits = np.frombuffer(file.read(8 + rows), np.uint8, offset=8)
    images = pixels.reshape(rows, 784).astype(np.float64)
    images -= images.mean(axis=0)
    images /= np.sqrt(np.vdot(images, images) / rows)
    return images, digits.astype(np.float64)


def ntk(images: Array) -> Array:
    """The kernel's lower triangle, in Fortran order. The rest is left unfinished."""
    norms = np.linalg.norm(images, axis=1)
    kernel: Array = blas.dsyrk(1.0, (images / norms[:, None]).T, trans=1, lower=1)
    np.fill_diagonal(kernel, 1.0)
    # A few columns at a time, so that the temporaries stay in the cache.
    for left in range(0, len(norms), 8):
        cosine = kernel[left:, left : left + 8]
        np.clip(cosine, -1.0, 1.0, out=cosine)
        sine = np.sqrt(1.0 - cosine * cosine)
        cosine *= 2.0 * np.arccos(-cosine)
        cosine += sine
        cosine *= norms[left:, None]
        cosine *= norms[left : left + 8] / (2.0 * np.pi)
    return kernel


def losses(eigenvalues: Array, masses: Array) -> list[float]:
    shrink = 1.0 - LEARNING_RATE * eigenvalues
    return [float(0.5 * masses @ shrink ** (2 * step)) for step in STEPS]


def by_eigh(kernel: Array, target: Array) -> list[float]:
    eigenvalues, vectors = np.linalg.eigh(kernel)
    return losses(eigenvalues, (target @ vectors) ** 2)


def by_lanczos(kernel: Array, target: Array) -> list[float]:
    basis = np.empty((LANCZOS_PRODUCTS + 1, len(target)))
    basis[0] = target / np.linalg.norm(target)
    diagonal, coupling = np.empty(LANCZOS_PRODUCTS), np.empty(LANCZOS_PRODUCTS)
    for k in range(LANCZOS_PRODUCTS):
        # SciPy's BLAS throughout: NumPy has its own threads, which would compete.
        image = blas.dsymv(1.0, kernel, basis[k], lower=1)
        diagonal[k] = blas.ddot(image, basis[k])
        image -= diagonal[k] * basis[k] + (coupling[k - 1] * basis[k - 1] if k else 0.0)
        known = basis[: k + 1].T
        image = blas.dgemv(-1.0, known, blas.dgemv(1.0, known, image, trans=1), 1.0, image)
        coupling[k] = blas.dnrm2(image)
        basis[k + 1] = image / coupling[k]
    nodes, vectors = eigh_tridiagonal(diagonal, coupling[:-1])
    return losses(nodes, (target @ target) * vectors[0] ** 2)


def by_cholesky(kernel: Array, target: Array) -> list[float]:
    factor = cho_factor(kernel, lower=True, overwrite_a=True, check_finite=False)
    return [float(np.linalg.norm(cho_solve(factor, target, check_finite=False)))]


def iteratively(solver: Any, rtol: float) -> Callable[[Array, Array], list[float]]:
    def job(kernel: Array, target: Array) -> list[float]:
        matrix = LinearOperator(
            kernel.shape, lambda x: blas.dsymv(1.0, kernel, x, lower=1), dtype=float
        )
        solution = solver(matrix, target, rtol=rtol)[0]
        assert np.linalg.norm(matrix @ solution - target) <= 2e-6 * np.linalg.norm(target)
        return [float(np.linalg.norm(solution))]

    return job


JOBS: dict[str, Callable[[Array, Array], list[float]]] = {
    "eigh": by_eigh,
    "lanczos": by_lanczos,
    "cholesky": by_cholesky,
    "cg": iteratively(cg, 1e-6),
    # Its test divides by the norms of the matrix and the solution.
    "minres": iteratively(minres, 3e-11),
}

if __name__ == "__main__":
    images, digits = load(Path(sys.argv[2]), int(sys.argv[3]))
    print(json.dumps(JOBS[sys.argv[1]](ntk(images), digits)))
