"""A grid of SGD settings for a linear model of MNIST, with the protocol of `worker.rs`.

Usage: training.py forecast|train DIRECTORY. The answer is the final loss of each setting that
decays. The others end on one run's noise.
"""

import gzip
import itertools
import sys
from pathlib import Path

import numpy as np
from mnist import Array
from parts import serve

ROWS, BATCH, EPOCHS = 60_000, 128, 20
STEPS = EPOCHS * (ROWS // BATCH)
# Each momentum has five rates, the highest at about half of its stable one.
SETTINGS = [
    (highest / 3**lower, momentum, decay)
    for (momentum, highest), lower, decay in itertools.product(
        [(0.0, 0.12), (0.5, 0.18), (0.9, 0.22)], range(5), ["none", "linear", "cosine"]
    )
]


def load(directory: Path) -> tuple[Array, Array]:
    with gzip.open(directory / "train-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(), np.uint8, offset=16)
    with gzip.open(directory / "train-labels-idx1-ubyte.gz") as file:
        digits = np.frombuffer(file.read(), np.uint8, offset=8)
    return pixels.reshape(ROWS, 784) / 255, np.eye(10)[digits]


def forecast(pixels: Array, targets: Array) -> list[float]:
    import spectral_rates as sr

    specs = [f"sgd:lr={lr},momentum={momentum},decay={decay}" for lr, momentum, decay in SETTINGS]
    report = sr.analyze(
        design=pixels,
        target=targets,
        loss_scale="mse",
        batch=BATCH,
        methods=[*specs, "tuned"],
        at=STEPS,
    )
    return [float(forecast.loss[0]) for forecast in report.forecasts[:-1]]


def train(pixels: Array, targets: Array) -> list[float]:
    """PyTorch at its fastest: in single precision, from memory, and with no `DataLoader`."""
    import torch
    from torch.optim import lr_scheduler

    x, y, losses = torch.tensor(pixels).float(), torch.tensor(targets).float(), []
    torch.manual_seed(0)
    for lr, momentum, decay in SETTINGS:
        model = torch.nn.Linear(784, 10, bias=False)
        torch.nn.init.zeros_(model.weight)
        optimiser = torch.optim.SGD(model.parameters(), lr=lr, momentum=momentum)
        scheduler: lr_scheduler.LRScheduler | None = None
        if decay == "linear":
            scheduler = lr_scheduler.LinearLR(optimiser, 1.0, 0.0, STEPS)
        elif decay == "cosine":
            scheduler = lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
        for _ in range(EPOCHS):
            for rows in torch.randperm(ROWS)[: ROWS // BATCH * BATCH].view(-1, BATCH):
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(model(x[rows]), y[rows]).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                if scheduler:
                    scheduler.step()
        losses.append(torch.nn.functional.mse_loss(model(x), y).item())
    return losses


def of_decays(losses: list[float]) -> list[float]:
    return [loss for loss, setting in zip(losses, SETTINGS, strict=True) if setting[2] != "none"]


if __name__ == "__main__":
    job, data = {"forecast": forecast, "train": train}[sys.argv[1]], load(Path(sys.argv[2]))
    serve(lambda: job(*data), answer=of_decays)
