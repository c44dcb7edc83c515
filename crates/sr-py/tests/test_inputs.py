"""Every kind of matrix, and bad input."""

import copy
import multiprocessing
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import mypy.api
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
import spectral_rates as sr
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator, aslinearoperator

KINDS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), offset=1).reshape(a.shape),
    "int8": lambda a: a.astype(np.int8),
    "float16": lambda a: a.astype(np.float16),
    "object": lambda a: a.astype(object),
    "lists": np.ndarray.tolist,
    "csr": scipy.sparse.csr_array,
    "csc": scipy.sparse.csc_matrix,
    "lil": lambda a: scipy.sparse.lil_array(a.astype(int)),
    "operator": aslinearoperator,
    "functions": lambda a: (lambda v: a @ v, lambda u: a.T @ u),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_matrix_gives_the_same_solution(kind, rng):
    design, y = rng.integers(-1, 2, size=(70, 41)).astype(float), rng.normal(size=(70, 2))
    expected = np.linalg.lstsq(design, y, rcond=None)[0]
    assert_allclose(
        sr.solve(design=KINDS[kind](design), target=y, rtol=1e-12).solution, expected, atol=1e-9
    )
    for form in ("gram", "hessian"):
        run = sr.solve(
            **{form: KINDS[kind](design.T @ design)}, target=design.T @ y[:, 0], rtol=1e-12
        )
        assert run.done
        assert_allclose(run.solution, expected[:, 0], atol=1e-9)


def test_a_float64_array_is_neither_copied_nor_changed(system):
    for matrix in (system[0], system[0].T):
        before = matrix.copy()
        tracemalloc.start()
        sr.solve(hessian=matrix, target=system[1])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < matrix.nbytes / 4
        assert (matrix == before).all()


def test_a_callbacks_exception_reaches_the_caller(system):
    raised, calls = KeyError("mine"), iter(range(1000))

    def failing(v):
        if next(calls) % 7 == 6:
            raise raised
        return system[0] @ v

    for function in (sr.analyze, sr.solve, sr.conditions):
        with pytest.raises(KeyError) as caught:
            function(hessian=failing, target=system[1])
        assert caught.value is raised


def test_a_callback_may_spoil_its_input_and_reuse_its_output(system):
    out = np.empty(120)

    def careless(v):
        np.dot(system[0], v, out=out)
        v[:] = 0
        return out

    forecasts = [
        sr.analyze(gram=matrix, target=system[1], methods="gd", at=50).forecasts[0].loss
        for matrix in (careless, system[0])
    ]
    assert_allclose(*forecasts, rtol=1e-9)


def test_single_precision_works_on_a_singular_matrix(rng):
    features = (rng.normal(size=(300, 40)) / np.arange(1, 41)).astype(np.float32)
    matrix, y = features @ features.T, features @ rng.normal(size=40)
    declared = LinearOperator(
        matrix.shape, lambda v: matrix @ v.astype(np.float32), dtype=np.float32
    )
    for operator in (matrix, declared, lambda v: matrix @ v.astype(np.float32)):
        forecast = sr.analyze(gram=operator, target=y, methods="jacobi:a=1", at=[5, 50]).forecasts[
            0
        ]
        losses = sr.solve(
            gram=operator, target=y, method="jacobi:a=1", steps=50, rtol=0, history=True
        ).losses[[5, 50]]
        assert (forecast.lower <= losses).all() and (losses <= forecast.upper).all()
        assert_allclose(forecast.loss, losses, rtol=1e-2)
        # Rounding the entries moved the range, which leaves about 1e-6 of the target outside it.
        assert sr.solve(gram=operator, target=y, rtol=1e-4 if operator is matrix else None).done
    with pytest.raises(ValueError, match="add a ridge such as ridge="):
        sr.analyze(gram=matrix.astype(float), target=y)
    assert sr.analyze(
        gram=matrix.astype(float), target=y, methods="gd", precision="single"
    ).recommendation


@pytest.mark.parametrize("size", [2, 200, 100_000])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_an_operator_must_agree_with_its_transpose(size, scale):
    def skewed(by):
        diagonals = scale * np.array([-1 - by, 2.5, -1 + by])
        return scipy.sparse.diags_array(list(diagonals), offsets=[-1, 0, 1], shape=(size, size))

    y, matrix = np.ones(size), skewed(0.01)
    for precision in ("single", "double"):
        with pytest.raises(ValueError, match="gram is not symmetric.*design="):
            sr.analyze(gram=aslinearoperator(matrix), target=y, precision=precision)
    with pytest.raises(ValueError, match='hessian is not symmetric.*precision="single"'):
        sr.solve(hessian=skewed(2e-5).dot, target=y)
    with pytest.raises(ValueError, match="not the transpose"):
        sr.solve(design=(matrix.dot, matrix.dot), target=y)


EYE, ONES = np.eye(2), np.ones(2)


@pytest.mark.parametrize(
    ("error", "message", "keywords"),
    [
        (
            ValueError,
            r"entry \(1, 2\) is 1.0 but.*design=",
            dict(hessian=np.array([[1.0, 1], [0, 1]]), target=ONES),
        ),
        (
            ValueError,
            r"entry \(1, 2\) is 0.0 but",
            dict(hessian=np.array([[1.0, 1], [0, 1]]).T, target=ONES),
        ),
        (
            ValueError,
            r"entry \(1, 2\) is NaN",
            dict(design=np.array([[1, 0], [np.nan, 1]]).T, target=ONES),
        ),
        (ValueError, "not positive semidefinite", dict(hessian=np.diag([1, -1]), target=ONES)),
        (ValueError, "3 entries, but the matrix has 2 rows", dict(gram=EYE, target=[1, 2, 3])),
        (
            ValueError,
            "3 entries, but the matrix has 2 rows",
            dict(gram=aslinearoperator(EYE), target=[1, 2, 3]),
        ),
        (ValueError, "at least one row", dict(design=np.empty((2, 0)), target=ONES)),
        (ValueError, "two axes", dict(gram=ONES, target=ONES)),
        (ValueError, "masked", dict(gram=EYE, target=np.ma.array(ONES, mask=[0, 1]))),
        (ValueError, "must return 2 numbers", dict(gram=lambda v: np.ones(3), target=ONES)),
        (ValueError, "not finite", dict(gram=lambda v: v * np.inf, target=ONES)),
        (ValueError, "the name is unknown", dict(demo=True, method="adam")),
        (ValueError, "whole number", dict(demo=True, steps=-1)),
        (
            ValueError,
            "no training class",
            dict(data=EYE, target=[1, 2], one_hot=True, test_data=EYE, test_target=[1, 3]),
        ),
        (ValueError, "two columns", dict(spectrum=np.ones((2, 3)))),
        (TypeError, "real numbers", dict(gram=EYE * 1j, target=ONES)),
        (TypeError, "real numbers", dict(gram=scipy.sparse.csr_array(EYE * 1j), target=ONES)),
        (TypeError, "in float16", dict(gram=lambda v: v.astype(np.float16), target=ONES)),
        (TypeError, "transpose", dict(design=lambda v: v, target=ONES)),
        (TypeError, "name one problem", dict(gram=EYE, hessian=EYE, target=ONES)),
        (TypeError, "needs its target", dict(gram=EYE)),
        (TypeError, "only one of", dict(demo=True, goal=0.1, rtol=0.1)),
        (TypeError, "unexpected keyword argument 'tol'", dict(demo=True, tol=1)),
        (TypeError, "did you mean 'method'", dict(demo=True, methods="gd")),
        (TypeError, "rtol = '1e-3': give one real number", dict(demo=True, rtol="1e-3")),
        (TypeError, r"ridge = \[1, 2\]: give one", dict(demo=True, ridge=[[1, 2]])),
        (TypeError, 'precondition = False.*"none"', dict(demo=True, precondition=False)),
        (TypeError, "name one problem", dict(demo=0)),
        (TypeError, "real and imaginary parts", dict(gram=EYE, target=ONES * 1j)),
        (ValueError, "masked", dict(design=list(np.ma.masked_equal(EYE, 0)), target=ONES)),
        (
            ValueError,
            r"test_data: entry \(1, 2\)",
            dict(gram=EYE, target=ONES, test_data=[[1, np.nan]]),
        ),
        (
            ValueError,
            r"test_data: entry \(1, 2\)",
            dict(data=EYE, target=ONES, test_data=[[1, np.nan]]),
        ),
    ],
)
def test_bad_input_is_refused(error, message, keywords):
    with pytest.raises(error, match=message):
        sr.solve(**keywords)


def test_other_functions_name_the_remedy():
    with pytest.raises(TypeError, match="did you mean 'methods'"):
        sr.analyze(demo=True, method="gd")
    with pytest.raises(ValueError, match="step = 6 is past this schedule's limit of 5 steps"):
        copy.deepcopy(sr.schedule("gd", 5, lambda_max=1)).residual(0.5, 6)


def test_the_type_hints_take_what_the_functions_do(tmp_path):
    code = (
        "import numpy as np, spectral_rates as sr\n"
        "sr.solve(gram=np.eye(2), target=np.ones(2), steps=1e5)\n"
        "sr.analyze(gram=np.eye(2), target=np.ones(2), at=[1e3], ridge=np.logspace(-3, 0, 4))"
    )
    exec(code)
    assert mypy.api.run(["--cache-dir", str(tmp_path), "-c", code])[0].startswith("Success")


@pytest.fixture
def ctrl_c():
    """A timer that presses Ctrl-C, even in a background job, where the shell has it ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    signal.signal(signal.SIGINT, inherited)


def test_an_endless_call_lets_other_threads_run_and_stops_on_ctrl_c(system, ctrl_c):
    # The timer's thread can raise the signal only if the call has released the GIL.
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        sr.solve(hessian=system[0], target=system[1], method="gd", steps=10**15, rtol=0)


def demo_steps():
    return sr.solve(demo=True, goal=1e-3).steps


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_still_work():
    steps = demo_steps()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(demo_steps).get(timeout=60) == steps


def test_a_call_that_runs_in_the_thread_pool_stops_on_ctrl_c_too(ctrl_c):
    matrix, target = np.diag(np.geomspace(1e-9, 1, 600)), np.ones(600)
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        sr.solve(hessian=matrix, target=target, method="gd", steps=10**12, rtol=0)
    assert sr.solve(hessian=matrix, target=target).done


def test_calls_from_several_threads_give_the_same_bits():
    features = np.random.default_rng(0).normal(size=(3000, 100))

    def solution(_):
        return sr.solve(design=features, target=features[:, 0] ** 2).solution.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(solution, range(40)))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_every_method_is_forecast_on_an_operator_in_single_precision(seed):
    rng = np.random.default_rng(seed)
    J, y = rng.normal(size=(30, 8 + seed)).astype("f4"), rng.normal(size=30)
    K = J @ J.T + np.eye(30, dtype="f4")
    design = (lambda v: J @ v.astype("f4"), lambda u: J.T @ u.astype("f4"))
    for form, operator, matrix in ("design", design, J), ("gram", lambda v: K @ v.astype("f4"), K):
        held_out = {"test_data": matrix[:5], "test_target": y[:5]}
        report = sr.analyze(**{form: operator}, target=y, at=[3], **held_out)
        exact = sr.analyze(**{form: matrix.astype(float)}, target=y, at=[3], methods="cg")
        cg = next(forecast for forecast in report.forecasts if forecast.spec == "cg")
        np.testing.assert_allclose(cg.loss, exact.forecasts[0].loss, rtol=1e-4)
        assert all(f.held_out.basis[0] == "extrapolated" for f in report.forecasts)


def test_a_badly_scaled_function_in_single_precision_is_not_called_singular(rng):
    J = rng.normal(size=(200, 50)) * np.geomspace(1, 3000, 50)
    H, b = (J.T @ J).astype("f4"), rng.normal(size=50)
    run = sr.solve(hessian=lambda v: H @ v.astype("f4"), target=b, rtol=1e-3)
    assert run.done and np.linalg.norm(H @ run.solution - b) < 2e-3 * np.linalg.norm(b)


def test_a_product_may_contain_an_ill_conditioned_solve(rng):
    points = rng.normal(size=200)
    K = np.exp(-0.5 * np.subtract.outer(points, points) ** 2) + 1e-6 * np.eye(200)
    factors, b = scipy.linalg.lu_factor(K), rng.normal(size=200)
    run = sr.solve(hessian=lambda v: scipy.linalg.lu_solve(factors, v), target=b, rtol=1e-5)
    assert run.done and np.linalg.norm(
        np.linalg.solve(K, run.solution) - b
    ) < 1e-4 * np.linalg.norm(b)


def test_a_fixed_run_in_single_precision_stays_at_its_floor():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(4, 2)), rng.normal(size=4)
        K, floor = (X @ X.T).astype("f4"), 0.5 * np.linalg.lstsq(X, y, rcond=None)[1][0]
        product = lambda v, K=K: K @ v.astype("f4")  # noqa: E731
        run = sr.solve(gram=product, target=y, method="stable-cg", steps=200, rtol=0)
        assert run.loss == pytest.approx(floor, rel=1e-2), seed


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_double_precision_judges_a_float32_matrix_strictly(container):
    matrix = container(np.array([[1, 1], [1, 1 - 2e-7]], dtype=np.float32))
    assert sr.analyze(gram=matrix, target=[1, 0], methods="gd").rounding is not None
    with pytest.raises(ValueError, match="not positive semidefinite"):
        sr.analyze(gram=matrix, target=[1, 0], methods="gd", precision="double")


def test_a_spectrum_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="the spectrum"):
        sr.analyze(power_law={"zeta": 1, "nu": 1.5, "size": 1e7}, memory="50MB")


def test_results_name_keywords_and_not_flags():
    report = sr.analyze(demo=True, methods="gd", products=5)
    assert "raise products=" in str(report)
    for result in report, sr.solve(hessian=np.eye(2), target=[1, 2]), sr.schedule("gd:lr=1", 3):
        assert "method=" in str(result) and "--" not in str(result)
    conditions = sr.conditions(gram=np.diag([1, 2]), target=[1, 2])
    assert "give source_zeta=" in str(conditions) and "--" not in str(conditions)
    assert 'bound("4.4", zeta=0.5' in str(sr.theorems()) and "--" not in str(sr.theorems())
    with pytest.raises(ValueError, match=r"conditions\(zeta=1, source_zeta=0.5\)"):
        sr.bound("2.1")


@pytest.mark.parametrize(
    "labels",
    [
        [10, 9, -1, 10],
        [2.5, 0.0, -0.0, -7.0],
        [True, False, True, True],
        ["b", "B", "a", "b"],
        np.array(["b", "B", "a", "b"], dtype=object),
        np.array([b"y", b"x", b"y", b"z"]),
        np.array([2**60 + 1, 2**60, 3, 3]),
        np.array(["2021-03-01", "2020-11-01", "2021-03-01", "2020-01-01"], dtype="datetime64[D]"),
    ],
)
def test_classes_of_any_type_are_sorted(labels):
    run = sr.solve(gram=np.eye(4), target=labels, one_hot=True)
    assert np.array_equal(run.classes, np.unique(labels))
    assert_allclose(run.solution, np.asarray(labels)[:, None] == run.classes, atol=1e-12)


@pytest.mark.parametrize("labels", [[1, np.nan], ["a", None], ["a", pd.NA]])
def test_a_missing_class_is_refused(labels):
    with pytest.raises(ValueError, match="entry 2 of target, NaN, is no training class"):
        sr.solve(gram=np.eye(2), target=labels, one_hot=True)


def test_held_out_frames_are_matched_by_name(rng):
    table = pd.DataFrame(rng.normal(size=(9, 3)), columns=["a", "b", "c"])
    targets = pd.DataFrame({"u": table.a + 2 * table.b, "v": table.c})
    held_out = {"test_data": table[["c", "a", "b"]], "test_target": targets[["v", "u"]]}
    run = sr.solve(design=table, target=targets, **held_out)
    assert_allclose(run.predictions, targets, atol=1e-12)
    assert run.held_out.loss < 1e-20
    with pytest.raises(ValueError, match='test_data: exactly one column must be named "b"'):
        sr.solve(design=table, target=targets, test_data=table.rename(columns={"b": "x"}))
