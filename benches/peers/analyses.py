"""Default analyses from Python beside what they replace, with the protocol of `worker.rs`.

Usage: analyses.py sr|peer PROBLEM [ARGUMENT]. The answer is the largest eigenvalue.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.io
import spectral_rates as sr
from mnist import load
from parts import serve
from solves import laplacian

Sides = dict[str, Callable[[], float]]


def stiffness(path: str) -> Sides:
    matrix = scipy.io.mmread(path).tocsr()
    dense = matrix.toarray()
    return {
        "sr": lambda: sr.analyze(hessian=matrix, target=np.ones(len(dense))).lambda_max,
        "peer": lambda: float(np.linalg.eigh(dense)[0][-1]),
    }


def pixels(folder: str) -> Sides:
    images, digits = load(Path(folder), 30_000)
    return {
        "sr": lambda: sr.analyze(design=images, target=digits).lambda_max,
        "peer": lambda: float(np.linalg.eigh(images.T @ images)[0][-1]),
    }


def square() -> Sides:
    matrix, target = laplacian(300, 2), np.random.default_rng(0).normal(size=90_000)
    return {
        "sr": lambda: sr.analyze(hessian=matrix, target=target).lambda_max,
        "peer": lambda: sr.analyze(hessian=matrix, target=target, methods="cg").lambda_max,
    }


PROBLEMS: dict[str, Callable[..., Sides]] = {
    "stiffness": stiffness,
    "pixels": pixels,
    "square": square,
}

if __name__ == "__main__":
    serve(PROBLEMS[sys.argv[2]](*sys.argv[3:])[sys.argv[1]], answer=lambda value: [value])
