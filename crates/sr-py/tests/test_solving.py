"""Problems on which a small residual is a wrong answer, through the command and through Python."""

import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import spectral_rates as sr
from grids import gradient, line
from numpy.testing import assert_allclose
from program import PROGRAM
from scipy.sparse.linalg import spsolve

# J. W. Longley's data (1967): six features, then employment.
LONGLEY = np.array(
    [
        [83, 234.289, 235.6, 159, 107.608, 1947, 60.323],
        [88.5, 259.426, 232.5, 145.6, 108.632, 1948, 61.122],
        [88.2, 258.054, 368.2, 161.6, 109.773, 1949, 60.171],
        [89.5, 284.599, 335.1, 165, 110.929, 1950, 61.187],
        [96.2, 328.975, 209.9, 309.9, 112.075, 1951, 63.221],
        [98.1, 346.999, 193.2, 359.4, 113.27, 1952, 63.639],
        [99, 365.385, 187, 354.7, 115.094, 1953, 64.989],
        [100, 363.112, 357.8, 335, 116.219, 1954, 63.761],
        [101.2, 397.469, 290.4, 304.8, 117.388, 1955, 66.019],
        [104.6, 419.18, 282.2, 285.7, 118.734, 1956, 67.857],
        [108.4, 442.769, 293.6, 279.8, 120.445, 1957, 68.169],
        [110.8, 444.546, 468.1, 263.7, 121.95, 1958, 66.513],
        [112.6, 482.704, 381.3, 255.2, 123.366, 1959, 68.655],
        [114.2, 502.601, 393.1, 251.4, 125.368, 1960, 69.564],
        [115.7, 518.173, 480.6, 257.2, 127.852, 1961, 69.331],
        [116.9, 554.894, 400.7, 282.7, 130.081, 1962, 70.551],
    ]
)


def command(folder, *arguments):
    done = subprocess.run([PROGRAM, *arguments, "--json"], cwd=folder, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout, object_hook=lambda fields: SimpleNamespace(**fields))
    result.done = done.returncode == 0
    return result


def save(folder, matrix, target):
    """Writes the problem, and returns the name of the matrix's file."""
    np.save(folder / "y.npy", target)
    if scipy.sparse.issparse(matrix):
        scipy.io.mmwrite(folder / "a.mtx", matrix, precision=17)
        return "a.mtx"
    np.save(folder / "a.npy", matrix)
    return "a.npy"


@pytest.fixture(params=["command", "rows", "columns", "frame"])
def solve(request, tmp_path):
    """`solve(form, matrix, target, **options)`, through each interface and in each layout."""

    def through_command(form, matrix, target, **options):
        flags = [f"--{name}={value}" for name, value in options.items()]
        problem = [f"--{form}", save(tmp_path, matrix, target), "--target", "y.npy"]
        run = command(tmp_path, "solve", *problem, *flags, "--out", "x.npy")
        run.solution = np.load(tmp_path / "x.npy")
        return run

    def through_python(form, matrix, target, **options):
        if scipy.sparse.issparse(matrix):
            layouts = {"rows": matrix.tocsr, "columns": matrix.tocsc, "frame": matrix.tocoo}
            matrix = layouts[request.param]()
        else:
            layouts = {"rows": np.array, "columns": np.asfortranarray, "frame": pd.DataFrame}
            matrix = layouts[request.param](np.ascontiguousarray(matrix))
        return sr.solve(**{form: matrix}, target=target, **options)

    return through_command if request.param == "command" else through_python


def distance(x, truth):
    return np.linalg.norm(x - truth) / np.linalg.norm(truth)


def scaled_lstsq(design, y):
    norms = np.linalg.norm(design, axis=0)
    return np.linalg.lstsq(design / norms, y, rcond=None)[0] / norms


def unix_times():
    times = 1.7e9 + 6 * np.arange(1000)
    return np.c_[np.ones(1000), times], 20 + 1e-3 * (times - 1.7e9)


@pytest.mark.parametrize("options", [{}, {"method": "cg"}, {"steps": 1000}])
def test_a_line_through_unix_times(solve, options):
    run = solve("design", *unix_times(), **options)
    assert run.done and run.error < 1e-6 and run.warning is None
    assert_allclose(run.solution, [20 - 1.7e6, 1e-3], rtol=1e-9)


def test_a_quadratic_in_years(solve):
    years = np.arange(1990.0, 2025)
    y = 100 + 0.5 * (years - 2000) - 0.02 * (years - 2000) ** 2
    run = solve("design", np.vander(years, 3, increasing=True), y)
    assert run.done and run.warning is None
    assert_allclose(run.solution, [-80900, 80.5, -0.02], rtol=1e-10)


def test_longley(solve):
    run = solve("design", np.c_[np.ones(16), LONGLEY[:, :-1]], LONGLEY[:, -1])
    # The intercept and the residual sum of squares that NIST certifies.
    assert run.done and run.warning is None
    assert run.solution[0] == pytest.approx(-3482.25863459582, rel=1e-11)
    assert run.loss == pytest.approx(0.836424055505915 / 2, rel=1e-11)


def test_an_ill_conditioned_sparse_design(solve, rng):
    # Differences of a signal pin its mean only through two faint rows.
    design = scipy.sparse.vstack([gradient(320, 1), line(320), 1e-3 * scipy.sparse.eye(2, 320)])
    y = rng.normal(size=design.shape[0])
    run, dense = solve("design", design, y), design.toarray()
    assert run.done and distance(run.solution, np.linalg.lstsq(dense, y, rcond=None)[0]) < 1e-9
    assert 0.3 < run.condition / np.linalg.cond(dense) ** 2 < 3


def test_two_nearly_equal_columns(solve, rng):
    design = rng.normal(size=(500, 8))
    design[:, 7] = design[:, 6] + 1e-4 * design[:, 7]
    y = design @ rng.normal(size=8)
    run = solve("design", design, y)
    assert run.done and distance(run.solution, np.linalg.lstsq(design, y, rcond=None)[0]) < 1e-10


def test_a_tighter_goal_is_never_worse(solve, rng):
    design, y = unix_times()
    y = y + rng.normal(size=1000)
    least = 0.5 * np.sum((np.polyval(np.polyfit(np.arange(1000), y, 1), np.arange(1000)) - y) ** 2)
    for rtol in (1e-6, 1e-10, 1e-13, 1e-18):
        assert solve("design", design, y, rtol=rtol).loss == pytest.approx(least, rel=1e-9)


def test_uneven_columns(solve, rng):
    design = np.c_[np.ones(2000), 1e6 + rng.normal(size=2000), rng.random(2000)]
    y = design @ [1, 2, 3] + rng.normal(size=2000)
    run, centred = solve("design", design, y), design - [0, 1e6, 0]
    assert run.done
    assert_allclose(run.solution[1:], np.linalg.lstsq(centred, y - 2e6, rcond=None)[0][1:], 1e-8)


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_array])
def test_dummy_columns_and_a_constant_get_the_shortest_solution(solve, rng, kind):
    group = rng.integers(4, size=300)
    design = np.c_[np.ones(300), np.eye(4)[group], 1e3 * rng.normal(size=300), np.zeros(300)]
    y = group + rng.normal(size=300)
    run = solve("design", kind(design), y)
    assert run.done and run.rank == 5
    assert distance(run.solution, np.linalg.lstsq(design, y, rcond=None)[0]) < 1e-11


def uneven_table(rng, rows):
    """Twelve one-hot columns, and fourteen with all kinds of scales and offsets."""
    numbers = rng.normal(size=(rows, 14)) * np.geomspace(0.01, 1e3, 14) + np.geomspace(1, 100, 14)
    design = np.c_[np.eye(12)[rng.integers(12, size=rows)], numbers]
    return design, design @ (rng.normal(size=26) / design.std(axis=0)) + rng.normal(size=rows)


def test_the_recommended_command_finds_the_least_loss(rng, tmp_path):
    design, y = uneven_table(rng, 2000)
    report = command(
        tmp_path, "analyze", "--design", save(tmp_path, design, y), "--target", "y.npy"
    )
    run = command(tmp_path, *report.recommendation.command.split()[1:])
    least = 0.5 * np.sum((design @ scaled_lstsq(design, y) - y) ** 2)
    assert run.done and run.loss == pytest.approx(least, rel=1e-9)


def test_a_well_posed_regression_gets_no_warning(solve, rng):
    design, y = uneven_table(rng, 54_000)
    run = solve("design", design, y)
    assert run.done and run.warning is None
    assert distance(run.solution, scaled_lstsq(design, y)) < 1e-6


@pytest.mark.parametrize("penalty", [1e8, 1e30])
def test_a_penalty_boundary(solve, penalty):
    matrix = line(51).toarray()
    matrix[0, 0] = matrix[-1, -1] = penalty
    run = solve("hessian", matrix, penalty * np.eye(51)[-1])
    assert run.done
    assert_allclose(run.solution, np.linspace(0, 1, 51), atol=1e-8)


def test_diffusion_with_a_high_contrast(solve, rng):
    differences = gradient(60, 2)
    weights = scipy.sparse.diags_array(np.where(rng.random(differences.shape[0]) < 0.4, 1e6, 1))
    boundary = scipy.sparse.diags_array(1.0 * (np.arange(3600) < 60))
    matrix, truth = differences.T @ weights @ differences + boundary, rng.integers(-9, 9, size=3600)
    run = solve("hessian", matrix, matrix @ truth)
    assert run.done and distance(run.solution, truth) <= min(3 * run.error, 1e-6)


def test_a_stiff_structure(solve, rng):
    scales = scipy.sparse.diags_array(2.0 ** rng.integers(0, 10, size=500))
    matrix, truth = scales @ line(500) @ line(500) @ scales, rng.integers(-9, 9, size=500)
    run = solve("hessian", matrix, matrix @ truth)
    assert run.done and distance(run.solution, truth) <= min(3 * run.error, 1e-6)


def test_a_laplacian_of_the_other_sign(solve):
    run = solve("hessian", -line(100), np.ones(100))
    assert run.done and any("negated" in note for note in run.problem.notes)
    assert_allclose(run.solution, spsolve(-line(100).tocsc(), np.ones(100)), rtol=1e-11)


@pytest.mark.parametrize("options", [{}, {"method": "cg"}])
def test_a_neumann_problem_with_no_solution(solve, rng, options):
    matrix, truth = gradient(60, 2).T @ gradient(60, 2), rng.normal(size=3600)
    run = solve("hessian", matrix, matrix @ truth + 1e-6, rtol=1e-8, **options)
    assert not run.done and run.stop == "floor" and "least-squares solution" in run.message
    assert distance(run.solution, truth - truth.mean()) < 1e-8


@pytest.mark.parametrize(("size", "rank"), [(4, 2), (20, 5), (20, 19), (300, 40)])
def test_the_rounding_of_a_single_precision_gram_matrix_counts_as_zero(solve, rng, size, rank):
    features, y = rng.normal(size=(size, rank)).astype("f4"), rng.normal(size=size)
    gram = features @ features.T
    run, (values, vectors) = solve("gram", gram, y), np.linalg.eigh(gram.astype(float))
    values, vectors = values[-rank:], vectors[:, -rank:]
    assert run.stop == "floor" and run.rank == rank
    assert distance(vectors @ (values * (run.solution @ vectors)), vectors @ (y @ vectors)) < 1e-4


@pytest.mark.parametrize("method", ["tuned", "jacobi", "hb"])
def test_a_step_limit_is_only_a_limit(solve, method):
    problem = "gram", line(10).toarray(), np.arange(10.0)
    runs = [
        solve(*problem, method=method, **limit) for limit in ({}, {"steps": 5000}, {"steps": 1e12})
    ]
    assert all(run.done and run.steps == runs[0].steps for run in runs)
