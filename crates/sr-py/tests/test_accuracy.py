"""The default solve and its error estimate, against solutions that are known exactly.

Set SR_CASES for a longer search.
"""

import os

import mpmath
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import spectral_rates as sr
from grids import gradient
from scipy.sparse.linalg import aslinearoperator
from scipy.spatial.distance import cdist

CASES = int(os.environ.get("SR_CASES", "300"))


def with_spectrum(rng, rows, cols, symmetric):
    """A matrix whose condition number is up to 1e12, with an even decay or one outlier."""
    size, least = min(rows, cols), 10 ** rng.uniform(-12, 0)
    values = np.geomspace(1, least, size) if rng.random() < 0.5 else [*np.ones(size - 1), least]
    left, right = (np.linalg.qr(rng.normal(size=(side, size)))[0] for side in (rows, cols))
    matrix = left * values @ (left if symmetric else right).T
    return (matrix + matrix.T) / 2 if symmetric else matrix


def scales(rng, size):
    # Powers of two keep dependent columns exactly so.
    return 2.0 ** rng.integers(-16, 16, size=size) if rng.random() < 0.5 else np.ones(size)


def random_hessian(rng):
    size = rng.integers(2, 20)
    units = scales(rng, size)
    if rng.random() < 0.25:
        root = units[:, None] * rng.integers(1, 5, size=(size, rng.integers(1, size)))
        return root @ root.T, root @ root[0]
    matrix = units[:, None] * with_spectrum(rng, size, size, True) * units
    return matrix, matrix @ rng.normal(size=size) if rng.random() < 0.5 else rng.normal(size=size)


def random_design(rng):
    cols = rng.integers(2, 20)
    rows = rng.integers(1, 20) if rng.random() < 0.25 else cols + rng.integers(80)
    matrix = with_spectrum(rng, rows, cols, False)
    if rng.random() < 0.4:
        offsets = 10 ** rng.uniform(0, 8, size=cols) * (rng.random(cols) < 0.3)
        matrix = np.c_[np.ones(rows), (rng.normal(size=(rows, cols)) + offsets)[:, 1:]]
    if rng.random() < 0.3:
        copy, original = rng.choice(cols, 2, replace=False)
        matrix[:, copy] = matrix[:, original] * rng.choice([1, -0.5, 0])
    matrix *= scales(rng, cols)
    fitted = matrix @ (rng.normal(size=cols) / np.linalg.norm(matrix, axis=0).clip(1e-30))
    noise = np.linalg.norm(fitted) * rng.choice([0, 1e-8, 1e-3, 1])
    return matrix, fitted + noise * rng.normal(size=rows)


def shortest_solution(form, matrix, target):
    """By Cholesky's method in 150 digits, under a ridge that is far below any eigenvalue."""
    with mpmath.workdps(150):
        a, b = mpmath.matrix(matrix.tolist()), mpmath.matrix(target.tolist())
        a, b = (a.T * a, a.T * b) if form == "design" else (a, b)
        ridge = mpmath.mpf(10) ** -70 * min(a[i, i] for i in range(a.rows) if a[i, i] > 0)
        return np.array(list(mpmath.cholesky_solve(a + ridge * mpmath.eye(a.rows), b)), dtype=float)


@pytest.mark.parametrize("form", ["design", "hessian"])
def test_no_default_solve_is_worse_than_a_direct_solver_or_than_it_says(form):
    accurate = 0
    for seed in range(CASES):
        rng = np.random.default_rng(seed)
        matrix, target = (random_design if form == "design" else random_hessian)(rng)
        norms = np.sqrt(np.sum(matrix**2, axis=0) if form == "design" else np.diag(matrix))
        scaled = matrix / norms.clip(1e-30) / (1 if form == "design" else norms[:, None])
        values = scipy.linalg.svdvals(scaled)
        if np.any((1e-15 * values[0] < values) & (values < 1e-12 * values[0])):
            continue  # Neither singular nor within the condition numbers that are promised.
        truth = shortest_solution(form, matrix, target)

        def error(x, truth=truth, norms=norms):
            sizes = [
                np.linalg.norm(w * (x - truth)) / np.linalg.norm(w * truth) for w in (1, norms)
            ]
            return max(sizes)

        # Pivoted QR, which also finds the shortest solution.
        peer = error(scipy.linalg.lstsq(matrix, target, cond=1e-15, lapack_driver="gelsy")[0])
        for kind in (np.array, np.asfortranarray, scipy.sparse.csr_array):
            run, place = sr.solve(**{form: kind(matrix)}, target=target), (seed, kind.__name__)
            assert run.done, place
            assert error(run.solution) <= max(1e-6, 10 * peer), place
            assert error(run.solution) <= 3 * run.error or run.error > 1, place
        accurate += error(run.solution) < 1e-12
    assert accurate > 0.7 * CASES


@pytest.fixture(scope="module")
def cube():
    """The edges of a 3-D grid, which is too large to factorise at once, and its nodes' places."""
    return gradient(32, 3), np.indices((32, 32, 32)).reshape(3, -1)


def check_iterated(truth, **problem):
    run = sr.solve(**problem)
    error = np.linalg.norm(run.solution - truth) / np.linalg.norm(truth)
    assert run.done and run.rank is None and error <= min(3 * run.error, 1e-6)
    return run


def test_eigenvalues_that_the_target_hides_are_found(cube, rng):
    differences, places = cube
    # Stiff inclusions float almost freely, and their motion hardly shows in the right-hand side.
    inside = (places // 8 == 1).all(axis=0)
    weights = scipy.sparse.diags_array(np.where(abs(differences) @ inside == 2, 1e6, 1))
    matrix = differences.T @ weights @ differences + scipy.sparse.diags_array(
        1.0 * (places[0] == 0)
    )
    truth = rng.integers(-9, 9, size=matrix.shape[0]) + 5.0 * inside
    assert check_iterated(truth, hessian=matrix, target=matrix @ truth).condition_resolved
    early = sr.solve(hessian=matrix, target=matrix @ truth, rtol=1e-6)
    assert np.linalg.norm(early.solution - truth) > 0.01 * np.linalg.norm(truth)
    assert not early.condition_resolved


def test_an_iterated_singular_system_gets_its_shortest_solution(cube, rng):
    weights = scipy.sparse.diags_array(1.0 + 30 * np.ravel(cube[0][:, :4000].sum(axis=1) != 0))
    matrix, truth = cube[0].T @ weights @ cube[0], rng.normal(size=32**3)
    result = sr.solve(hessian=matrix, target=matrix @ truth, memory="30MB")
    assert result.done and result.rank is None and result.error is None
    assert "singular" in str(result)
    np.testing.assert_allclose(result.solution, truth - truth.mean(), atol=1e-8)


@pytest.mark.parametrize("mean", [1e-3, 1])
def test_an_iterate_that_runs_off_along_the_null_space_is_not_done(cube, rng, mean):
    matrix, truth = cube[0].T @ cube[0], rng.normal(size=32**3)
    target = matrix @ truth + mean
    result = sr.solve(hessian=matrix, target=target, precondition="incomplete-cholesky")
    assert not result.done
    np.testing.assert_allclose(result.solution, truth - truth.mean(), atol=1e-3)


@pytest.mark.parametrize("goal", [{}, {"rtol": 1e-10}])
@pytest.mark.parametrize("span", [60, 600])
def test_unix_times_in_a_design_that_is_too_large_to_factorise(rng, span, goal):
    random = scipy.sparse.random_array((24_000, 6000), density=8 / 6000, rng=rng)
    times = np.c_[np.ones(24_000), 1.7e9 + rng.uniform(0, span, 24_000)]
    design = scipy.sparse.hstack([random, times]).tocsr()
    truth = np.r_[rng.normal(size=6000), 20 - 1.7e6, 1e-3]
    result = sr.solve(design=design, target=design @ truth, memory="60MB", **goal)
    assert result.rank is None
    np.testing.assert_allclose(result.solution[-2:], truth[-2:], rtol=1e-5)


def test_a_kernel_that_is_singular_to_rounding_gives_no_less_for_a_tighter_goal(rng):
    points = rng.normal(size=(1000, 2))
    gram, target = np.exp(-cdist(points, points, "sqeuclidean") / 4), rng.normal(size=1000)
    iterated = sr.solve(gram=gram, target=target, method="stable-cg", rtol=1e-6)
    assert sr.solve(gram=gram, target=target, rtol=1e-6).residual <= 1.001 * iterated.residual
    assert sr.analyze(gram=gram, target=target, precondition="cholesky").lambda_max < 3


def test_a_large_operator_with_nearly_equal_columns(rng):
    design, truth = rng.normal(size=(3000, 1000)), rng.normal(size=1000)
    design[:, 1] = design[:, 0] + 1e-4 * design[:, 1]
    check_iterated(truth, design=aslinearoperator(design), target=design @ truth)


@pytest.mark.parametrize("error", [1e-2, 1e-10])
def test_an_error_goal_is_met_by_any_method(system, error):
    matrix, truth = system[0] + 0.05 * np.eye(120), system[1]
    for method in ("sd", "cg", "stable-cg", "chebyshev"):
        run = sr.solve(hessian=matrix, target=matrix @ truth, method=method, error=error)
        found = np.linalg.norm(run.solution - truth) / np.linalg.norm(truth)
        assert run.done and 1e-3 * error < found <= error, method
