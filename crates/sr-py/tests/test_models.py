"""Chosen settings, regression, saved models and data frames, against NumPy and scikit-learn."""

import doctest
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import spectral_rates as sr
import spectral_rates.sklearn
from program import command
from scipy.sparse.linalg import aslinearoperator
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from spectral_rates.sklearn import KernelClassifier, KernelRegressor

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "crates/sr-cli/tests/fixtures"


@pytest.fixture
def table(rng):
    frame = pd.DataFrame({"a": rng.random(300), "city": rng.choice(["Oslo", "Lima", "Pune"], 300)})
    frame["b"] = rng.integers(0, 9, 300)
    return frame.assign(y=np.sin(5 * frame.a) + (frame.city == "Lima") + rng.normal(0, 0.2, 300))


@pytest.mark.parametrize("size, slack", [(20, 0.01), (700, 2.0)])
def test_the_ridge_has_about_the_greatest_likelihood(size, slack, rng):
    x = rng.normal(size=(size, 3))
    gram, y = np.exp(-cdist(x, x, "sqeuclidean") / 4), np.sin(x[:, 0]) + rng.normal(0, 0.3, size)
    values, vectors = np.linalg.eigh(gram)

    def cost(ridge):
        return size * np.log(np.sum((y @ vectors) ** 2 / (values + ridge))) + np.sum(
            np.log(values + ridge)
        )

    ridge = sr.solve(gram=gram, target=y, ridge="auto").ridge
    assert cost(ridge) < min(map(cost, np.logspace(-4, 2, 600))) + slack


@pytest.mark.parametrize("frequency, noise", [(0, 1.0), (1, 0.3), (40, 0.1), (3, 0.0)])
def test_the_default_fit_is_near_the_noise_at_any_scale_of_detail(frequency, noise, rng):
    x = rng.uniform(-1, 1, (1500, 1))
    y = np.sin(frequency * x[:, 0]) + noise * rng.normal(size=1500)
    run = sr.solve(data=x[:500], target=y[:500], test_data=x[500:], test_target=y[500:])
    assert run.done and run.held_out.rmse < 1.15 * noise + 1e-4


def test_the_search_finds_detail_on_top_of_a_trend(rng):
    x = rng.random((1000, 1))
    y = 5 * x[:, 0] + 0.5 * np.sin(150 * x[:, 0]) + rng.normal(0, 0.1, 1000)
    assert np.std(sr.solve(data=x[:700], target=y[:700]).predict(x[700:]) - y[700:]) < 0.12


@pytest.mark.parametrize("levels", [2, 3, 12, 50])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_discrete_features_get_the_means_of_their_groups(levels, noise, rng):
    group = rng.integers(0, levels, 1000)
    means = rng.normal(size=levels)[group]
    frame = pd.DataFrame({"g": pd.Categorical(group), "y": means + rng.normal(0, noise, 1000)})
    errors = sr.solve(data=frame, target_column="y").predict(frame) - means
    assert np.sqrt(np.mean(errors**2)) < 2 * noise * np.sqrt(levels / 1000) + 1e-5


def test_any_small_table_of_few_values_gets_a_model(rng):
    for _ in range(300):
        rows, kernel = rng.integers(1, 60), rng.choice(["rbf", "laplace", "ntk", "linear"])
        x, y = rng.integers(0, 2, (rows, rng.integers(1, 4))), rng.integers(0, 2, rows)
        weights = rng.integers(0, 3, rows) + (np.arange(rows) == 0) if rows % 2 else None
        problems = [{"data": x, "kernel": str(kernel)}]
        problems += [{"design": x, "ridge": "auto", "intercept": True}]
        for problem in problems:
            run = sr.solve(**problem, target=y, weights=weights)
            assert run.r2 is None or run.r2 > -1e-6, (problem, y, weights)
            # A solution that is 0 but for rounding has no relative error to reach.
            assert run.done or abs(run.solution).max() < 1e-12, (problem, y, weights)


def test_booleans_and_categories_are_read_again_from_a_file(table, tmp_path):
    frame = table.assign(big=table.a > 0.5, b=pd.Categorical(table.b), c=table.b % 2)
    frame["c"] = pd.Categorical(frame.c.map({0: "1", 1: "3+"}))
    run = sr.solve(design=frame, target_column="y", ridge=1, model=tmp_path / "m")
    assert len(run.solution) == 1 + 3 + 9 + 1 + 2
    frame.to_csv(tmp_path / "new.csv")
    command("predict --model m --data new.csv --out p.npy", tmp_path)
    assert np.load(tmp_path / "p.npy") == pytest.approx(run.predict(frame))


def test_repeated_rows_do_not_pass_for_a_lack_of_noise(table):
    once, twice = (sr.solve(data=pd.concat([table] * k), target_column="y") for k in (1, 2))
    assert twice.ridge == pytest.approx(2 * once.ridge, rel=0.02)


@pytest.mark.parametrize("level", [0.1, 0.01, 0.001])
@pytest.mark.parametrize("kind", ["blur", "integral"])
def test_an_inverse_problem_gets_nearly_the_best_ridge(kind, level, rng):
    t = np.arange(150)
    forward = np.exp(-((t[:, None] - t) ** 2) / 18) if kind == "blur" else np.tri(150)
    truth, noise = np.exp(-(((t - 50) / 12) ** 2)) + (abs(t - 110) < 15), rng.normal(size=150)
    y = forward @ truth
    y += level * np.linalg.norm(y) / np.linalg.norm(noise) * noise
    u, s, vt = np.linalg.svd(forward)
    errors = [np.linalg.norm(s * (y @ u) / (s * s + r) - vt @ truth) for r in np.logspace(-8, 4)]
    blind = sr.solve(design=forward, target=y, ridge="auto")
    told = sr.solve(design=forward, target=y, ridge="auto", noise=level)
    assert max(np.linalg.norm(run.solution - truth) for run in (blind, told)) < 1.5 * min(errors)
    misfit = np.linalg.norm(forward @ told.solution - y) / np.linalg.norm(y)
    assert misfit == pytest.approx(level, rel=1e-3) and told.chosen.ridge == "discrepancy"


@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sp.csr_array, aslinearoperator])
@pytest.mark.parametrize("intercept", [False, True])
def test_weights_and_an_intercept_are_scikit_learns(container, intercept, rng):
    x, new = rng.normal(3, 1, (80, 6)), rng.normal(3, 1, (30, 6))
    y, weights = x @ rng.normal(size=(6, 2)) + rng.normal(9, 1, (80, 2)), rng.integers(0, 4, 80)
    peer = Ridge(2.0, fit_intercept=intercept).fit(x, y, weights)
    options = {"ridge": 2.0, "intercept": intercept, "weights": weights, "error": 1e-10}
    run = sr.solve(design=container(x), target=y, test_data=new, **options)
    assert run.solution == pytest.approx(peer.coef_.T, rel=1e-7)
    assert run.intercept == (pytest.approx(peer.intercept_) if intercept else None)
    assert run.predictions == pytest.approx(peer.predict(new))
    assert run.predict(new) == pytest.approx(run.predictions)
    score = r2_score(y, peer.predict(x), sample_weight=weights, multioutput="variance_weighted")
    assert run.r2 == pytest.approx(score)


def test_a_large_sparse_design_stays_sparse_under_an_intercept(rng):
    x = sp.hstack([sp.random(30_000, 400, 0.01, rng=rng), np.full((30_000, 1), 0.1)]).tocsr()
    slopes = np.r_[rng.normal(size=400), 0]
    run = sr.solve(design=x, target=x @ slopes + 7, intercept=True)
    assert run.solution == pytest.approx(slopes, abs=1e-5) and run.intercept == pytest.approx(7)


def test_a_weighted_kernel_is_scikit_learns(rng):
    x, new, weights = rng.normal(size=(90, 2)), rng.normal(size=(20, 2)), rng.uniform(0, 3, 90)
    y, wanted = np.sin(x.sum(axis=1)), np.sin(new.sum(axis=1))
    peer = KernelRidge(0.1, kernel="rbf", gamma=0.5).fit(x, y, weights)
    problem = {"data": x, "target": y, "scale": "none", "lengthscale": 1, "ridge": 0.1}
    run = sr.solve(**problem, weights=weights, test_data=new, test_target=wanted, rtol=1e-12)
    assert run.solution == pytest.approx(peer.dual_coef_, abs=1e-9)
    assert run.predict(new) == pytest.approx(peer.predict(new), abs=1e-9)
    assert run.held_out.r2 == pytest.approx(peer.score(new, wanted))
    assert run.rmse == pytest.approx(
        root_mean_squared_error(y, peer.predict(x), sample_weight=weights)
    )
    assert sr.solve(**problem, weights=weights, start=run.solution).steps == 0


def test_a_column_that_differs_only_by_rounding_is_constant(table, rng):
    noisy = table.assign(one=1 + 2.2e-16 * rng.integers(-1, 2, 300))
    runs = [sr.solve(data=x, target_column="y", ridge=0.1, lengthscale=2) for x in (table, noisy)]
    assert runs[1].predict(noisy) == pytest.approx(runs[0].predict(table), abs=1e-6)


@pytest.mark.parametrize("source, target", [("data", "y"), ("design", "y"), ("data", "city")])
def test_a_frame_is_the_same_table_in_a_file(source, target, table, tmp_path):
    table.loc[[3, 250], "a"], table.loc[[7, 260], target] = np.nan, None
    train, test = table[:200], table[200:][["y", "b", "city", "a"]]
    train.to_csv(tmp_path / "train.csv")
    test.to_csv(tmp_path / "test.csv", index=False)
    flags = f"--{source} train.csv --target-column {target} --drop-missing --test-data test.csv"
    theirs = json.loads(command(f"solve {flags} --model m --predictions p.npy --json", tmp_path))
    problem = {source: train.drop(columns=target), "target": train[target], "drop_missing": True}
    run = sr.solve(**problem, test_data=test, test_target=test[target], model=tmp_path / "ours")
    assert run.ridge == theirs["ridge"]
    assert run.held_out.loss == pytest.approx(theirs["held_out"]["loss"])

    command("predict --model ours --data test.csv --out q.npy", tmp_path)
    want = np.load(tmp_path / "p.npy")
    assert np.isnan(want[50]).all() and np.isfinite(want[60]).all()
    for found in (run.predictions, np.load(tmp_path / "q.npy"), sr.predict(tmp_path / "m", test)):
        assert found == pytest.approx(want, abs=1e-8, nan_ok=True)


def test_a_level_that_is_new_gets_a_warning(table):
    run = sr.solve(data=table, target_column="y")
    with pytest.warns(UserWarning, match="Kyiv"):
        assert np.isfinite(run.predict(table[:2].assign(city="Kyiv"))).all()


def test_string_labels_are_classes_and_survive_saving(rng, tmp_path):
    x = rng.normal(size=(200, 2))
    labels = np.where(x[:, 0] > 0, "right", "left")
    run = sr.solve(data=x, target=labels, model=tmp_path / "m")
    for model in (run, pickle.loads(pickle.dumps(run)), sr.load_model(tmp_path / "m")):
        assert list(model.classify([[2, 0], [-2, 0]])) == ["right", "left"]


def test_rows_without_a_target_are_predicted_and_not_scored(rng):
    x, new = rng.normal(size=(60, 3)), rng.normal(size=(9, 3))
    wanted = np.r_[new[:5].sum(axis=1) + 1, [np.nan] * 4]
    problem = {"design": x, "target": x.sum(axis=1)}
    run = sr.solve(**problem, test_data=new, test_target=wanted)
    assert run.predictions == pytest.approx(new.sum(axis=1))
    assert (run.held_out.loss, run.held_out.rmse) == pytest.approx((2.5, 1))
    for batch in (None, 10):
        options = {"methods": "sgd:lr=1e-3", "at": 20, "batch": batch, **problem}
        some, known = (
            sr.analyze(**options, test_data=new[:k], test_target=wanted[:k]).forecasts[0]
            for k in (9, 5)
        )
        assert some.held_out.loss == pytest.approx(known.held_out.loss)


def test_the_stored_format_is_as_documented():
    parts = np.load(FIXTURES / "kernel-v1.model")
    header = json.loads(parts["header.json"])
    kernel, row = header["kernel"], np.array([[2.5, 0, 1]])
    squares = cdist((row - kernel["means"]) * kernel["factors"], parts["samples"], "sqeuclidean")
    want = np.exp(-squares / (2 * kernel["lengthscale"] ** 2)) @ parts["coefficients"].T
    found = sr.predict(FIXTURES / "kernel-v1.model", pd.DataFrame({"colour": ["red"], "size": 2.5}))
    assert found == pytest.approx(want + header["intercepts"], abs=1e-12)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"version":1', '"version":2', "upgrade"),
        ('"name":"rbf"', '"name":"ntk"', "no intact"),
        ('"width":4', '"width":1', "no intact"),
        ('"intercepts":[', '"intercepts":[1,', "no intact"),
        ('"means":[', '"means":[1,', "no intact"),
        ('"skipped":[', '"skipped":[9,', "no intact"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(old, new, message, tmp_path):
    with zipfile.ZipFile(FIXTURES / "kernel-v1.model") as whole:
        parts = {name: whole.read(name) for name in whole.namelist()}
    assert old.encode() in parts["header.json"]
    parts["header.json"] = parts["header.json"].replace(old.encode(), new.encode())
    with zipfile.ZipFile(tmp_path / "m", "w") as changed:
        for name, data in parts.items():
            changed.writestr(name, data)
    with pytest.raises(ValueError, match=message):
        sr.load_model(tmp_path / "m")


@parametrize_with_checks([KernelRegressor(), KernelClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_estimators_work_in_a_pipeline_and_scikit_learn_is_optional():
    pipeline = make_pipeline(MinMaxScaler(), KernelClassifier())
    assert cross_val_score(pipeline, *load_wine(return_X_y=True)).mean() > 0.95
    assert doctest.testmod(spectral_rates.sklearn) == (0, 4)
    script = "import sys, spectral_rates; assert not {'sklearn', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
