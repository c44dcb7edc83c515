"""Files that SciPy, pandas and scikit-learn write, as the command reads them."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import spectral_rates as sr
import torch
from program import command
from sklearn.datasets import dump_svmlight_file

RANDOM = np.random.default_rng(19)
X, Y = RANDOM.integers(-9, 9, (30, 4)).astype(float), RANDOM.normal(size=30)
FACTOR = RANDOM.normal(size=(60, 5))
GRAM = FACTOR @ FACTOR.T


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(flags, design=X):
    command(f"solve {flags} --out w.npy")
    np.testing.assert_allclose(np.load("w.npy"), np.linalg.lstsq(design, Y)[0], atol=1e-9)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", [np.array, np.float32, np.int8, scipy.sparse.csc_array])
def test_matlab_files(kind, compressed):
    problem = {"name": "a/b", "A": kind(X), "notes": np.array([[1], "x"], object), "b": Y[:, None]}
    scipy.io.savemat("p.mat", {"Problem": problem}, do_compression=compressed)
    check("--design p.mat --target p.mat")
    scipy.io.savemat("q.mat", {"y": Y, "X": kind(X)}, do_compression=compressed)
    check("--design q.mat:X --target q.mat:y")


@pytest.mark.parametrize("names", [None, list("abcd"), [400, 410, 420, 430]])
@pytest.mark.parametrize("index", [None, "shuffled", "two levels"])
def test_what_pandas_writes(names, index):
    rows = {"shuffled": RANDOM.permutation(30), "two levels": list(np.divmod(np.arange(30), 3))}
    frame = pd.DataFrame(X, columns=names, index=rows.get(index))
    frame.to_csv("x.csv", index=index is not None)
    np.save("y.npy", Y)
    check("--design x.csv --target y.npy")
    pd.Series(Y).to_csv("y.csv", index=False)
    check("--design x.csv --target y.csv --header")


def test_libsvm_has_the_base_that_its_comment_states():
    design = X * [0, 1, 1, 1]
    dump_svmlight_file(design, Y, "x.svm", comment="made for a test")
    check("--design x.svm", design=design)


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_a_gram_matrix_is_judged_by_the_rounding_of_its_type(kind):
    gram, target = GRAM.astype(kind), GRAM @ np.ones(60)
    moved = abs(np.linalg.eigvalsh(gram.astype(float) - GRAM)).max()
    np.save("y.npy", target)
    np.save("k.npy", gram)
    scipy.sparse.save_npz("k.npz", scipy.sparse.csr_array(GRAM.astype(np.float32)))
    file = "k.npy" if kind == np.float16 else "k.npz"
    run = json.loads(command(f"solve --gram {file} --target y.npy --rtol 1e-2 --json"))
    fits = [sr.solve(gram=k, target=target + np.cos(target)) for k in (gram, torch.tensor(gram))]
    for found in [run["rounding"]["eigenvalues"], *(fit.rounding.eigenvalues for fit in fits)]:
        assert 0.5 * moved < found < 2 * moved
    want = FACTOR @ np.linalg.lstsq(FACTOR, target + np.cos(target))[0]
    for fit in fits:
        error = np.linalg.norm(GRAM @ fit.solution - want) / np.linalg.norm(want)
        assert error < 10 * np.finfo(kind).eps


def test_a_frame_takes_the_words_that_are_missing():
    frame = pd.DataFrame({"land": ["NA", "EU", "NA", None, "EU"], "x": [1, 2, -999, 4, 6.0]})
    given = dict(design=frame, target=np.arange(5.0), drop_missing=True)
    fit = sr.solve(**given, missing=-999)
    with pytest.warns(UserWarning, match="dropped 2 rows"):
        predictions = fit.predict(frame, drop_missing=True)
    np.testing.assert_allclose(predictions, [0, 1, np.nan, np.nan, 4], atol=1e-9)
    assert len(sr.solve(**given).solution) == 2
    with pytest.raises(ValueError, match='"NA".*missing='):
        sr.solve(design=frame, target=np.arange(5.0))
