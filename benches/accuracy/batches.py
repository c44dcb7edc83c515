"""Checks mini-batch forecasts and designed schedules against NumPy, and prints the docs' table."""

import argparse
import itertools
from pathlib import Path

import numpy as np
import spectral_rates as sr
from problems import Array, Problem, problems
from references import expectation, shuffled_runs, stable_rate

SETTINGS = [(32, 0.0, "none"), (64, 0.9, "none"), (64, 0.9, "cosine")]
"""The batch, the momentum and the decay, each at half of the stable rate."""
EPOCHS, TUNED_BATCH, TUNED_EPOCHS = 5, 64, 20


def heavy_ball(lr: float, momentum: float, decay: str, steps: int) -> Array:
    """PyTorch's SGD under a scheduler, as rows (rate, momentum) for heavy ball."""
    done = np.arange(steps) / steps
    shapes = {"none": np.ones(steps), "linear": 1 - done, "cosine": (1 + np.cos(np.pi * done)) / 2}
    rates = lr * shapes[decay]
    return np.column_stack([rates, momentum * rates / np.append(rates[0], rates[:-1])])


def limit(problem: Problem, momentum: float, batch: int) -> float:
    keywords = {**problem.keywords, "batch": batch, "sampling": "independent"}
    report = sr.analyze(**keywords, methods=f"hb:beta={momentum}", at=1)
    return float(report.forecasts[0].largest_stable_lr or 0)


def copies(rates: Array, runs: int) -> Array:
    return np.broadcast_to(rates[:, None], (len(rates), runs, 2))


def span(errors: list[float]) -> str:
    return f"{min(errors):+.0%} to {max(errors):+.0%}".replace("-0%", "0%").replace("+0%", "0%")


def loss_errors(problem: Problem) -> list[str]:
    """Those of the excess loss: independent at every step, and shuffled after each epoch."""
    independent, shuffled, scatter = [], [], []
    for batch, momentum, decay in SETTINGS:
        epoch = len(problem.targets) // batch
        steps, lr = EPOCHS * epoch, 0.5 * limit(problem, momentum, batch)
        spec = f"sgd:lr={lr},momentum={momentum},decay={decay}"
        rates, keywords = heavy_ball(lr, momentum, decay, steps), problem.keywords
        keywords.update(methods=spec, batch=batch, at=range(1, steps + 1))
        forecast = sr.analyze(**keywords, sampling="independent").forecasts[0].loss - problem.floor
        independent += list(forecast / (expectation(problem, rates, batch) - problem.floor) - 1)
        forecast = sr.analyze(**keywords).forecasts[0].loss[epoch - 1 :: epoch] - problem.floor
        runs = shuffled_runs(problem, copies(rates, problem.runs), batch) - problem.floor
        shuffled += list(forecast / runs.mean(1) - 1)
        scatter += list(runs.std(1) / runs.mean(1) / np.sqrt(problem.runs))
    return [span(independent), f"{span(shuffled)} ({max(scatter):.0%})"]


def limit_errors(problem: Problem) -> str:
    cases = itertools.product([0.0, 0.9], [1, 64])
    return span([limit(problem, *case) / stable_rate(problem, *case) - 1 for case in cases])


def tuned_gain(problem: Problem) -> str:
    """The excess loss of `tuned` over that of the best of 45 settings, in fresh runs of both."""
    steps = TUNED_EPOCHS * (len(problem.targets) // TUNED_BATCH)
    grid = [
        heavy_ball(share * stable, momentum, decay, steps)
        for momentum in (0.0, 0.9, 0.99)
        for stable in [limit(problem, momentum, TUNED_BATCH)]
        for share in (0.9, 0.6, 0.3, 0.1, 0.03)
        for decay in ("none", "linear", "cosine")
    ]

    def excess(schedules: list[Array], runs: int, seed: int) -> Array:
        rates = np.repeat(np.stack(schedules, 1), runs, 1)
        losses = shuffled_runs(problem, rates, TUNED_BATCH, seed)[-1].reshape(-1, runs)
        return np.asarray(np.nan_to_num(losses.mean(1), nan=np.inf) - problem.floor)

    finalists = [grid[i] for i in np.argsort(excess(grid, 2 + problem.runs // 1000, 1))[:3]]
    tuned = sr.schedule("tuned", steps, batch=TUNED_BATCH, **problem.keywords)
    designed = np.column_stack([tuned.learning_rate, tuned.momentum])
    ours, *theirs = excess([designed, *finalists], problem.runs // 20, 2)
    return f"{ours / min(theirs):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("mnist", "wine", "housing"):
        parser.add_argument(f"--{name}", required=True, type=Path)
    args = parser.parse_args()
    print(
        "| Problem | Size | Independent | Shuffled | Stable rate | `tuned` |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for problem in problems(args.mnist, args.wine, args.housing):
        size = " x ".join(f"{side:,}" for side in problem.features.shape)
        with np.errstate(over="ignore", invalid="ignore"):
            cells = [*loss_errors(problem), limit_errors(problem), tuned_gain(problem)]
        print("|", " | ".join([problem.name, size, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
