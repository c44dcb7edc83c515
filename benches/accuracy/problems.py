"""The problems on which mini-batch forecasts are checked."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass
class Problem:
    name: str
    features: Array
    """For a kernel, a factor of it."""
    targets: Array
    runs: int
    """How many real runs make a mean."""
    kernel: Array | None = None

    @property
    def keywords(self) -> dict[str, Any]:
        matrix = {"design": self.features} if self.kernel is None else {"gram": self.kernel}
        return {**matrix, "target": self.targets}

    @cached_property
    def modes(self) -> tuple[Array, Array]:
        """The eigenvectors of the kernel, and their eigenvalues above 0."""
        vectors, values, _ = np.linalg.svd(self.features, full_matrices=False)
        kept = values > 1e-6 * values[0]
        return vectors[:, kept], values[kept] ** 2

    @cached_property
    def floor(self) -> float:
        vectors, _ = self.modes
        return float(0.5 * np.sum((self.targets - vectors @ (vectors.T @ self.targets)) ** 2))


def standardised(table: Array) -> Array:
    return np.column_stack([(table - table.mean(0)) / table.std(0), np.ones(len(table))])


def problems(mnist: Path, wine: Path, housing: Path) -> Iterator[Problem]:
    random = np.random.default_rng(0)
    with gzip.open(mnist / "train-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(), np.uint8, 784 * 4000, 16).reshape(-1, 784) / 255
    with gzip.open(mnist / "train-labels-idx1-ubyte.gz") as file:
        classes = np.eye(10)[np.frombuffer(file.read(), np.uint8, 4000, 8)]
    pooled = pixels.reshape(-1, 14, 2, 14, 2).mean((2, 4)).reshape(-1, 196)
    yield Problem("MNIST pixels", np.column_stack([pooled, np.ones(4000)]), classes, 300)
    relu = np.maximum(pixels[:2000] @ random.normal(size=(784, 300)) / 28, 0)
    yield Problem("ReLU features", relu, classes[:2000], 300)

    centred = pixels[:800] - pixels[:800].mean(0)
    norms = np.outer(*[np.linalg.norm(centred, axis=1)] * 2)
    angle = np.arccos(np.clip(centred @ centred.T / norms, -1, 1))
    kernel = norms * (np.sin(angle) + 2 * (np.pi - angle) * np.cos(angle)) / (2 * np.pi)
    kernel = (kernel + kernel.T) / 2
    yield Problem("MNIST NTK", np.linalg.cholesky(kernel), classes[:800], 100, kernel)

    table = pd.read_csv(wine, sep=None, engine="python").to_numpy()
    yield Problem("Red wine", standardised(table[:, :-1]), table[:, -1:], 10_000)
    frame = pd.read_csv(housing).dropna().select_dtypes("number")
    prices = frame.pop("median_house_value").to_numpy()[:, None] / 1e5
    yield Problem("Housing", standardised(frame.to_numpy()), prices, 4000)

    rows = random.normal(size=(2000, 40)) * np.exp(random.normal(size=(2000, 1)))
    rows /= np.sqrt(np.arange(1, 41))
    noisy = rows @ random.normal(size=(40, 1)) + random.normal(size=(2000, 1))
    yield Problem("Log-normal rows", rows, noisy, 2000)
