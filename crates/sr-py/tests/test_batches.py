"""Schedules of one's own, loss scales and mini-batches."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import spectral_rates as sr
import torch
from numpy.testing import assert_allclose
from torch.optim import lr_scheduler


@pytest.fixture
def problem(rng):
    x = rng.normal(size=(240, 24)) / np.arange(1, 25) ** 0.5
    y = x @ rng.normal(size=(24, 2)) + rng.normal(size=(240, 2))
    return {"design": x, "target": y, "loss_scale": "mse"}


def start(**settings):
    layer = torch.nn.Linear(24, 2, bias=False).double()
    torch.nn.init.zeros_(layer.weight)
    return layer, torch.optim.SGD(layer.parameters(), **settings)


def trained(problem, layer, optimiser, scheduler, steps):
    x, y, losses = torch.tensor(problem["design"]), torch.tensor(problem["target"]), []
    for _ in range(steps):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(layer(x), y).backward()
        optimiser.step()
        scheduler.step()
        losses.append(torch.nn.functional.mse_loss(layer(x), y).item())
    return losses


@pytest.mark.parametrize("nesterov", [0, 1])
@pytest.mark.parametrize("warmup", [0, 6])
@pytest.mark.parametrize("decay", ["none", "cosine", "linear"])
def test_sgd_is_pytorch_at_full_batch(problem, nesterov, warmup, decay):
    layer, optimiser = start(lr=0.4, momentum=0.8, nesterov=bool(nesterov))
    phases = [lr_scheduler.LinearLR(optimiser, 1 / warmup, 1, warmup - 1)] if warmup else []
    if decay == "cosine":
        phases.append(lr_scheduler.CosineAnnealingLR(optimiser, 40 - warmup))
    else:
        phases.append(lr_scheduler.LinearLR(optimiser, 1, float(decay == "none"), 40 - warmup))
    scheduler = lr_scheduler.SequentialLR(optimiser, phases, [warmup]) if warmup else phases[0]
    spec = f"sgd:lr=0.4,momentum=0.8,nesterov={nesterov},warmup={warmup},decay={decay}"
    named, read = sr.analyze(**problem, methods=spec, schedule=scheduler, at=range(1, 41)).forecasts
    run = sr.solve(**problem, method=spec, steps=40, rtol=0, history=True)

    losses = trained(problem, layer, optimiser, scheduler, 40)
    for ours in (named.loss, read.loss, run.losses[1:]):
        assert_allclose(ours, losses, rtol=1e-9)
    assert_allclose(run.solution, layer.weight.detach().T, atol=1e-12)


def test_weight_decay_must_be_the_ridge(problem):
    layer, optimiser = start(lr=0.4, momentum=0.5, weight_decay=0.01)
    scheduler = lr_scheduler.LambdaLR(optimiser, lambda step: min(step / 5, 1))
    with pytest.raises(ValueError, match=r"give ridge=2\.4$"):
        sr.analyze(**problem, schedule=(optimiser, scheduler), steps=20)
    run = sr.solve(**problem, schedule=(optimiser, scheduler), steps=20, ridge=2.4)
    trained(problem, layer, optimiser, scheduler, 20)
    assert_allclose(run.solution, layer.weight.detach().T, atol=1e-12)


def test_rates_come_as_arrays_files_and_schedules(problem, tmp_path):
    schedule = sr.schedule("tuned", 50, batch=20, **problem)
    rows = np.column_stack([schedule.learning_rate, schedule.momentum])
    np.savetxt(tmp_path / "rates.csv", rows, delimiter=",", header="lr,momentum", comments="")
    given = ["tuned", rows, pickle.loads(pickle.dumps(schedule))]
    report = sr.analyze(**problem, methods=given, schedule=tmp_path / "rates.csv", batch=20, at=50)
    assert_allclose(
        [forecast.loss[0] for forecast in report.forecasts], report.forecasts[0].loss[0]
    )
    # A schedule knows the scale that it was made for.
    plain = sr.analyze(**{**problem, "loss_scale": None}, schedule=schedule, batch=20, at=50)
    assert_allclose(plain.forecasts[0].loss * 2 / 480, report.forecasts[0].loss)
    descent = sr.analyze(**problem, methods="gd:lr=0.3", schedule=np.full(9, 0.3), at=9).forecasts
    assert_allclose(descent[1].loss, descent[0].loss)
    with pytest.raises(ValueError, match="shape"):
        sr.analyze(**problem, schedule=np.ones((5, 3)))


def test_the_container_changes_neither_forecasts_nor_runs(problem):
    x, settings = problem["design"], {"batch": 20, "ridge": 0.5}
    spec, results = "sgd:lr=0.1,momentum=0.8", []
    for design in (
        x,
        np.asfortranarray(x),
        scipy.sparse.csr_array(x),
        (x.__matmul__, x.T.__matmul__),
    ):
        given = {**problem, **settings, "design": design}
        forecast = sr.analyze(**given, methods=spec, at=60).forecasts[0]
        run = sr.solve(**given, method=spec, steps=60, seed=5)
        results.append(
            [forecast.loss[0], forecast.largest_stable_lr, forecast.noise_floor, run.loss]
        )
    assert_allclose(results, [results[0]] * 4, rtol=1e-8)


def test_a_run_on_batches_has_a_history_a_start_a_goal_and_a_callback(problem):
    settings = {**problem, "method": "sgd:lr=0.2", "batch": 20}
    run, seen = sr.solve(**settings, steps=70, history=True), []
    watched = sr.solve(**settings, steps=70, callback=lambda x: seen.append(x.loss) or x.step == 50)
    assert run.done and len(run.losses) == 71 and watched.stop == "interrupted"
    assert_allclose(seen, run.losses[:51])
    assert_allclose(run.loss, np.mean((problem["design"] @ run.solution - problem["target"]) ** 2))
    assert_allclose(
        sr.solve(**settings, steps=3, start=run.solution, history=True).losses[0], run.loss
    )
    reached = sr.solve(**settings, goal=0.5)
    assert reached.done and reached.steps == 12 * np.argmax(run.losses[::12] <= 0.5 * run.losses[0])


def test_a_sample_with_several_outputs_is_drawn_whole(problem):
    joint = np.kron(problem["design"], np.eye(2))
    flat = {"design": joint, "target": problem["target"].ravel(), "loss_scale": "mse", "outputs": 2}
    settings = {"batch": 20, "steps": 60}
    runs = [sr.solve(**given, **settings, method="sgd:lr=0.5").loss for given in (problem, flat)]
    assert_allclose(*runs)
    reports = [sr.analyze(**given, **settings, methods="sgd:lr=0.5") for given in (problem, flat)]
    assert_allclose(*(report.forecasts[0].loss for report in reports), rtol=0.01)
