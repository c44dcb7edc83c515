"""Kernel regression with its settings chosen, by us or by a grid, in the protocol of `worker.rs`.

Usage: models.py sr|grid. The answer is the mean squared error on held-out rows.
"""

import sys

import numpy as np
import spectral_rates as sr
from parts import serve
from sklearn.datasets import make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

ROWS = 4000


def main() -> None:
    x, y = make_friedman1(2 * ROWS, noise=1.0, random_state=0)
    x, y = (x - x[:ROWS].mean(axis=0)) / x[:ROWS].std(axis=0), y - y[:ROWS].mean()
    grid = {"alpha": np.logspace(-4, 1, 6), "gamma": np.logspace(-2.5, -0.5, 5)}
    search = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=3)
    fit = {
        "sr": lambda: sr.solve(data=x[:ROWS], target=y[:ROWS]),
        "grid": lambda: search.fit(x[:ROWS], y[:ROWS]),
    }[sys.argv[1]]
    serve(fit, answer=lambda model: [float(np.mean((model.predict(x[ROWS:]) - y[ROWS:]) ** 2))])


if __name__ == "__main__":
    main()
