"""What mini-batch SGD really does, in plain NumPy. Every schedule here is for heavy ball."""

import numpy as np
from problems import Array, Problem
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, eigsh


def noise_factor(rows: int, batch: int) -> float:
    return rows * (rows - batch) / (batch * (rows - 1))


def expectation(problem: Problem, rates: Array, batch: int) -> Array:
    """The exact expected loss after each step, under independent batches."""
    (vectors, values), rows = problem.modes, len(problem.targets)
    mean = vectors.T @ problem.targets
    rest, velocity = problem.targets - vectors @ mean, np.zeros_like(mean)
    xx, xv, vv = np.zeros((3, len(values), len(values)))
    losses = []
    for alpha, beta in rates:
        squares = np.sum((rest + vectors @ mean) ** 2, 1) + np.sum(vectors @ xx * vectors, 1)
        noise = vectors.T * squares @ vectors - (mean @ mean.T + xx) / rows
        step = alpha * values
        vv = beta**2 * vv - beta * (step[:, None] * xv + xv.T * step)
        vv += np.outer(step, step) * (xx + noise_factor(rows, batch) * noise)
        cross = beta * xv - xx * step
        xx, xv = xx + cross + cross.T + vv, cross + vv
        xx, vv = (xx + xx.T) / 2, (vv + vv.T) / 2
        velocity = beta * velocity - step[:, None] * mean
        mean = mean + velocity
        losses.append(problem.floor + 0.5 * (np.sum(mean**2) + np.trace(xx)))
    return np.array(losses)


def stable_rate(problem: Problem, beta: float, batch: int) -> float:
    """The rate at which the map between the rows' squared residuals has spectral radius 1."""
    (vectors, values), rows = problem.modes, len(problem.targets)
    factor, limit = noise_factor(rows, batch), 2 * (1 + beta) / values[0]

    def excess(log_share: float) -> float:
        x = limit * np.exp(log_share) * values
        both = np.outer(x, x)
        below = (1 - beta) ** 2 * (1 + beta) * np.add.outer(x, x) - both * (1 + beta**2)
        gains = both * (1 - beta**2) / (below + beta * np.add.outer(x**2, x**2))
        gains = factor * gains / (1 + factor * gains / rows)

        def apply(squares: Array) -> Array:
            spread = vectors @ (gains * (vectors.T * squares @ vectors))
            return np.asarray(np.sum(spread * vectors, 1))

        radius = eigsh(LinearOperator((rows, rows), apply), 1, which="LA", tol=1e-3, ncv=8)[0][0]
        return float(np.log(radius))

    return float(limit * np.exp(brentq(excess, -14, -1e-9, xtol=2e-3)))


def shuffled_runs(problem: Problem, rates: Array, batch: int, seed: int = 0) -> Array:
    """The loss of each run after each epoch. `rates[step, run]` is (rate, momentum)."""
    (rows, cols), runs = problem.features.shape, rates.shape[1]
    features, targets = problem.features.astype(np.float32), problem.targets.astype(np.float32)
    weights = np.zeros((runs, cols, targets.shape[1]), np.float32)
    velocity, random, losses = np.zeros_like(weights), np.random.default_rng(seed), []
    normal, right = problem.features.T @ problem.features, problem.features.T @ problem.targets
    for epoch in rates.astype(np.float32).reshape(-1, rows // batch, runs, 2):
        order = random.permuted(np.tile(np.arange(rows, dtype=np.int32), (runs, 1)), axis=1)
        for index, step in enumerate(epoch):
            chosen = order[:, index * batch : (index + 1) * batch]
            block = features[chosen]
            gradient = block.swapaxes(1, 2) @ (block @ weights - targets[chosen]) * (rows / batch)
            velocity = step[:, 1, None, None] * velocity - step[:, 0, None, None] * gradient
            weights += velocity
        fit = np.sum(weights * (normal @ weights - 2 * right), (1, 2))
        losses.append(0.5 * (fit + np.sum(problem.targets**2)))
    return np.array(losses)
