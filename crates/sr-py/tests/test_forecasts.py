"""Forecasts on problems that are hard for them, against real runs and direct solvers."""

import re

import numpy as np
import pyamg
import pytest
import scipy.sparse as sp
import spectral_rates as sr
from scipy.sparse.linalg import cg


def scipys_steps(matrix, target):
    steps = []
    cg(matrix, target, rtol=1e-8, callback=steps.append)
    return len(steps)


def cg_steps(**problem):
    return sr.analyze(**problem, methods="cg", rtol=1e-8).forecasts[0].steps_to_goal


def test_cg_on_elasticity_always_has_an_estimate():
    matrix = pyamg.gallery.linear_elasticity((100, 100), format="csr")[0]
    for seed in range(6):
        target = np.random.default_rng(seed).normal(size=20_000)
        steps = cg_steps(hessian=matrix, target=target)
        assert steps.step == pytest.approx(scipys_steps(matrix, target), rel=0.03)


@pytest.mark.parametrize("grid", [(130, 90), (35, 35, 35)])
@pytest.mark.parametrize("precondition", [None, "diagonal"])
def test_cg_is_estimated_from_a_tenth_of_its_steps(grid, precondition, rng):
    matrix = pyamg.gallery.poisson(grid, format="csr")
    target = rng.normal(size=matrix.shape[0])
    real = scipys_steps(matrix, target)
    scales = sp.diags(10 ** rng.uniform(-2, 2, len(target)) if precondition else target**0)
    steps = cg_steps(
        hessian=scales @ matrix @ scales,
        target=scales @ target,
        precondition=precondition,
        products=real // 10,
    )
    assert steps.outlook == "estimated" and steps.upper is None
    assert steps.lower < real / 2.5 < steps.step < 2.5 * real


def test_a_kernel_has_no_low_end_to_estimate_from(rng):
    x = rng.normal(size=(600, 3))
    steps = cg_steps(data=x, target=rng.normal(size=600), kernel="laplace", products=20)
    assert steps.step is None and steps.outlook == "unresolved"


def test_a_floor_is_the_least_loss_or_is_not_given(rng):
    years = np.arange(1990.0, 2025)
    noise = rng.normal(size=35)
    dummies = np.c_[np.ones(35), np.eye(5)[np.arange(35) % 5]]
    for design, is_known in [(np.vander(years - 2000, 3), True), (dummies, True)] + [
        (np.vander(years, powers), False) for powers in (3, 4)
    ]:
        target = 0.02 * (years - 2000) ** 2 + noise
        least = sr.solve(design=design, target=target).loss
        floor = sr.analyze(design=design, target=target, methods="gd").loss_floor
        assert floor == pytest.approx(least, rel=1e-6) or (floor is None and not is_known)


def test_steepest_descent_on_tiny_singular_matrices_stays_inside(rng):
    for trial in range(1500):
        size = rng.integers(2, 4)
        factor = rng.normal(size=(size, rng.integers(1, size)))
        if rng.random() < 0.5:
            factor = np.round(2 * factor) + np.eye(*factor.shape) / 2
        form = rng.choice(["gram", "hessian", "design"])
        # Every other target lies close to the null space, where a run sees little of the norm.
        target = rng.normal(size=size)
        target -= 0.98 * (trial % 2) * factor @ np.linalg.lstsq(factor, target)[0]
        problem = {str(form): factor @ factor.T, "target": target}
        forecast = sr.analyze(**problem, methods="sd", at=[1, 2, 3, 7, 30]).forecasts[0]
        for step, lower, upper in zip(forecast.step, forecast.lower, forecast.upper, strict=True):
            loss = sr.solve(**problem, method="sd", steps=step, rtol=0).loss
            rounding = 1e-14 * abs(loss)
            assert not (loss + rounding < lower or upper < loss - rounding), (problem, step)


@pytest.mark.parametrize("method", ["gd", "hb:beta=0.9", "jacobi:a=1"])
def test_rates_from_lambda_max_are_the_same_in_a_run(method, rng):
    for size, power in [(150, 0.1), (400, 0.5), (700, 0.02), (900, 1.0)]:
        basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
        gram = basis * np.arange(1.0, size + 1) ** -power @ basis.T
        problem = {"gram": (gram + gram.T) / 2, "target": rng.normal(size=size)}
        forecast = sr.analyze(**problem, methods=method, at=[3, 12]).forecasts[0]
        for step, lower, upper in zip(forecast.step, forecast.lower, forecast.upper, strict=True):
            assert lower <= sr.solve(**problem, method=method, steps=step, rtol=0).loss <= upper


def test_an_unresolved_least_eigenvalue_is_marked(rng):
    values = np.logspace(0, 10, 3000)
    report = sr.analyze(
        hessian=sp.diags(values), target=np.ones(3000), methods="chebyshev", products=100
    )
    assert report.lambda_min > 2 and not report.lambda_min_resolved
    assert "lambda_min is not resolved" in str(report)


def test_the_demo_holds_its_theory_and_a_hessian_shows_no_objective_under_bounds(system):
    low, high = sr.analyze(demo=True, methods="gd").exponents.zeta_interval
    assert low < 0.5 < high
    matrix, target = system
    assert "best bounds" not in str(sr.analyze(hessian=matrix, target=target, methods="gd"))


def test_an_oscillating_curve_is_drawn_along_its_peaks():
    # The loss is 0.998^n times a square that swings between 0 and 1.
    report = sr.analyze(spectrum=[[1.0, 1.0]], methods="hb:alpha=1,beta=0.998", steps=5000)
    lines = re.findall(r'<polyline[^>]*points="([^"]*)"', report.plots()["forecast"])
    points = max((np.array(re.findall(r"\d+", line), int) for line in lines), key=len)
    heights = points[1::2]
    assert len(heights) > 25 and np.all(np.diff(heights[-20:]) >= 0)
