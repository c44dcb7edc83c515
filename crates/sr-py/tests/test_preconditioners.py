"""Preconditioners of one's own, warm starts and callbacks."""

import numpy as np
import pyamg
import pytest
import scipy.linalg
import scipy.sparse
import spectral_rates as sr
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator, cg, splu


@pytest.mark.parametrize("build", [pyamg.ruge_stuben_solver, pyamg.smoothed_aggregation_solver])
@pytest.mark.parametrize("smooth", [True, False])
def test_cg_with_a_multigrid_cycle_takes_scipys_steps_as_forecast(build, smooth, rng):
    matrix = pyamg.gallery.poisson((80, 80), format="csr")
    b, cycle = np.ones(6400) if smooth else rng.normal(size=6400), build(matrix).aspreconditioner()
    iterates = []
    cg(matrix, b, M=cycle, rtol=1e-8, callback=iterates.append)
    problem = dict(hessian=matrix, target=b, precondition=cycle, rtol=1e-8)
    run = sr.solve(**problem, method="cg")
    assert run.steps == len(iterates)
    assert_allclose(run.solution, iterates[-1], rtol=1e-9, atol=1e-12)
    assert sr.analyze(**problem, methods="cg").forecasts[0].steps_to_goal.step == run.steps


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_array, aslinearoperator, "function"])
def test_analyze_finds_the_spectrum_under_any_kind_of_preconditioner(system, kind):
    matrix, b = system
    approximation = matrix + 0.01 * np.eye(120)
    inverse = np.linalg.inv(approximation)
    given = inverse.dot if kind == "function" else kind(inverse)
    report = sr.analyze(hessian=matrix, target=b, precondition=given, methods="gd")
    eigenvalues = scipy.linalg.eigvalsh(matrix, approximation)
    assert eigenvalues[-1] <= report.lambda_max <= 1.02 * eigenvalues[-1]
    assert report.lambda_min_resolved
    assert report.lambda_min == pytest.approx(eigenvalues[0], rel=0.02)
    assert report.condition == pytest.approx(eigenvalues[-1] / eigenvalues[0], rel=0.04)


def test_a_least_eigenvalue_that_is_out_of_reach_is_marked():
    eigenvalues = np.geomspace(1e-12, 1, 20_000)
    report = sr.analyze(
        hessian=scipy.sparse.diags_array(eigenvalues), target=eigenvalues, methods="gd"
    )
    assert not report.lambda_min_resolved and report.lambda_min > 1e-12
    assert "not resolved" in str(report)


@pytest.mark.parametrize("function", [sr.solve, sr.analyze])
def test_a_preconditioner_that_is_not_symmetric_positive_definite_is_refused(function):
    matrix = pyamg.gallery.poisson((20, 20), format="csc")
    faults = [
        (splu(scipy.sparse.tril(matrix, format="csc")).solve, "not symmetric"),
        (np.negative, "not positive definite"),
        (np.diag([-1.0, *np.ones(399)]), "not positive definite"),
        (lambda v: v * np.nan, "not finite"),
        (np.eye(3), "a row for each of the 400 unknowns"),
    ]
    if function is sr.solve:
        faults.append((np.diag([0.0, *np.ones(399)]), "not positive definite"))
    for inverse, message in faults:
        with pytest.raises(ValueError, match=message):
            function(hessian=matrix, target=np.ones(400), precondition=inverse)


@pytest.mark.parametrize("method", [None, "cg", "chebyshev"])
def test_a_warm_start_saves_steps(system, rng, method):
    problem = dict(hessian=system[0], target=rng.normal(size=(120, 2)), method=method, rtol=1e-8)
    cold = sr.solve(**problem)
    warm = sr.solve(**problem, start=cold.solution)
    assert warm.done and warm.steps == 0
    assert_allclose(warm.solution, cold.solution, rtol=1e-15)
    with pytest.raises(ValueError, match=r"give it the solution's, \(120, 2\)"):
        sr.solve(**problem, start=cold.solution.T)


def test_the_callback_sees_scipys_iterates_and_can_stop_the_run(system):
    theirs, ours = [], []
    cg(*system, rtol=0, maxiter=5, callback=lambda x: theirs.append(x.copy()))
    problem = dict(hessian=system[0], target=system[1], method="cg")
    run = sr.solve(**problem, callback=lambda x: ours.append(x) or x.step == 5)
    assert (run.stop, run.steps, run.done) == ("interrupted", 5, False)
    assert_allclose(ours, theirs, rtol=1e-9)
    assert_allclose(run.solution, ours[-1].solution)
    assert ours[-1].residual == pytest.approx(run.residual)

    assert sr.solve(**problem, callback=lambda _: next(iter([]))).steps == 1
    with pytest.raises(ZeroDivisionError):
        sr.solve(**problem, callback=lambda _: 1 / 0)


@pytest.mark.parametrize("power, most_steps", [(1, 35), (4, 80)])
def test_a_wide_ridge_regression_scales_only_its_long_columns(power, most_steps, rng):
    places = np.repeat(np.arange(5000), 30), (50_000 * rng.random(150_000) ** power).astype(int)
    design = scipy.sparse.csr_array((rng.normal(size=150_000), places), shape=(5000, 50_000))
    y = rng.normal(size=5000)
    run = sr.solve(design=design, target=y, ridge=1)
    dual = cg(design @ design.T + scipy.sparse.eye_array(5000), y, rtol=1e-12)[0]
    assert np.linalg.norm(run.solution - design.T @ dual) < 1e-6 * np.linalg.norm(run.solution)
    assert run.steps < most_steps and run.error < 1e-6 and run.condition_resolved
