"""`spectrum` against NumPy's eigenvalues, and the measure that `analyze` returns."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import spectral_rates as sr
import torch


def check(found, matrix):
    values = np.linalg.eigvalsh(matrix)
    assert found.lambda_min_basis != "estimated" != found.lambda_max_basis
    assert found.indices[0] == 0 and found.indices[-1] == len(values) - 1
    np.testing.assert_allclose(found.eigenvalues, values[found.indices], 1e-8, found.rounding)
    assert found.density.weights.sum() == pytest.approx(len(values))
    assert abs(found.trace - values.sum()) <= 4 * (found.trace_error or found.rounding)


@pytest.mark.parametrize("products", [None, 250])
def test_every_kind_of_matrix_agrees_with_numpy(products):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300)))[0]
    rank = np.arange(1, 301)
    H = basis * ((-1.0) ** rank / rank) @ basis.T
    J = basis[:20] * rank
    for matrix, keywords in [
        (H, dict(hessian=H)),
        (H, dict(gram=scipy.sparse.csr_array(H))),
        (H, dict(hessian=scipy.sparse.linalg.aslinearoperator(H))),
        (H, dict(hessian=lambda v: H @ v, size=300)),
        (H, dict(hessian=lambda v: (H @ v.ravel()).reshape(v.shape), like=np.zeros((20, 15)))),
        (J.T @ J, dict(design=J)),
        (J.T @ J, dict(design=(lambda v: J @ v, lambda u: J.T @ u), size=300)),
        (J.T @ J, dict(data=J.T, kernel="linear", scale="none")),
    ]:
        check(sr.spectrum(**keywords, products=products), matrix)


@pytest.mark.parametrize("products", [None, 300])
def test_the_hessian_of_a_network(products):
    torch.manual_seed(0)
    x, y, weights = torch.randn(30, 9), torch.randn(30), 0.3 * torch.randn(10, 32)

    def loss(w):
        return ((torch.tanh(x.to(w) @ w[:9]) @ w[9] - y) ** 2).mean()

    weights.requires_grad_()
    (gradient,) = torch.autograd.grad(loss(weights), weights, create_graph=True)
    found = sr.spectrum(
        hessian=lambda v: torch.autograd.grad(gradient, weights, v, retain_graph=True)[0],
        like=weights,
        products=products,
    )
    check(found, torch.autograd.functional.hessian(loss, weights.double()).reshape(320, 320))
    assert "indefinite" in repr(found)
    assert set(pickle.loads(pickle.dumps(found)).plots()) == {"density", "extremes"}


def test_bad_input_names_the_remedy():
    with pytest.raises(ValueError, match=r"`spectrum\(\)` shows its eigenvalues"):
        sr.analyze(hessian=np.diag([1.0, -1.0]), target=[1, 1])
    with pytest.raises(TypeError, match="give either size, or like"):
        sr.spectrum(hessian=lambda v: v)
    with pytest.raises(TypeError, match="drop size and like"):
        sr.spectrum(hessian=np.eye(2), size=2)
    with pytest.raises(TypeError, match="name one matrix"):
        sr.spectrum(spectrum=[[1, 1]])
    with pytest.raises(ValueError, match="not symmetric"):
        sr.spectrum(hessian=np.cumsum, size=5)


def test_analyze_returns_the_measure_of_the_target():
    report = sr.analyze(gram=np.diag([1.0, 4.0]), target=[2, 3], methods="gd", loss_scale=0.1)
    assert isinstance(report.measure.nodes, np.ndarray)
    np.testing.assert_allclose([report.measure.nodes, report.measure.weights], [[1, 4], [4, 9]])
